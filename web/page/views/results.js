// All that was measured on a GPU or a node.
import { barLegend, barTrack } from '../charts/bars.js';
import { el } from '../core/dom.js';
import { amount, figure } from '../core/format.js';
import { extent, groupBy, known } from '../core/lists.js';
import { delta } from '../parts/gpu-table.js';
import { section, tag } from '../parts/layout.js';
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
    const peak =
      results[
        tests.find(({ group, bytes }) => group === 'memory' && bytes === test.bytes)?.name ?? ''
      ];
    const percent = result.predicted_percent;
    return [
      {
        test,
        result,
        spread: spread && spread.count > 1 ? spread : undefined,
        predicted:
          percent !== undefined && peak?.median ? (peak.median * percent) / 100 : undefined,
      },
    ];
  });
}

/** What the hardware allows, and its name. @param {Test} test @param {Figures} ceilings */
function ceilingOf(test, ceilings) {
  if (test.group === 'memory') return { limit: ceilings.memory, name: 'pin rate' };
  return {
    limit: test.group === 'host' ? ceilings.host_link : undefined,
    name: 'link as negotiated',
  };
}

/** @param {Reading} reading @param {GpuSummary} gpu @param {Figures} ceilings */
function headlineTile({ test, result, spread }, gpu, ceilings) {
  const { median: value = 0, first } = result;
  const { limit, name } = ceilingOf(test, ceilings);
  const bar = { label: test.name, value, peers: spread?.median, expected: gpu.expected[test.name] };
  // Two marks in one place would only hide each other.
  if (bar.peers && bar.expected && Math.abs(bar.expected / bar.peers - 1) < 0.02)
    bar.expected = undefined;
  const [, most] = extent(known([value, bar.peers, bar.expected]));
  const full = Math.max(most, limit ?? (test.unit === '%' ? 100 : most * 1.1));
  const base = bar.peers ?? bar.expected;
  const track = barTrack(bar, full, test.unit);
  if (limit)
    track.append(el('span', { class: 'mark ceiling', '--at': `${(100 * limit) / full}%` }));
  return el(
    'div',
    'card tile',
    el(
      'header',
      '',
      el('h3', { 'data-tip': test.explanation }, test.name),
      tag(result.mismatches ? 'wrong data' : undefined, 'new'),
      first !== undefined && tag(`other reading ${figure(first)}`),
    ),
    el(
      'div',
      'pair',
      bigFigure(test, result.median),
      base
        ? el('span', 'quiet', delta(value / base, test), bar.peers ? ' vs cohort' : ' vs expected')
        : undefined,
    ),
    Boolean(base || limit || test.unit === '%') && track,
    el(
      'p',
      'lesson',
      limit
        ? `${figure((100 * value) / limit)}% of the ${name}, ${amount(limit, test.unit)}`
        : test.explanation,
    ),
  );
}

/** @param {Reading[]} readings @param {GpuSummary} gpu @param {Figures} ceilings */
export function headlineSection(readings, gpu, ceilings) {
  const headlines = readings.filter(
    ({ test, result }) => test.headline && result.median !== undefined,
  );
  const tiles = el(
    'div',
    'grid quarters',
    headlines.map((reading) => headlineTile(reading, gpu, ceilings)),
  );
  return headlines.length > 0 && section('Headline figures', barLegend(tiles), tiles);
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
  return [...groupBy(groups, ([name]) => chapterOf(name))].map(([chapter, members]) => {
    const cards = el(
      'div',
      'grid thirds',
      members.map(([name, alike]) => groupCards(groupNamed(name), alike)),
    );
    return section(chapter, barLegend(cards), cards);
  });
}
