// Each cohort's headline figures and how they are spread.
import { distributionChart } from '../charts/distribution.js';
import { el, joined } from '../core/dom.js';
import { earlierDate } from '../core/fleet.js';
import { counted, figure } from '../core/format.js';
import { groupBy } from '../core/lists.js';
import { earlierTag } from '../parts/ages.js';
import { bigFigure } from '../parts/figures.js';
import { section, testLink } from '../parts/layout.js';

/** @param {Fleet} fleet @param {Cohort} cohort @param {Row[]} rows @param {Test} test */
function spreadTile(fleet, { figures, pin_rate: pinRate }, rows, test) {
  const spread = figures[test.name];
  const samples = rows
    .map((row) => ({ row, value: row.gpu?.figures[test.name] ?? NaN }))
    .filter(({ value }) => !Number.isNaN(value));
  if (!spread || samples.length === 0) return undefined;
  const share = test.group === 'memory' && pinRate && (100 * spread.median) / pinRate;
  const dates = samples.map(({ row: { node, gpu } }) =>
    earlierDate(fleet, node.measured_at, gpu?.figures_measured_at?.[test.name]),
  );
  return el(
    'div',
    { class: 'card tile', 'data-key': test.name },
    el('header', '', el('h4', '', testLink(test))),
    el(
      'div',
      'pair',
      bigFigure(test, spread.median),
      share ? el('span', 'quiet', `${share.toFixed(1)}% of pin rate`) : undefined,
    ),
    spread.count > 1
      ? distributionChart(samples, test, spread)
      : el('p', 'lesson', test.explanation),
    earlierTag(dates),
  );
}

/** @param {Fleet} fleet @param {Cohort} cohort @param {Row[]} rows */
function cohortTiles(fleet, cohort, rows) {
  const { label, gpus, pin_rate: pinRate } = cohort;
  const details = [counted(gpus, 'GPU'), pinRate && `pin rate ${figure(pinRate)} GB/s`];
  return [
    el('h3', 'cohort', label, ' ', el('span', 'quiet', joined(details))),
    el(
      'div',
      'grid small',
      fleet.headlines.map((test) => spreadTile(fleet, cohort, rows, test)),
    ),
  ];
}

/** @param {Fleet} fleet @param {Row[]} rows Their cohorts are shown, whole. */
export function cohortSection(fleet, rows) {
  const members = groupBy(fleet.rows, ({ gpu }) => gpu?.cohort);
  const wanted = new Set(rows.map(({ gpu }) => gpu?.cohort));
  const cohorts = fleet.report.cohorts.filter(
    ({ id, figures }) => wanted.has(id) && Object.keys(figures).length,
  );
  return (
    cohorts.length > 0 &&
    section(
      'Cohorts',
      el('span', 'quiet', 'The median and spread of like GPUs'),
      cohorts.map((cohort) => cohortTiles(fleet, cohort, members.get(cohort.id) ?? [])),
    )
  );
}
