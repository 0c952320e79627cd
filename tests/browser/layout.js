// Nothing is clipped on a narrow screen or a wide one.
import assert from 'node:assert/strict';
import { pageTest, scene, visit } from './harness.js';

/** Runs in the page. Only a table may be wider than its box, which then scrolls. */
function clippedParts() {
  const found = [];
  if (document.documentElement.scrollWidth > innerWidth) found.push('the page');
  for (const part of document.querySelectorAll(
    '#nav a, main :is(a, h1, h2, h3, p, dd, dt, b, text, button, input, select, .badge, .tag)',
  )) {
    if (part.closest('.scroller') || !part.checkVisibility()) continue;
    const { left, right } = part.getBoundingClientRect();
    const frame = part.parentElement
      .closest('.card, .counts a, .banner, body')
      .getBoundingClientRect();
    if (right > left && (left < frame.left || right > frame.right)) found.push(part.textContent);
  }
  for (const { scrollWidth, clientWidth, ariaLabel } of document.querySelectorAll('.scroller'))
    if (innerWidth >= 1280 && scrollWidth > clientWidth) found.push(ariaLabel);
  return found;
}

export async function assertUnclipped(page, views) {
  for (const view of views) {
    await visit(page, view);
    for (const width of [320, 390, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      await page.evaluate(() => new Promise(requestAnimationFrame));
      assert.deepEqual(await page.evaluate(clippedParts), [], `${view} at ${width}`);
    }
  }
}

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
