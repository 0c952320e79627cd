// All that was measured on a GPU or a node.
import { barTrack } from '../charts/bars.js';
import { el, joined } from '../core/dom.js';
import { amount, exact, figure, unitName, utc } from '../core/format.js';
import { extent, groupBy, known } from '../core/lists.js';
import { delta } from '../parts/gpu-table.js';
import { legend, section, tag } from '../parts/layout.js';
import { table } from '../parts/table.js';
import { bigFigure } from './cohorts.js';
import { groupCards } from './group-cards.js';
import { CHAPTERS, chapterOf, groupNamed } from './groups.js';

/**
 * A predicted efficiency becomes a rate by way of the peak test that counts the same bytes.
 * @param {Test[]} tests @param {Results} results @param {Cohort} [cohort] @returns {Reading[]}
 */
export function readingsOf(tests, results, cohort) {
  return tests.flatMap((test) => {
    const result = results[test.name];
    if (!result) return [];
    const spread = cohort?.figures[test.name];
    const peak = results[tests.find(({ group, bytes }) => group === 'memory' && bytes === test.bytes)?.name ?? ''];
    const percent = result.predicted_percent;
    return [{
      test, result, spread: spread && spread.count > 1 ? spread : undefined,
      predicted: percent !== undefined && peak?.median ? (peak.median * percent) / 100 : undefined,
    }];
  });
}

/** What the hardware allows, and its name. @param {Test} test @param {Figures} ceilings */
function ceilingOf(test, ceilings) {
  if (test.group === 'memory') return { limit: ceilings.memory, name: 'pin rate' };
  return { limit: test.group === 'host' ? ceilings.host_link : undefined, name: 'link as negotiated' };
}

/** @param {Reading} reading @param {GpuSummary} gpu @param {Figures} ceilings */
function headlineTile({ test, result, spread }, gpu, ceilings) {
  const { median: value = 0, first } = result;
  const { limit, name } = ceilingOf(test, ceilings);
  const bar = { label: test.name, value, peers: spread?.median, expected: gpu.expected[test.name] };
  const [, most] = extent(known([value, bar.peers, bar.expected]));
  const full = Math.max(most, limit ?? (test.unit === '%' ? 100 : most * 1.1));
  const base = bar.peers ?? bar.expected;
  const track = barTrack(bar, full, test.unit);
  if (limit) track.append(el('span', { class: 'mark ceiling', '--at': `${(100 * limit) / full}%` }));
  return el('div', 'card tile',
    el('header', '', el('h3', { 'data-tip': test.explanation }, test.name),
      tag(result.mismatches ? 'wrong data' : undefined, 'new'), first !== undefined && tag(`first ${figure(first)}`)),
    el('div', 'pair', bigFigure(test, result.median), base ? el('span', 'quiet', delta(value / base, test),
      bar.peers ? ' vs cohort' : ' vs expected') : undefined),
    track,
    el('p', 'lesson', limit ? `${figure((100 * value) / limit)}% of the ${name}, ${amount(limit, test.unit)}`
      : test.explanation));
}

/** @param {Reading[]} readings @param {GpuSummary} gpu @param {Figures} ceilings */
export function headlineSection(readings, gpu, ceilings) {
  const headlines = readings.filter(({ test }) => test.headline);
  return headlines.length > 0 && section('Headline figures',
    legend([['mark peers', 'cohort median'], ['mark expected', 'expected'], ['mark ceiling', 'hardware’s ceiling']]),
    el('div', 'grid quarters', headlines.map((reading) => headlineTile(reading, gpu, ceilings))));
}

/** A group of nothing but headline figures has been shown already. @param {Reading[]} readings */
export function chapterSections(readings) {
  const place = (/** @type {string} */ name) => {
    const at = Object.values(CHAPTERS).flatMap(Object.keys).indexOf(name);
    return at < 0 ? Infinity : at;
  };
  const groups = [...groupBy(readings, ({ test }) => groupNamed(test.group).within ?? test.group)]
    .filter(([, members]) => members.some(({ test }) => !test.headline))
    .sort(([a], [b]) => place(a) - place(b) || 0);
  return [...groupBy(groups, ([name]) => chapterOf(name))].map(([chapter, members]) => section(chapter, undefined,
    el('div', 'grid thirds', members.map(([name, alike]) => groupCards(groupNamed(name), alike)))));
}

/** @param {Reading[]} readings */
export function resultTable(readings) {
  const number = (/** @type {string} */ title, /** @type {(reading: Reading) => Child} */ cell) =>
    ({ title, kind: 'number', cell });
  return readings.length > 0 && el('details', { id: 'results', class: 'section' },
    el('summary', '', `All ${readings.length} results as a table`),
    el('div', 'card flush', table('All results', [
      { title: 'test', cell: ({ test }) => el('code', { 'data-tip': test.explanation }, test.name) },
      { title: 'unit', kind: 'quiet', cell: ({ test }) => unitName(test.unit) },
      number('median', ({ result }) => figure(result.median)),
      number('least', ({ result }) => figure(result.min)),
      number('most', ({ result }) => figure(result.max)),
      number('cohort', ({ spread }) => figure(spread?.median)),
      number('change', ({ test, result, spread }) =>
        delta(result.median !== undefined && spread?.median ? result.median / spread.median : undefined, test)),
      number('predicted', ({ result }) => amount(result.predicted_percent, '%')),
      { title: 'notes', kind: 'quiet', cell: ({ result }) => joined([
        result.mismatches && el('span', 'delta worse', `${exact(result.mismatches)} mismatches`),
        result.samples && `${result.samples} samples`, result.buffer_mib && `${exact(result.buffer_mib)} MiB`,
        result.first !== undefined && `first read ${figure(result.first)}`, result.measured_at && utc(result.measured_at),
      ]) },
    ], readings)));
}
