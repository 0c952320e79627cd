// How one figure is spread over a cohort, with the farthest GPUs as links.
import { fitted, svg } from '../core/dom.js';
import { isFlagged, rowName } from '../core/fleet.js';
import { amount, change, counted, exact, figure } from '../core/format.js';
import { shortNames } from '../core/hosts.js';
import { extent, groupBy } from '../core/lists.js';
import { gpuAddress } from '../core/route.js';
import { glyph } from '../parts/verdict.js';
import { NOTABLE_SHARE, chartText, linear, roundTicks, textWidth } from './scale.js';

/** @typedef {{ row: Row, value: number }} Sample */

const MARK_SIZE = 13;
const BASELINE = 56;

/**
 * Beyond Tukey's far fences, and 3% from the median; the farthest first. The verdict is not ours to
 * give.
 * @param {Sample[]} samples @param {Spread} spread
 */
function outliersOf(samples, { median, lower_quartile: low, upper_quartile: high }) {
  const fence = 3 * (high - low);
  const distance = (/** @type {Sample} */ { value }) => Math.abs(value - median);
  return samples
    .filter(
      (sample) =>
        median > 0 &&
        distance(sample) >= NOTABLE_SHARE * median &&
        (sample.value < low - fence || sample.value > high + fence),
    )
    .sort((a, b) => distance(b) - distance(a));
}

/**
 * @param {Sample} sample @param {Test} test @param {Spread} spread @param {number} x
 * @param {number} y
 */
function outlierMark({ row, value }, test, spread, x, y) {
  const tip = `${rowName(row)}: ${row.verdict}\n${amount(value, test.unit)}, ${change(value / spread.median)}`;
  return svg(
    'a',
    { href: gpuAddress(row.node.host, row.gpu?.index), 'aria-label': tip, 'data-tip': tip },
    !isFlagged(row.verdict)
      ? svg('circle', { class: 'ring', cx: x, cy: y, r: 4 })
      : glyph(row.verdict, x, y, MARK_SIZE),
  );
}

/**
 * Those whose marks do not cover an earlier one's.
 * @param {Sample[]} samples @param {(value: number) => number} x
 */
function withRoom(samples, x) {
  /** @type {Sample[]} */
  const placed = [];
  for (const sample of samples)
    if (placed.every(({ value }) => Math.abs(x(value) - x(sample.value)) > MARK_SIZE))
      placed.push(sample);
  return placed;
}

/**
 * @param {Sample[]} samples @param {Set<Sample>} outliers @param {(value: number) => number} x
 * @param {string} unit
 */
function histogram(samples, outliers, x, unit) {
  const pitch = 5;
  const bins = [...groupBy(samples, ({ value }) => Math.round(x(value) / pitch))];
  const [, fullest] = extent(bins.map(([, members]) => members.length));
  return bins.map(([bin, members]) => {
    // By the square root, so that a few stragglers show beside thousands.
    const height = 2 + (BASELINE - 8) * Math.sqrt(members.length / fullest);
    const box = { x: (bin - 0.4) * pitch, y: BASELINE - height, width: 0.8 * pitch, height, rx: 1 };
    const tip = `${counted(members.length, 'GPU')} near ${amount(members[0].value, unit)}`;
    return svg('rect', {
      class: outliers.has(members[0]) ? 'bin far' : 'bin',
      ...box,
      'data-tip': tip,
    });
  });
}

/** A GPU's name, if it fits. @param {Row} row @param {Sample[]} samples @param {number} room */
function markLabel(row, samples, room) {
  const hosts = () => samples.map((sample) => sample.row.node.host);
  const whole = rowName(row);
  const name =
    textWidth(whole) <= room
      ? whole
      : `${shortNames(hosts(), 12).get(row.node.host)} GPU ${row.gpu?.index}`;
  return textWidth(name) <= room && name;
}

/** @param {Sample[]} samples @param {Test} test @param {Spread} spread @param {number} width */
function drawDistribution(samples, test, spread, width) {
  const { median } = spread;
  const [low, high] = extent([
    median * 0.985,
    median * 1.015,
    ...extent(samples.map(({ value }) => value)),
  ]);
  const x = linear(low, high, 9, width - 9);
  const ticks = roundTicks(low, high, 4).filter(
    (tick) => Math.min(x(tick), width - x(tick)) > textWidth(exact(tick)) / 2,
  );
  const outliers = outliersOf(samples, spread);
  const marked = withRoom(outliers, x);
  const far = new Set(outliers);
  const [worst] = marked;
  const label = `${test.name} from ${figure(spread.min)} to ${amount(spread.max, test.unit)}`;
  return svg(
    'svg',
    { class: 'chart', width, height: BASELINE + 19, role: 'group', 'aria-label': label },
    svg('path', { class: 'grid', d: `M0 ${BASELINE + 0.5}H${width}` }),
    svg('path', { class: 'median', d: `M${x(median)} 0V${BASELINE + 4}` }),
    histogram(samples, far, x, test.unit),
    ticks.map((tick) => chartText(x(tick), BASELINE + 12, exact(tick))),
    worst?.value < median &&
      chartText(
        x(worst.value) - 6,
        BASELINE - 37,
        markLabel(worst.row, samples, width - x(worst.value)),
        'start',
      ),
    marked.map((one) => outlierMark(one, test, spread, x(one.value), BASELINE - 21)).reverse(),
  );
}

/** @param {Sample[]} samples @param {Test} test @param {Spread} spread */
export function distributionChart(samples, test, spread) {
  return fitted((width) => drawDistribution(samples, test, spread, width));
}
