// A measured figure, and its change from the usual one.
import { NOTABLE_SHARE, lossOf } from '../charts/scale.js';
import { el } from '../core/dom.js';
import { change, figure, unitName } from '../core/format.js';
import { earlierText } from './ages.js';

/**
 * The change that a ratio means, stressed if it is a notable loss.
 * @param {number | undefined} ratio @param {Test} test
 */
export function delta(ratio, test) {
  if (ratio === undefined) return undefined;
  return el('span', lossOf(ratio, test) >= NOTABLE_SHARE ? 'delta worse' : 'delta', change(ratio));
}

/**
 * A figure in a table, over its change from the usual one if that is notable.
 * @param {Figured | undefined} owner
 * @param {Test} test @param {number | undefined} ratio
 */
export function figureCell(owner, test, ratio = 1) {
  const earlier = earlierText(owner?.figures_measured_at?.[test.name]);
  return [
    el(
      'span',
      { class: earlier && 'earlier', 'data-tip': earlier },
      figure(owner?.figures[test.name]),
    ),
    Math.abs(ratio - 1) >= NOTABLE_SHARE && el('small', '', delta(ratio, test)),
  ];
}

/** @param {Test} test @param {number | undefined} value */
export function bigFigure(test, value) {
  return el('p', 'big', figure(value), el('small', '', unitName(test.unit)));
}
