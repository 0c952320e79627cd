// Who can use the page: the token, no JavaScript, screen readers, dark and narrow screens.
import assert from 'node:assert/strict';
import { assertAccessible } from './checks.js';
import { settled } from './chromium.js';
import { assertShows, box, follow, pageTest, scene, visit } from './harness.js';

const VIEWS = ['#/?color=memory.read', '#/node/n2', '#/node/n1/gpu/0', '#/runs', '#/compare'];

pageTest('axe finds nothing serious, in light or dark', scene.past, async (page) => {
  const background = () =>
    page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await background();
  await assertAccessible(page, VIEWS);
  await page.click('#theme');
  assert.notEqual(await background(), light);
  await assertAccessible(page, VIEWS.slice(0, 3), { runOnly: ['color-contrast'] });
});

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

pageTest(
  'a token that is wrong, has a stray character or follows the # leads to the form',
  `${scene.guarded}?token=wrong#/node/n2`,
  async (page) => {
    assert.equal(await page.innerText('h1'), 'The server refused the token');
    assert.equal(page.url(), `${scene.guarded}#/node/n2`);
    for (const stray of ['\u201d', '\u200b', '%0Ax']) {
      await page.goto(`${scene.guarded}?token=${scene.token}${stray}`);
      await settled(page);
      assert.equal(await page.innerText('h1'), 'The token holds a stray character');
      assert.equal(page.url(), scene.guarded);
    }
    for (const [given, left] of [
      [`#token=${scene.token}`, ''],
      [`#/?token=${scene.token}&q=n2`, '#/?q=n2'],
      [`#/node/n2?token=${scene.token}`, '#/node/n2'],
    ]) {
      await visit(page, given);
      assert.equal(page.url(), scene.guarded + left);
      assert.equal(await page.inputValue('#token'), scene.token);
    }
    await follow(page.getByRole('button', { name: 'Open' }));
    assert.equal(await page.innerText('h1'), 'n2');
  },
  { refusals: [401] },
);

/** Scrolls, as the keys do, until the resting pointer is over something else. */
function scrollUnderPointer(page) {
  return page.evaluate(
    () =>
      new Promise((resolve) => {
        const timer = setInterval(() => scrollBy(0, -60), 50);
        addEventListener('pointerover', () => resolve(clearInterval(timer)), { once: true });
      }),
  );
}

pageTest(
  'the tooltips of charts, tiles and facts work by keyboard, wherever the pointer rests',
  `${scene.served}#/node/n2/gpu/3`,
  async (page) => {
    await page.mouse.move(700, 450);
    for (const [title, first, second] of [
      ['Strided reads', 'stride in words: 1', 'stride in words: 2'],
      ['Map of each SM', 'SM 0', 'SM 1'],
    ]) {
      await box(page, title).getByRole('link').focus();
      await page.keyboard.press('Shift+Tab');
      await scrollUnderPointer(page);
      await assertShows(page.locator('#tip'), first);
      await page.keyboard.press('ArrowRight');
      await assertShows(page.locator('#tip'), second);
      await assertShows(page.locator('#announcer'), second);
    }
    await page.keyboard.press('Escape');
    assert.ok(await page.isHidden('#tip'));
    const unreachable = await page.$$eval(
      '[data-tip]:not(a, [data-tips], [data-tips] *)',
      (all) => all.length,
    );
    assert.equal(unreachable, 0);
  },
);

pageTest(
  'a tooltip opens at the first tap or click, and closes when the pointer leaves',
  `${scene.served}#/node/n2/gpu/3`,
  async (page) => {
    const point = (tab) => box(tab, 'Strided reads').locator('.hover').first();
    await point(page).click();
    await assertShows(page.locator('#tip'), 'stride in words: 1');
    await page.mouse.move(-10, -10);
    assert.ok(await page.isHidden('#tip'));

    const phone = await page.context().browser().newPage({ hasTouch: true });
    await phone.goto(page.url());
    await point(phone).tap();
    await assertShows(phone.locator('#tip'), 'stride in words: 1');
    await phone.close();
  },
);
