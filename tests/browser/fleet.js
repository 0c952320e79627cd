// The fleet view: the first screen, the filter, the table and the heat map.
import assert from 'node:assert/strict';
import { settled } from './chromium.js';
import {
  assertShows,
  box,
  choose,
  clipboard,
  follow,
  listedGpus,
  pageTest,
  scene,
  visit,
} from './harness.js';

const shownCodes = (page) =>
  page.locator('.overflow > .findings .finding-head code').allInnerTexts();

pageTest(
  'the first screen says what is wrong, and a finding leads to its GPU',
  scene.served,
  async (page) => {
    assert.equal(await page.innerText('h1'), '3 of 40 GPUs and 1 node need attention');
    assert.deepEqual(
      await shownCodes(page),
      scene.findings.map(({ code }) => code),
    );
    const narrow = scene.findings.find(({ code }) => code === 'pcie_width');
    const item = page.locator('.finding', { hasText: narrow.summary });
    await assertShows(item, 'critical', narrow.action, 'expected');
    for (const part of [item, page.locator('#heat')]) {
      const { y, height } = await part.boundingBox();
      assert.ok(y + height < 900);
    }
    await assertShows(page.locator('.banner'), 'Simulated');

    await follow(item.getByRole('link', { name: 'n2 GPU 3' }));
    assert.equal(await page.innerText('h1'), 'n2 GPU 3');
    assert.equal(new URL(page.url()).hash, '#/node/n2/gpu/3');
    await page.goBack();
    await settled(page);
    await follow(box(page, 'memory.read').locator('svg a'));
    assert.equal(await page.innerText('h1'), 'n4 GPU 1');
  },
);

pageTest(
  'the filter narrows findings, GPUs and the host list, and lives in the address',
  scene.served,
  async (page) => {
    await follow(page.locator('#count-warning'));
    assert.deepEqual(
      [await listedGpus(page), await shownCodes(page)],
      [['n4 GPU 1'], ['memory_slow']],
    );
    await choose(page, 'verdict', 'critical');
    assert.deepEqual(await listedGpus(page), ['n2 GPU 3', 'n3 GPU 7', 'n6 –']);
    await choose(page, 'code', 'pcie_width');
    await page.reload();
    await settled(page);
    assert.deepEqual(
      [await listedGpus(page), await shownCodes(page)],
      [['n2 GPU 3'], ['pcie_width']],
    );

    await follow(page.locator('#clear'));
    await page.keyboard.type('/n[1-2],n5 48:00');
    await settled(page);
    assert.equal(await page.inputValue('#search'), 'n[1-2],n5 48:00');
    assert.deepEqual(await listedGpus(page), ['n2 GPU 3', 'n1 GPU 3', 'n5 GPU 3']);
    await page.click('#copy');
    assert.equal(await clipboard(page), 'n[1-2,5]');

    await visit(page, '#/?q=nowhere');
    await assertShows(page.locator('main'), 'No finding matches', 'No GPU matches');
  },
);

pageTest('the table sorts and pages, with unknown figures last', scene.served, async (page) => {
  await follow(page.locator('[id="sort-host.h2d"]'));
  assert.equal((await listedGpus(page))[0], 'n2 GPU 3');
  await follow(page.locator('[id="sort-host.h2d"]'));
  await follow(page.locator('#page-Next'));
  assert.deepEqual((await listedGpus(page)).slice(-2), ['n2 GPU 3', 'n6 –']);
  assert.ok(await page.evaluate(() => scrollY > 0), 'the page keeps its place');
});

pageTest(
  'the heat map answers to keys and clicks, and marks verdicts by shape',
  scene.served,
  async (page) => {
    assert.equal(await page.locator('#heat .glyph.critical').count(), 3);
    assert.equal(await page.locator('#heat .glyph.warning').count(), 1);
    await choose(page, 'color', 'host.h2d');
    assert.equal((await page.getAttribute('#heat .cells.loss40', 'd')).match(/M/g).length, 1);

    await page.keyboard.press('Tab');
    for (const key of ['ArrowDown', 'ArrowRight', 'ArrowRight', 'ArrowRight'])
      await page.keyboard.press(key);
    assert.match(
      await page.textContent('#announcer'),
      /^n2 GPU 3: critical.*host\.h2d: 27\.\d GB\/s/s,
    );
    await page.keyboard.press('Enter');
    await settled(page);
    assert.equal(await page.innerText('h1'), 'n2 GPU 3');

    await visit(page, '#/');
    const { x, y } = await page.locator('#heat .glyph.warning').boundingBox();
    await page.mouse.click(x + 5, y + 5);
    await settled(page);
    assert.equal(await page.innerText('h1'), 'n4 GPU 1');
  },
);
