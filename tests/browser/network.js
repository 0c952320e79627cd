// The network of a simulated run: its map, a slow switch, and a port.
import assert from 'node:assert/strict';
import { assertAccessible, assertUnclipped } from './checks.js';
import { settled } from './chromium.js';
import {
  assertShows,
  box,
  choose,
  follow,
  pageTest,
  scene,
  startServer,
  visit,
} from './harness.js';

const SENTENCE = '2 of 24 ports and 1 switch need attention';

pageTest(
  'the network is mapped by leaf, and a slow switch stands out',
  scene.network,
  async (page) => {
    assert.equal(await page.innerText('h1'), '2 nodes and the network need attention');
    assert.deepEqual(await page.locator('.finding-head code').allInnerTexts(), [
      'port_down',
      'switch_slow',
      'port_slow',
      'not_measured',
    ]);
    await follow(page.getByRole('link', { name: 'switch leaf2' }));
    assert.equal(await page.innerText('h1'), SENTENCE);
    assert.deepEqual(await page.locator('#heat .title').allTextContents(), ['leaf2']);

    await follow(page.locator('#clear'));
    assert.deepEqual(await page.locator('#heat .title').allTextContents(), [
      'leaf1',
      'leaf2',
      'leaf3',
    ]);
    assert.deepEqual(await page.locator('#heat a:has(.glyph.warning)').allTextContents(), [
      'leaf2',
    ]);
    assert.equal(await page.locator('#heat .frame.whole').count(), 1);

    await visit(page, '#/network?code=port_down');
    await assertShows(box(page, 'Ports'), '1 of 24');
    await follow(page.locator('#clear'));
    await choose(page, 'color', 'net.send');
    await page.focus('#heat');
    await page.keyboard.press('n');
    assert.match(await page.innerText('#tip'), /^sim2 mlx5_1:1: warning.*net\.send: .*−1\d\.\d%/s);
    await page.keyboard.press('Enter');
    await settled(page);
    assert.equal(await page.innerText('h1'), 'sim2 mlx5_1:1');
  },
);

pageTest(
  'a port shows its facts, its partners and its history',
  `${scene.network}#/node/sim2`,
  async (page) => {
    await follow(box(page, 'Ports').getByRole('link', { name: 'mlx5_1:1' }));
    await assertShows(page.locator('.heading'), '400 Gb/s', 'switch leaf1', 'beside GPU 1');
    await assertShows(box(page, 'Findings'), 'port_slow');
    await assertShows(box(page, 'Facts'), 'firmware');
    await assertShows(box(page, 'History'), '1 run', 'port_slow');
    assert.ok((await box(page, 'Partners').locator('tr:has(.delta.worse)').count()) >= 2);
    await follow(box(page, 'Partners').getByRole('link').first());
    assert.match(await page.innerText('h1'), /^sim\d+ mlx5_1:1$/);

    await visit(page, '#/node/sim6/port/mlx5_0:1');
    await assertShows(box(page, 'Findings'), 'switch_slow');
    await visit(page, '#/node/sim9/port/mlx5_1:1');
    await assertShows(page.locator('main'), 'port_down', 'It has met no other port');
  },
);

pageTest(
  'report.html has the network too, unclipped and accessible',
  scene.networkFile,
  async (page) => {
    await follow(page.locator('#tab-Network'));
    assert.equal(await page.innerText('h1'), SENTENCE);
    const views = ['#/network', '#/node/sim2/port/mlx5_1:1'];
    await assertAccessible(page, views);
    await assertUnclipped(page, views);
  },
);

pageTest(
  'what is only waived is not called healthy',
  () => startServer(['serve', 'network', '--policy=waive-all.json', '--listen=127.0.0.1:0']),
  async (page) => {
    await assertShows(page.locator('.heading'), '3 waived findings');
    await visit(page, '#/network');
    await assertShows(page.locator('.heading'), 'No port or switch needs', '3 waived findings');
  },
);
