// One browser for all tests. $SCENE holds the servers and files that test_page.py has set up.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { launchChromium, settled } from './chromium.js';

export const scene = JSON.parse(process.env.SCENE);

const browser = await launchChromium();
after(() => browser.close());

const WIDE = { width: 1400, height: 900 };

// Opening a tab costs more than most tests do, so they share one with JavaScript and one without.
const scripted = await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
const unscripted = await browser.newPage({ javaScriptEnabled: false });

/**
 * Gathers console errors, which include security policy violations, and requests to anywhere but
 * `home`. `refusals` are the HTTP statuses that the test provokes, with 0 for a server that is
 * gone.
 */
function watchTrouble(page, home, refusals) {
  const trouble = [];
  page.on('pageerror', (error) => trouble.push(error.stack));
  page.on('console', (message) => {
    const provoked = refusals.some((status) =>
      message.text().includes(status ? `status of ${status}` : 'net::ERR_'),
    );
    if (['error', 'warning'].includes(message.type()) && !provoked) trouble.push(message.text());
  });
  page.on('request', (request) => request.url().startsWith(home) || trouble.push(request.url()));
  return trouble;
}

/** The fleetbw processes of the test under way. */
const children = [];

/** Starts fleetbw, and waits until it serves. */
export async function startServer(args, env = {}) {
  const child = spawn(scene.fleetbw, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const server = { output: '', ended: once(child, 'close') };
  server.stop = () => child.kill() && server.ended;
  children.push(server);
  server.url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => {
        server.output += text;
        const [, url] = /^Serving at (\S+)\n/m.exec(server.output) ?? [];
        if (url) resolve(url);
      });
    server.ended.then(() => reject(new Error(server.output)));
  });
  return server;
}

/**
 * A test that opens a URL, or the server that a function starts. It also fails on any trouble.
 */
export function pageTest(
  name,
  target,
  body,
  { refusals = [], viewport = WIDE, scripts = true } = {},
) {
  test(name, async () => {
    const page = scripts ? scripted : unscripted;
    page.setDefaultTimeout(60000);
    await page.setViewportSize(viewport);
    const server = typeof target === 'function' ? await target() : undefined;
    const url = server?.url ?? target;
    const trouble = watchTrouble(page, url.split(/[?#]/)[0], refusals);
    try {
      await page.goto(url);
      if (scripts) await settled(page);
      await body(page, server);
    } finally {
      await page.unrouteAll({ behavior: 'ignoreErrors' });
      for (const event of ['pageerror', 'console', 'request']) page.removeAllListeners(event);
      if (scripts) await page.evaluate(() => [localStorage.clear(), sessionStorage.clear()]);
      await page.goto('about:blank');
      await Promise.all(children.splice(0).map(({ stop }) => stop()));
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
  await page.focus(`#menu-${key}`);
  await page.selectOption(`#menu-${key}`, value);
  await settled(page);
}

/**
 * Has the page look for news at once until the locator shows, as it does on the reader's return.
 */
export async function awaitNews(locator) {
  const page = locator.page();
  const timer = await page.evaluate(() =>
    setInterval(() => dispatchEvent(new Event('online')), 100),
  );
  await locator.waitFor();
  await page.evaluate((id) => clearInterval(id), timer);
}

export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

/** The section or card with this heading. */
export function box(page, title) {
  return page.getByRole('heading', { name: title, exact: true }).locator('../..');
}

export async function assertShows(locator, ...parts) {
  const text = await locator.innerText();
  assert.ok(await locator.isVisible(), `This is hidden:\n${text}`);
  for (const part of parts) assert.ok(text.includes(part), `"${part}" is not in:\n${text}`);
}

/** "HOST GPU N" for each row of the table of GPUs. */
export function listedGpus(page) {
  return page.$$eval('table[aria-label=GPUs] tbody tr', (rows) =>
    rows.map(({ cells }) => `${cells[1].innerText} ${cells[2].innerText}`),
  );
}
