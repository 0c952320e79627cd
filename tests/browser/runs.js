// Runs: the list, the comparison, live progress, and the banners about old or partial data.
import assert from 'node:assert/strict';
import { rename } from 'node:fs/promises';
import { assertShows, box, choose, follow, pageTest, scene, visit } from './harness.js';

pageTest('two runs are compared', `${scene.served}#/runs`, async (page) => {
  assert.equal(await page.locator('tbody tr').count(), 2);
  await follow(page.getByRole('link', { name: 'with the one before' }));
  assert.equal(await page.innerText('h1'), '4 new findings, 1 cleared, 1 not measured again');
  await assertShows(box(page, 'New'), 'pcie_width', 'memory_slow');
  await assertShows(box(page, 'Cleared'), 'n5', 'row_remap_pending');
  await assertShows(box(page, 'Not measured again'), 'n3', 'row_remap_pending');
  await assertShows(page.locator('table[aria-label=Moves] tbody tr').first(), 'n2 GPU 3', 'host.');
  await choose(page, 'before', scene.after);
  assert.equal(await page.innerText('h1'), '0 new findings, 0 cleared');
});

pageTest(
  'a run is followed while it measures',
  `${scene.live}?run=${scene.measuring}`,
  async (page) => {
    await assertShows(page.locator('.banner.measuring'), '1 of 3 nodes');
    await page.focus('#search');
    await page.keyboard.type('n');
    for (const arrival of scene.arrivals) await rename(...arrival);
    await page.locator('.banner.measuring', { hasText: '2 of 3 nodes' }).waitFor();
    await page.locator('#count-ok', { hasText: '16' }).waitFor();
    await page.keyboard.type('2');
    assert.equal(await page.inputValue('#search'), 'n2');

    await visit(page, `#/?run=${scene.abandoned}`);
    await assertShows(page.locator('.banner.incomplete'), 'cut short: the job was cancelled');
    await assertShows(page.locator('.heading'), 'measured 30 days ago');
    assert.equal(await page.locator('.banner.stale').count(), 0);
  },
);

pageTest(
  'an empty store says so',
  scene.empty,
  async (page) => {
    assert.equal(await page.innerText('h1'), 'Nothing has been measured yet');
    await visit(page, '#/compare');
    await assertShows(page.locator('main'), 'too few runs to compare');
  },
  { refusals: [404] },
);
