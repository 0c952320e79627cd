// Checks that every view must pass: nothing is clipped, and axe finds nothing serious.
import assert from 'node:assert/strict';
import axe from 'axe-core';
import { visit } from './harness.js';

/** Runs in the page. Only a table of figures may be wider than its box, which then scrolls. */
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
    if ((innerWidth >= 1280 || ['Tests', 'Runs'].includes(ariaLabel)) && scrollWidth > clientWidth)
      found.push(ariaLabel);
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

/**
 * Runs in the page. Contrast is the bulk of axe's work, and a view repeats a few styles thousands
 * of times. So it is checked once for each colour and size in each nesting of tags and classes.
 */
function runAxe(options) {
  const nesting = (part) =>
    part ? `${nesting(part.parentElement)} ${part.tagName}.${part.classList}` : '';
  // Over the shadows of a box that scrolls, axe would leave the contrast undecided.
  for (const box of document.querySelectorAll('.overflow, .scroller'))
    box.style.background = 'none';
  const seen = new Set();
  for (const part of document.querySelectorAll('body *')) {
    const hasText =
      part.matches('input, select') ||
      [...part.childNodes].some((child) => child instanceof Text && /\w{2}/.test(child.data));
    if (!hasText || !part.checkVisibility()) continue;
    const { color, font } = getComputedStyle(part);
    part.toggleAttribute('data-sample', seen.size < seen.add(color + font + nesting(part)).size);
  }
  window.axe.configure({ rules: [{ id: 'color-contrast', selector: '[data-sample]' }] });
  return window.axe.run({ resultTypes: ['violations'], preload: false, ...options });
}

export async function assertAccessible(page, views, options = {}) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  for (const view of views) {
    await visit(page, view);
    const { violations } = await page.evaluate(runAxe, options);
    const serious = violations
      .filter(({ impact }) => ['serious', 'critical'].includes(impact))
      .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    assert.deepEqual(serious, [], view);
  }
}
