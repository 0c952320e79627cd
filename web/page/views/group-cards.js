// Draws one group of tests as the cards that the shape of its results calls for.
import { barChart } from '../charts/bars.js';
import { curveChart } from '../charts/curve.js';
import { tileChart } from '../charts/tiles.js';
import { timelineChart } from '../charts/timeline.js';
import { el } from '../core/dom.js';
import { amount, binarySize, counted, exact, figure, unitName } from '../core/format.js';
import { groupBy } from '../core/lists.js';
import { earlierTag } from '../parts/ages.js';
import { card, testLink } from '../parts/layout.js';
import { tipText } from '../parts/tip.js';

/** @typedef {import('./groups.js').Group} TestGroup */

/** @param {Reading} reading */
function predictionText({ result: { predicted_percent: percent } }) {
  return percent !== undefined && `Its addresses predict ${figure(percent)}% efficiency.`;
}

/** @param {string | undefined} text */
function lessonLine(text) {
  return text && el('p', 'lesson', text);
}

/**
 * A card that says so if any of its readings is an earlier run's.
 * @param {string} title @param {Child} aside @param {Reading[]} readings @param {...Child} children
 */
function datedCard(title, aside, readings, ...children) {
  const dated = earlierTag(readings.map(({ result }) => result.measured_at));
  return card(testLink(readings[0].test, title), [dated, aside], children);
}

/** @param {Reading[]} readings @param {boolean} taught With each one's lesson in sight. */
function figureList(readings, taught) {
  return (
    readings.length > 0 &&
    el(
      'ul',
      taught ? 'bars' : 'figures',
      readings.map(({ test, result, peers }) =>
        el(
          'li',
          { 'data-tip': tipText(test.name, test.explanation) },
          el(
            'div',
            'pair',
            el('span', '', test.label),
            el(
              'span',
              '',
              el('b', '', amount(result.median, test.unit)),
              peers && el('small', '', ` peers ${amount(peers, test.unit)}`),
            ),
          ),
          taught && lessonLine(test.explanation),
        ),
      ),
    )
  );
}

/**
 * Tests whose labels are the steps of one curve.
 * @param {TestGroup} group @param {Reading[]} readings
 */
function sweepChart(group, readings) {
  return curveChart({
    steps: readings.map(({ test }) => test.label),
    axis: group.axis,
    unit: readings[0].test.unit,
    notes: readings.map((reading) => tipText(predictionText(reading), reading.test.explanation)),
    series: [
      {
        label: 'this GPU',
        kind: 'own0',
        values: readings.map(({ result }) => result.median),
        captioned: true,
      },
      { label: 'predicted', kind: 'predicted', values: readings.map(({ predicted }) => predicted) },
      { label: 'peers', kind: 'peers', values: readings.map(({ peers }) => peers) },
    ],
  });
}

/** Tests of one figure each. @param {TestGroup} group @param {Reading[]} readings */
function figuresCard(group, readings) {
  const { unit, explanation } = readings[readings.length - 1].test;
  if (readings.length === 1 || readings.some(({ test }) => test.unit !== unit))
    return datedCard(group.title, '', readings, figureList(readings, true));
  const swept = readings.every(({ test }) => Number.isFinite(Number(test.label)));
  const lesson = swept && lessonLine(group.lesson ?? explanation);
  if (swept && group.chart !== 'bars')
    return datedCard(group.title, unitName(unit), readings, sweepChart(group, readings), lesson);
  return datedCard(
    group.title,
    '',
    readings,
    barChart(
      readings.map((reading) => ({
        label: swept
          ? counted(Number(reading.test.label), group.axis ?? 'step')
          : reading.test.label,
        value: reading.result.median,
        peers: reading.peers,
        predicted: reading.predicted,
        lesson: swept ? undefined : reading.test.explanation,
        note: tipText(predictionText(reading), reading.test.name),
      })),
      unit,
    ),
    lesson,
  );
}

/**
 * Tests that each hold a curve, in one unit.
 * @param {TestGroup} group @param {Reading[]} readings
 */
function curvesChart(group, readings) {
  const { axis, unit } = readings[0].test;
  const steps = [...new Set(readings.flatMap(({ result }) => result.axis ?? []))].sort(
    (a, b) => a - b,
  );
  const along = (/** @type {Result} */ result, /** @type {Result['values']} */ values) =>
    steps.map((step) => values?.[result.axis?.indexOf(step) ?? -1]);
  const series = readings.map(({ test, result }, i) => ({
    label: test.label,
    kind: `own${i % 2}`,
    values: along(result, result.values),
  }));
  const peers = readings.map(({ test, result }, i) => ({
    label: readings.length > 1 ? `peers’ ${test.label}` : 'peers',
    kind: readings.length > 1 ? `peers own${i % 2}` : 'peers',
    values: along(result, result.usual_values),
  }));
  if (group.chart === 'bars')
    return barChart(
      series.flatMap(({ values }, at) =>
        values.map((value, i) => ({
          label: `${axis} ${steps[i]}`,
          value,
          peers: readings[at].peers,
        })),
      ),
      unit,
    );
  const stepName =
    axis === 'KiB'
      ? binarySize
      : (/** @type {number} */ step) => exact(axis === 's' ? Math.round(step) : step);
  return curveChart({
    steps: steps.map(stepName),
    series: [...series, ...peers],
    unit,
    zoomed: group.zoomed,
    axis: { KiB: 'size of a copy', s: 'seconds' }[axis ?? ''] ?? axis,
  });
}

/**
 * A test whose values are a map or a timeline.
 * @param {TestGroup} group @param {Reading} reading
 */
function valuesCard(group, reading) {
  const { test, result, peers } = reading;
  const { values = [], median, wrong_at: wrong = [] } = result;
  const figures = `${amount(median, test.unit)}${peers ? `, peers ${figure(peers)}` : ''}`;
  if (group.chart !== 'timeline')
    return datedCard(
      `${group.title} of ${test.label}`,
      `median ${figures}`,
      [reading],
      tileChart(
        values,
        /SM|GiB/.exec(test.label)?.[0] ?? 'part',
        test.unit,
        wrong.flatMap(({ sm }) => sm ?? []),
      ),
      lessonLine(test.explanation),
    );
  return datedCard(
    group.title,
    `one pass in ${figures}`,
    [reading],
    timelineChart(values, test.unit, peers),
    lessonLine(group.lesson),
  );
}

/** @param {TestGroup} group @param {Reading[]} readings */
export function groupCards(group, readings) {
  const single = readings.filter(({ result }) => !result.values);
  const curves = [
    ...groupBy(
      readings.filter(({ result }) => result.axis),
      ({ test }) => test.unit,
    ),
  ];
  const cards = [
    ...readings
      .filter(({ result }) => result.values && !result.axis)
      .map((reading) => valuesCard(group, reading)),
    ...curves.map(([unit, alike], i) =>
      datedCard(
        curves.length > 1
          ? `${group.title} ${alike.map(({ test }) => test.label).join(' and ')}`
          : group.title,
        unitName(unit),
        i === 0 ? [...alike, ...single] : alike,
        curvesChart(group, alike),
        i === 0 && figureList(single, false),
        lessonLine(group.lesson ?? alike.map(({ test }) => test.explanation).join(' ')),
      ),
    ),
  ];
  if (curves.length === 0 && single.length > 0) cards.push(figuresCard(group, single));
  cards[0]?.classList.toggle('wide', Boolean(group.wide));
  return cards;
}
