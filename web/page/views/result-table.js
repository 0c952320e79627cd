// Every result of a GPU in figures, for those who cannot use a chart or need the digits.
import { el, joined } from '../core/dom.js';
import { amount, exact, figure, unitName, utc } from '../core/format.js';
import { delta } from '../parts/figures.js';
import { testLink } from '../parts/layout.js';
import { table } from '../parts/table.js';

/** @param {Reading} reading */
function resultNotes({
  result: { mismatches, samples, buffer_mib: mib, first, measured_at: time, wrong_at: wrong = [] },
}) {
  return joined([
    mismatches && el('span', 'delta worse', `${exact(mismatches)} mismatches`),
    ...wrong.map(({ sm, address: at, bits }) => (at ? `at ${at}, bits ${bits}` : `in SM ${sm}`)),
    samples && `${samples} samples`,
    mib && `${exact(mib)} MiB`,
    first !== undefined && `other reading ${figure(first)}`,
    time && el('span', 'earlier', `earlier run, ${utc(time)}`),
  ]);
}

/** @param {Reading} reading */
function changeFromCohort({ test, result: { median }, peers }) {
  return median !== undefined && peers ? delta(median / peers, test) : undefined;
}

/** @type {import('../parts/table.js').Column<Reading>[]} */
const RESULT_COLUMNS = [
  { title: 'test', cell: ({ test }) => el('code', '', testLink(test)) },
  { title: 'unit', kind: 'quiet', cell: ({ test }) => unitName(test.unit) },
  { title: 'median', kind: 'number', cell: ({ result }) => figure(result.median) },
  { title: 'least', kind: 'number', cell: ({ result }) => figure(result.min) },
  { title: 'most', kind: 'number', cell: ({ result }) => figure(result.max) },
  { title: 'peers', kind: 'number', cell: ({ peers }) => figure(peers) },
  { title: 'change', kind: 'number', cell: changeFromCohort },
  {
    title: 'predicted',
    kind: 'number',
    cell: ({ result }) => amount(result.predicted_percent, '%'),
  },
  { title: 'notes', kind: 'quiet', cell: resultNotes },
];

/** @param {Reading[]} readings */
export function resultTable(readings) {
  const summary = el('summary', '', `All ${readings.length} results as a table`);
  const figures = el('div', 'card flush', table('All results', RESULT_COLUMNS, readings));
  return (
    readings.length > 0 && el('details', { id: 'results', class: 'section' }, summary, figures)
  );
}
