// Who can use the page: the token, no JavaScript, screen readers, dark and narrow screens.
import assert from 'node:assert/strict';
import axe from 'axe-core';
import { settled } from './chromium.js';
import { assertShows, follow, pageTest, scene, visit } from './harness.js';

const VIEWS = ['#/?color=host.h2d', '#/node/n2', '#/node/n2/gpu/3', '#/runs', '#/compare'];

async function seriousViolations(page, options = {}) {
  const { violations } = await page.evaluate(
    (given) => window.axe.run({ resultTypes: ['violations'], preload: false, ...given }),
    options,
  );
  return violations
    .filter(({ impact }) => ['serious', 'critical'].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

pageTest('axe finds nothing serious, in light or dark', scene.served, async (page) => {
  await page.evaluate(axe.source);
  const background = () =>
    page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await background();
  for (const view of VIEWS) {
    await visit(page, view);
    assert.deepEqual(await seriousViolations(page), [], view);
  }
  await page.click('#theme');
  assert.notEqual(await background(), light);
  for (const view of VIEWS.slice(0, 3)) {
    await visit(page, view);
    assert.deepEqual(
      await seriousViolations(page, { runOnly: ['color-contrast'] }),
      [],
      `dark ${view}`,
    );
  }
});

pageTest(
  'no view is wider than a narrow screen',
  scene.served,
  async (page) => {
    for (const view of [...VIEWS, '#/tests']) {
      await visit(page, view);
      assert.ok(
        await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
        view,
      );
    }
  },
  { viewport: { width: 360, height: 740 } },
);

pageTest(
  'without JavaScript the verdict and the findings show',
  scene.served,
  async (page) => {
    assert.match(await page.innerText('pre'), /critical/i);
    await assertShows(page.locator('pre'), ...scene.findings.map(({ code }) => code));
  },
  { scripts: false },
);

pageTest(
  'the token is sent on, kept over a reload, and in no link',
  `${scene.guarded}?token=${scene.token}#/node/n2`,
  async (page) => {
    await page.reload();
    await settled(page);
    assert.equal(await page.innerText('h1'), 'n2');
    const links = await page.$$eval('a', (all) => [location.href, ...all.map(({ href }) => href)]);
    assert.deepEqual(
      links.filter((link) => link.includes(scene.token)),
      [],
    );
  },
  { refusals: [401] },
);

pageTest(
  'a shared link asks for the token',
  `${scene.guarded}#/node/n2`,
  async (page) => {
    for (const [token, title] of [
      ['wrong', 'The server refused the token'],
      [` ${scene.token} `, 'n2'],
    ]) {
      await page.fill('#token', token);
      await follow(page.getByRole('button', { name: 'Open' }));
      assert.equal(await page.innerText('h1'), title);
    }
  },
  { refusals: [401] },
);
