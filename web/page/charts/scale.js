// Scales, ticks and shades.
import { svg } from '../core/dom.js';

/** @param {number} low @param {number} high @param {number} from @param {number} to */
export function linear(low, high, from, to) {
  return (/** @type {number} */ value) =>
    high > low ? from + ((value - low) / (high - low)) * (to - from) : (from + to) / 2;
}

/**
 * Round values that cover a range in about `count` steps.
 * @param {number} low @param {number} high @param {number} count
 */
export function roundTicks(low, high, count) {
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({ length: steps + 1 }, (_, i) => (first + i) * step);
}

/** About how wide a chart's label is. @param {string} text */
export function textWidth(text) {
  return text.length * 6.6;
}

/** @param {string} text @param {number} most */
export function clipped(text, most) {
  return text.length > most ? `…${text.slice(1 - most)}` : text;
}

/** @param {number} x @param {number} y @param {Child} text @param {string} kind */
export function chartText(x, y, text, kind = 'middle') {
  return svg('text', { x, y, class: kind }, text);
}

/** @param {number} width @param {number} height @param {string} label @param {...Child} children */
export function picture(width, height, label, ...children) {
  return svg('svg', { class: 'chart', width, height, role: 'img', 'aria-label': label }, children);
}

/** The least loss of each shade, in percent. Shades darken with the loss. */
const SHADE_LOSSES = [60, 40, 25, 12, 6, 3];

/** Smaller differences between like hardware are noise, and get no shade. */
export const NOTABLE_SHARE = 0.03;

/** @param {number} ratio To the usual figure. @param {Test} [test] */
export function lossOf(ratio, test) {
  return 1 - (test?.lower_is_better ? 1 / ratio : ratio);
}

/** @param {number | undefined} ratio To the usual figure. @param {Test} [test] */
export function shadeOf(ratio, test) {
  if (ratio === undefined || !Number.isFinite(ratio)) return 'blank';
  const loss = lossOf(ratio, test);
  const least = SHADE_LOSSES.find((percent) => 100 * loss >= percent);
  if (least) return `loss${least}`;
  return loss > -NOTABLE_SHARE ? 'even' : 'gain';
}

/** @type {[string, string][]} */
export const SHADE_KEYS = [
  ...SHADE_LOSSES.map((loss) => /** @type {[string, string]} */ ([`loss${loss}`, `−${loss}%`])),
  ['even', 'within 3%'],
  ['gain', '+3%'],
];
