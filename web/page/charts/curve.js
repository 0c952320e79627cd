// Lines over evenly spaced steps, such as strides, sizes or runs.
import { fitted, svg } from '../core/dom.js';
import { amount, exact, figure } from '../core/format.js';
import { extent, groupBy, known } from '../core/lists.js';
import { legend } from '../parts/layout.js';
import { tipText } from '../parts/tip.js';
import { chartText, linear, picture, roundTicks, textWidth } from './scale.js';

/**
 * @typedef {object} Series
 * @property {string} label @property {string} kind
 * @property {(number | null | undefined)[]} values
 * @property {boolean} [captioned] Its figures are written above its points.
 * @typedef {object} Curve
 * @property {string[]} steps The label of each step.
 * @property {Series[]} series The first is drawn on top.
 * @property {string} unit
 * @property {string} [axis] What the steps count.
 * @property {Child[]} [notes] More to say about each step.
 * @property {boolean} [zoomed] The scale need not start at zero.
 * @property {number} [height]
 * @typedef {(value: number) => number} Scale
 */

/**
 * @param {Series} series @param {Scale} x @param {Scale} y @param {number | false} floor Of a fill.
 */
function seriesMarks({ kind, values, captioned }, x, y, floor) {
  const points = values.flatMap((value, i) => (value == null ? [] : [[x(i), y(value), value]]));
  const every = Math.ceil(34 / (x(1) - x(0) || 34));
  const d = `M${points.map((point) => point.slice(0, 2)).join('L')}`;
  return (
    points.length > 0 &&
    svg(
      'g',
      `series ${kind}`,
      floor && svg('path', { class: 'area', d: `${d}V${floor}H${points[0][0]}z` }),
      svg('path', { class: 'line', d }),
      points.length <= 24 && points.map(([cx, cy]) => svg('circle', { cx, cy, r: 3 })),
      captioned &&
        points.map(
          ([cx, cy, value], i) =>
            i % every === 0 && chartText(cx + (i ? 4 : 8), cy - 12, figure(value)),
        ),
    )
  );
}

/** @param {Curve} curve @param {number} i */
function stepText({ steps, series, unit, axis = '', notes }, i) {
  return tipText(
    axis ? `${axis}: ${steps[i]}` : steps[i],
    ...series.map(
      ({ label, values }) => values[i] != null && `${label}: ${amount(values[i], unit)}`,
    ),
    notes?.[i],
  );
}

/** @param {Curve} curve */
function valueTicks({ series, zoomed }) {
  const [low, high] = extent(series.flatMap(({ values }) => known(values)));
  // Even zoomed, a span of several percent keeps noise from looking like a trend.
  return zoomed ? roundTicks(low * 0.97, high * 1.02, 3) : roundTicks(0, high, 4);
}

/** @param {Curve} curve @param {number} width */
function drawCurve(curve, width) {
  const { steps, series, axis, height = 200 } = curve;
  const ticks = valueTicks(curve);
  const top = ticks[ticks.length - 1];
  const stepWidth = extent(steps.map(textWidth))[1];
  const left = extent(ticks.map((tick) => textWidth(exact(tick))))[1] + 8;
  const bottom = height - (axis ? 36 : 20);
  const x = linear(
    0,
    steps.length - 1,
    left + 10,
    width - Math.max(series[0].captioned ? 20 : 10, stepWidth / 2),
  );
  const y = linear(ticks[0], top, bottom, series[0].captioned ? 18 : 8);
  const pitch = x(1) - x(0) || width - left;
  const every = Math.ceil((stepWidth + 10) / pitch);
  return picture(
    width,
    height,
    steps.map((_, i) => stepText({ ...curve, notes: [] }, i)).join('; '),
    ticks.map((tick) => [
      svg('path', { class: 'grid', d: `M${left} ${y(tick)}H${width}` }),
      chartText(left - 6, y(tick), exact(tick), 'end'),
    ]),
    steps.map((step, i) => i % every === 0 && chartText(x(i), bottom + 12, step)),
    axis && chartText((left + width) / 2, height - 7, axis),
    series.map((one, i) => seriesMarks(one, x, y, i === 0 && !curve.zoomed && bottom)).reverse(),
    steps.map((_, i) =>
      svg('rect', {
        class: 'hover',
        x: Math.max(left, x(i) - pitch / 2),
        y: 0,
        height: bottom,
        'data-tip': stepText(curve, i),
        width: Math.min(width, x(i) + pitch / 2) - Math.max(left, x(i) - pitch / 2),
      }),
    ),
  );
}

/** Series without a value are left out. @param {Curve} curve */
export function curveChart(curve) {
  const series = curve.series.filter(({ values }) => known(values).length > 0);
  const keys = [...groupBy(series, ({ kind }) => kind)].map(([kind, alike]) => {
    const name =
      alike.length > 2 ? `${alike.length} others` : alike.map(({ label }) => label).join(', ');
    return /** @type {[string, string]} */ ([`stroke ${kind}`, name]);
  });
  return (
    series.length > 0 && [
      fitted((width) => drawCurve({ ...curve, series }, width)),
      series.length > 1 && legend(keys),
    ]
  );
}
