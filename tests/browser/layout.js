// Nothing is clipped on a narrow screen or a wide one.
import assert from 'node:assert/strict';
import { assertUnclipped } from './checks.js';
import { pageTest, scene } from './harness.js';

pageTest('no view of a store is clipped at 320, 390 or 1280 pixels', scene.past, (page) =>
  assertUnclipped(page, [
    '#/?color=host.h2d',
    '#/node/n3',
    '#/node/n1/gpu/0',
    `#/card/${scene.cards.old.uuid}`,
    `#/compare?before=${scene.lastWeek}&after=${scene.today}`,
    `#/?run=${scene.cutShort}`,
    '#/runs',
    '#/tests',
  ]),
);

pageTest(
  'long host names keep the part that differs, and clip nothing',
  scene.odd,
  async (page) => {
    const labels = await page.locator('#heat text.end').allTextContents();
    assert.deepEqual(labels.slice(0, 3), ['…rack01-node01…', '…rack01-node02…', '…rack02-node01…']);
    await assertUnclipped(page, ['#/', '#/node/gpu-hall2-rack01-node01.cluster.example.org']);
  },
);
