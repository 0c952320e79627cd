// Horizontal bars on one scale, with marks for what to hold each against.
import { el } from '../core/dom.js';
import { amount } from '../core/format.js';
import { extent, known } from '../core/lists.js';
import { legend } from '../parts/layout.js';
import { tipText } from '../parts/tip.js';

/**
 * @typedef {object} Bar
 * @property {string} label
 * @property {Child} [title] The label as it is shown, if that is more than text.
 * @property {number | null} [value]
 * @property {number} [peers] The figure of like hardware.
 * @property {number} [predicted]
 * @property {number} [expected]
 * @property {string} [lesson]
 * @property {string} [note] For the tooltip.
 */

const BAR_MARKS = /** @type {const} */ ([
  ['peers', 'peers'],
  ['predicted', 'predicted'],
  ['expected', 'expected'],
]);

/** @param {Bar} bar @param {number} full @param {string} unit */
export function barTrack(bar, full, unit) {
  const share = (/** @type {number} */ value) => `${Math.min(100, (100 * value) / (full || 1))}%`;
  const marks = BAR_MARKS.flatMap(([kind, name]) =>
    known([bar[kind]]).map((value) => ({ kind, name, value })),
  );
  const tip = tipText(
    `${bar.label}: ${amount(bar.value, unit)}`,
    ...marks.map(({ name, value }) => `${name}: ${amount(value, unit)}`),
    bar.note,
  );
  return el(
    'div',
    { class: 'track', role: 'img', 'aria-label': tip, 'data-tip': tip },
    el('span', { class: 'fill', '--at': share(bar.value ?? 0) }),
    marks.map(({ kind, value }) => el('span', { class: `mark ${kind}`, '--at': share(value) })),
  );
}

/** The marks that the bars in a part of the page carry. @param {Element} part */
export function barLegend(part) {
  const used = [...BAR_MARKS, ['ceiling', 'hardware’s ceiling']].filter(([kind]) =>
    part.querySelector(`.mark.${kind}`),
  );
  return used.length > 0 && legend(used.map(([kind, name]) => [`mark ${kind}`, name]));
}

/** @param {Bar[]} bars @param {string} unit */
export function barChart(bars, unit) {
  const [, full] = extent(
    known(bars.flatMap(({ value, peers, predicted }) => [value, peers, predicted])),
  );
  return el(
    'ul',
    'bars',
    bars.map((bar) =>
      el(
        'li',
        '',
        el(
          'div',
          'pair',
          el('span', '', bar.title ?? bar.label),
          el('b', '', amount(bar.value, unit)),
        ),
        barTrack(bar, full, unit),
        bar.lesson && el('p', 'lesson', bar.lesson),
      ),
    ),
  );
}
