// A simulated burn-in whose second and third passes failed.
import assert from 'node:assert/strict';
import { assertAccessible, assertUnclipped } from './checks.js';
import { assertShows, box, choose, follow, pageTest, scene } from './harness.js';

pageTest(
  'a burn-in shows its failed passes, and the load against the peers',
  `${scene.burnIn}#/runs`,
  async (page) => {
    await follow(page.getByRole('link', { name: 'burn-in of 3 passes' }));
    assert.equal(await page.innerText('h1'), '2 of 3 passes failed');
    const passes = await page.$$eval('.pass', (all) => all.map(({ classList }) => classList[1]));
    assert.deepEqual(passes, ['ok', 'critical', 'warning']);
    assert.equal(await box(page, 'Passes').locator('.glyph').count(), 2);
    await assertShows(box(page, 'Passes with findings'), 'sim1', 'data_corruption');

    for (const test of ['sustained.power', 'sustained.temperature', 'sustained.sm_clock'])
      assert.equal(await box(page, test).locator('.series:is(.suspect, .peers)').count(), 3, test);
    await box(page, 'sustained.temperature').locator('.hover').last().hover();
    const [, own, peers] = /GPU 1: ([\d.]+).*peers: ([\d.]+)/s.exec(await page.innerText('#tip'));
    assert.ok(own - peers > 5, `${own} against ${peers}`);

    await assertAccessible(page, ['#/burn-in']);
    await assertUnclipped(page, ['#/burn-in']);
    await choose(page, 'host', 'sim2');
    assert.equal(await page.locator('.series.suspect').count(), 0);
  },
);
