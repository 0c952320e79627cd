// One browser for all tests. $SCENE holds the servers and files that test_page.py has set up.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { launchChromium, settled } from './chromium.js';

export const scene = JSON.parse(process.env.SCENE);

const browser = await launchChromium();
after(() => browser.close());

/**
 * A test in a fresh profile, which also fails on any console error, security policy violation, or
 * request to anywhere but where it started. `refusals` are HTTP statuses that it provokes.
 */
export function pageTest(name, url, body, { refusals = [], ...options } = {}) {
  test(name, async () => {
    const context = await browser.newContext({
      viewport: { width: 1400, height: 900 },
      ...options,
    });
    const page = await context.newPage();
    const trouble = [];
    const home = url.split(/[?#]/)[0];
    page.setDefaultTimeout(60000);
    page.on('pageerror', (error) => trouble.push(error.stack));
    page.on('console', (message) => {
      const provoked = refusals.some((status) => message.text().includes(`status of ${status}`));
      if (['error', 'warning'].includes(message.type()) && !provoked) trouble.push(message.text());
    });
    page.on('request', (request) => request.url().startsWith(home) || trouble.push(request.url()));
    try {
      await page.goto(url);
      if (options.javaScriptEnabled !== false) await settled(page);
      await body(page);
    } finally {
      await context.close();
    }
    assert.deepEqual(trouble, []);
  });
}

export async function visit(page, hash) {
  await page.evaluate((target) => location.assign(target), hash);
  await settled(page);
}

export async function follow(locator) {
  await locator.click();
  await settled(locator.page());
}

export async function choose(page, key, value) {
  await page.selectOption(`#menu-${key}`, value);
  await settled(page);
}

/** The section or card with this heading. */
export function box(page, title) {
  return page.getByRole('heading', { name: title, exact: true }).locator('../..');
}

export async function assertShows(locator, ...parts) {
  const text = await locator.innerText();
  for (const part of parts) assert.ok(text.includes(part), `"${part}" is not in:\n${text}`);
}

/** "HOST GPU N" for each row of the table of GPUs. */
export function listedGpus(page) {
  return page.$$eval('table[aria-label=GPUs] tbody tr', (rows) =>
    rows.map(({ cells }) => `${cells[1].innerText} ${cells[2].innerText}`),
  );
}
