// Each cohort's headline figures and how they are spread.
import { distributionChart, outliersOf } from '../charts/distribution.js';
import { el, joined } from '../core/dom.js';
import { counted, figure, unitName } from '../core/format.js';
import { groupBy } from '../core/lists.js';
import { section } from '../parts/layout.js';

/** @param {Test} test @param {number | undefined} value */
export function bigFigure(test, value) {
  return el('p', 'big', figure(value), el('small', '', unitName(test.unit)));
}

/** @param {Cohort} cohort @param {Row[]} rows @param {Test} test */
function spreadTile(cohort, rows, test) {
  const spread = cohort.figures[test.name];
  const samples = rows
    .map((row) => ({ row, value: row.gpu?.figures[test.name] ?? NaN }))
    .filter(({ value }) => !Number.isNaN(value));
  if (!spread || samples.length === 0) return undefined;
  const outliers = outliersOf(samples, spread).length;
  const share =
    test.group === 'memory' && cohort.pin_rate && (100 * spread.median) / cohort.pin_rate;
  return el(
    'div',
    'card tile',
    el(
      'header',
      '',
      el('h4', { 'data-tip': test.explanation }, test.name),
      outliers > 0 && el('span', 'tag', counted(outliers, 'outlier')),
    ),
    el(
      'div',
      'pair',
      bigFigure(test, spread.median),
      share ? el('span', 'quiet', `${share.toFixed(1)}% of pin rate`) : undefined,
    ),
    spread.count > 1
      ? distributionChart(samples, test, spread)
      : el('p', 'lesson', test.explanation),
  );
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
      cohorts.map((cohort) => [
        el(
          'h3',
          'cohort',
          cohort.label,
          ' ',
          el(
            'span',
            'quiet',
            joined([
              counted(cohort.gpus, 'GPU'),
              cohort.pin_rate && `pin rate ${figure(cohort.pin_rate)} GB/s`,
            ]),
          ),
        ),
        el(
          'div',
          'grid quarters',
          fleet.headlines.map((test) => spreadTile(cohort, members.get(cohort.id) ?? [], test)),
        ),
      ]),
    )
  );
}
