// How one figure is spread over a cohort, with each outlier as a link.
import { fitted, svg } from '../core/dom.js';
import { rowName } from '../core/fleet.js';
import { amount, change, exact, figure } from '../core/format.js';
import { extent, groupBy } from '../core/lists.js';
import { gpuAddress } from '../core/route.js';
import { glyph } from '../parts/verdict.js';
import { chartText, clipped, linear, roundTicks, textWidth } from './scale.js';

/** @typedef {{ row: Row, value: number }} Sample */

const OUTLIERS_MARKED = 12;

/** Beyond Tukey's far fences, and 3% from the median; the farthest first. The verdict is not ours to give.
 * @param {Sample[]} samples @param {Spread} spread */
export function outliersOf(samples, { median, lower_quartile: low, upper_quartile: high }) {
  const fence = 3 * (high - low);
  const distance = (/** @type {Sample} */ { value }) => Math.abs(value - median);
  return samples.filter((sample) => distance(sample) >= 0.03 * median &&
    (sample.value < low - fence || sample.value > high + fence)).sort((a, b) => distance(b) - distance(a));
}

/** @param {Sample} sample @param {Test} test @param {Spread} spread @param {number} x @param {number} y */
function outlierMark({ row, value }, test, spread, x, y) {
  const tip = `${rowName(row)}: ${row.verdict}\n${amount(value, test.unit)}, ${change(value / spread.median)}`;
  return svg('a', { href: gpuAddress(row.node.host, row.gpu?.index), 'aria-label': tip, 'data-tip': tip },
    row.verdict === 'ok' ? svg('circle', { class: 'ring', cx: x, cy: y, r: 4 }) : glyph(row.verdict, x, y, 13));
}

/** @param {Sample[]} samples @param {Test} test @param {Spread} spread @param {number} width */
function drawDistribution(samples, test, spread, width) {
  const [low, high] = extent([spread.median * 0.985, spread.median * 1.015, ...samples.map(({ value }) => value)]);
  const x = linear(low, high, 9, width - 9);
  const [floor, pitch] = [56, 5];
  const marked = outliersOf(samples, spread).slice(0, OUTLIERS_MARKED);
  const bins = [...groupBy(samples.filter((sample) => !marked.includes(sample)),
    ({ value }) => Math.round(x(value) / pitch))];
  // By the square root, so that a few stragglers show beside thousands.
  const rise = linear(0, Math.sqrt(extent(bins.map(([, members]) => members.length))[1]), 2, floor - 6);
  const name = marked.length > 0 && marked[0].value < spread.median && clipped(rowName(marked[0].row), 22);
  const label = `${test.name} from ${figure(spread.min)} to ${amount(spread.max, test.unit)}`;
  return svg('svg', { class: 'chart', width, height: floor + 19, role: 'group', 'aria-label': label },
    bins.map(([bin, { length, 0: { value } }]) => svg('rect', {
      class: 'bin', x: (bin - 0.4) * pitch, width: 0.8 * pitch, rx: 1, y: floor - rise(Math.sqrt(length)),
      height: rise(Math.sqrt(length)), 'data-tip': `${exact(length)} near ${amount(value, test.unit)}`,
    })),
    svg('path', { class: 'grid', d: `M0 ${floor + 0.5}H${width}` }),
    svg('path', { class: 'median', d: `M${x(spread.median)} 0V${floor + 4}` }),
    roundTicks(low, high, 4).filter((tick) => Math.min(x(tick), width - x(tick)) > textWidth(exact(tick)) / 2)
      .map((tick) => chartText(x(tick), floor + 12, exact(tick))),
    name && chartText(x(marked[0].value) - 6, floor - 25, name, 'start'),
    marked.map((sample) => outlierMark(sample, test, spread, x(sample.value), floor - 9)).reverse());
}

/** @param {Sample[]} samples @param {Test} test @param {Spread} spread */
export function distributionChart(samples, test, spread) {
  return fitted((width) => drawDistribution(samples, test, spread, width));
}
