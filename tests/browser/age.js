// A store with a past: what is old says so, and a comparison claims only what was measured.
import assert from 'node:assert/strict';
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

const WEEK_OLD = 'earlier run · 7 days ago';

pageTest(
  'a failed GPU’s old figures are marked and dated',
  `${scene.past}#/node/n1/gpu/0`,
  async (page) => {
    await assertShows(page.locator('.heading'), 'failed', 'its figures were measured 7 days ago');
    const undated = await page.$$eval(
      '.section:not([data-key=History]) .grid > .card:not(:has(.tag.earlier))',
      (all) => all.length,
    );
    assert.equal(undated, 0);
    await assertShows(box(page, 'memory.read').first(), WEEK_OLD);

    await visit(page, '#/node/n10/gpu/1');
    await assertShows(box(page, 'memory.read').first(), WEEK_OLD);

    await visit(page, '#/node/n1/gpu/1');
    assert.equal(await box(page, 'memory.read').first().locator('.earlier').count(), 0);
    await assertShows(box(page, 'Strided reads'), WEEK_OLD);
  },
);

pageTest('last week’s pairs do not pass for today’s', `${scene.past}#/node/n2`, async (page) => {
  await assertShows(page.locator('.heading'), 'some figures 7 days ago');
  await assertShows(box(page, 'Pairs'), WEEK_OLD);
  await page.locator('table[aria-label=GPUs] span.earlier').last().hover();
  await assertShows(page.locator('#tip'), 'From an earlier run', '7 days ago');

  await visit(page, '#/?color=memory.read');
  await assertShows(box(page, 'memory.read'), 'partly earlier · 7 days ago');
  // One GPU failed and one was busy; n9 last ran host tests, and n10 has not been seen.
  assert.equal((await page.getAttribute('#heat .corners', 'd')).match(/M/g).length, 1 + 1 + 4 + 4);
  // The busy one's verdict rests on last week's figures, and the failed one's on today's finding.
  await choose(page, 'color', '');
  assert.equal((await page.getAttribute('#heat .corners', 'd')).match(/M/g).length, 1 + 4);
  await visit(page, '#/?q=n5:0');
  await assertShows(page.locator('table[aria-label=GPUs]'), 'figures 7 days ago');
});

pageTest(
  'last week’s network does not pass for today’s, and its names stay text',
  () => startServer(['serve', 'old-network', '--listen=127.0.0.1:0']),
  async (page) => {
    await visit(page, '#/network');
    await assertShows(page.locator('.heading'), 'measured 7 days ago');
    await assertShows(box(page, 'Rails'), WEEK_OLD);
    await assertShows(box(page, 'Ports'), 'figures 7 days ago', `leaf${scene.markup}`);
    assert.equal((await page.getAttribute('#heat .corners', 'd')).match(/M/g).length, 6);
    await follow(box(page, 'Ports').getByRole('link', { name: 'mlx5_0:1' }).first());
    for (const title of ['net.send', 'Partners'])
      await assertShows(box(page, title).first(), WEEK_OLD);
    await visit(page, '#/runs');
    await assertShows(page.locator('main'), `job${scene.markup}`, 'simulated');
  },
);

pageTest(
  'two runs of like age are told apart in words',
  () => startServer(['serve', 'one-day', '--listen=127.0.0.1:0']),
  async (page) => {
    await assertShows(page.locator('table[aria-label=GPUs]'), '3 days ago', 'some earlier');
    await visit(page, '#/node/n1/gpu/0');
    await assertShows(page.locator('.heading'), 'measured 3 days ago, some figures earlier');
  },
);

pageTest(
  'the list of runs agrees with each run, and labels one of --tests',
  `${scene.past}#/runs`,
  async (page) => {
    await page.waitForSelector('[data-provisional]', { state: 'detached' });
    const rows = await page.$$eval('tbody tr', (all) =>
      all.map(({ dataset, cells }) => [dataset.key, cells[1].innerText, cells[2].innerText]),
    );
    await assertShows(page.locator('tbody tr').first(), 'only the tests host.*');
    for (const [run, verdict, counts] of rows) {
      await visit(page, `#/?run=${run}`);
      assert.equal(await page.getAttribute('.heading > .icon', 'aria-label'), verdict);
      const critical = await page.innerText('#count-critical .big');
      assert.equal(parseInt(critical), Number(/(\d+) critical/.exec(counts)?.[1] ?? 0));
    }
    await visit(page, `#/?run=${scene.hostTests}`);
    assert.equal(await page.innerText('h1'), 'All 4 GPUs passed a limited check');
    await assertShows(page.locator('.banner.limited'), 'only the tests host.*');
  },
);

pageTest(
  'a fault is not cleared by a run that did not measure it',
  `${scene.past}#/compare?before=${scene.today}&after=${scene.hostTests}`,
  async (page) => {
    for (const after of [scene.hostTests, scene.cutShort]) {
      await choose(page, 'after', after);
      assert.match(await page.innerText('h1'), /, 0 cleared/);
      await assertShows(box(page, 'Not measured again'), 'n9', 'memory_slow');
    }
    await assertShows(page.locator('main'), 'No figure was measured on both sides');
    for (const [query, sides] of [
      ['host=n3', [scene.lastWeek, scene.today]],
      ['before=1d', ['1d', 'now']],
    ]) {
      await visit(page, `#/compare?${query}`);
      assert.deepEqual(await page.$$eval('select', (all) => all.map(({ value }) => value)), sides);
    }
    await visit(page, '#/compare?before=soon&after=now');
    assert.equal(await page.innerText('h1'), 'There is no comparison');
    await choose(page, 'before', '1d');
    await assertShows(box(page, 'New'), 'gpu_failed');
  },
  { refusals: [400, 404] },
);

pageTest(
  'a swap is a repair, and what is cleared does not look open',
  `${scene.past}#/compare?before=${scene.lastWeek}&after=${scene.today}&host=n[3,8]`,
  async (page) => {
    assert.equal(await page.innerText('h1'), '0 new findings, 2 cleared, 1 card swapped');
    await assertShows(box(page, 'Cleared'), 'cleared', 'was critical');
    assert.equal(await box(page, 'Cleared').locator('.critical, .warning, .action').count(), 0);
    await assertShows(box(page, 'Cards swapped'), 'which repaired row_remap_failed');
    await follow(page.getByRole('link', { name: 'the old one' }));
    assert.equal(await page.innerText('h1'), `Card ${scene.cards.old.serial}`);
  },
);
