// Verdicts as shapes and words, so that none rests on colour.
import { el, svg } from '../core/dom.js';

const DISC = 'M8 .5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15z';

/** An outline and the sign on it, in a box of 16. @type {Record<Sign, string[]>} */
const GLYPHS = {
  critical: ['M4.9.5h6.2l4.4 4.4v6.2l-4.4 4.4H4.9L.5 11.1V4.9z', 'M5.4 5.4l5.2 5.2m0-5.2l-5.2 5.2'],
  warning: ['M8 .6 15.8 14.8H.2z', 'M8 6v3.6M8 12.2v.1'],
  unknown: [
    'M3 1h10l2 2v10l-2 2H3l-2-2V3z',
    'M5.9 6.1a2.1 2.1 0 1 1 3.1 1.8Q8 8.4 8 9.2M8 11.9v.1',
  ],
  ok: [DISC, 'M4.7 8.3l2.3 2.3 4.3-4.9'],
  pending: [DISC, 'M8 4.4V8l2.4 1.6'],
  waived: [DISC, 'M5 8h6'],
  note: [DISC, 'M8 7.5v4M8 4.6v.1'],
};

/**
 * For use inside a chart, centred on a point.
 * @param {Sign} verdict @param {number} x @param {number} y @param {number} size
 */
export function glyph(verdict, x, y, size) {
  const transform = `translate(${x - size / 2} ${y - size / 2}) scale(${size / 16})`;
  const [outline, sign] = GLYPHS[verdict];
  return svg(
    'g',
    { class: `glyph ${verdict}`, transform },
    svg('path', { d: outline }),
    svg('path', { d: sign }),
  );
}

/** @param {Sign} verdict @param {boolean} [alone] No word beside it says the same. */
export function icon(verdict, alone = false) {
  const role = alone ? { role: 'img', 'aria-label': verdict } : { 'aria-hidden': 'true' };
  return svg('svg', { class: 'icon', viewBox: '0 0 16 16', ...role }, glyph(verdict, 8, 8, 16));
}

/** @param {Sign} verdict @param {string} word */
export function badge(verdict, word = verdict) {
  return el('span', `badge ${verdict}`, icon(verdict), word);
}
