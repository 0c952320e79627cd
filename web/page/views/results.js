// All that was measured on a GPU or a node.
import { barLegend, barTrack } from '../charts/bars.js';
import { el } from '../core/dom.js';
import { amount, figure } from '../core/format.js';
import { extent, groupBy, known } from '../core/lists.js';
import { earlierTag } from '../parts/ages.js';
import { bigFigure, delta } from '../parts/figures.js';
import { section, tag, testLink } from '../parts/layout.js';
import { groupCards } from './group-cards.js';
import { CHAPTERS, chapterOf, groupNamed } from './groups.js';

/**
 * A predicted efficiency becomes a rate by way of the peak test that counts the same bytes.
 * @param {Test[]} tests @param {Results} results
 * @param {(test: Test) => number | undefined} peersOf
 * @returns {Reading[]}
 */
export function readingsOf(tests, results, peersOf) {
  return tests.flatMap((test) => {
    const result = results[test.name];
    if (!result) return [];
    const peak =
      results[
        tests.find(({ group, bytes }) => group === 'memory' && bytes === test.bytes)?.name ?? ''
      ];
    const percent = result.predicted_percent;
    return [
      {
        test,
        result,
        peers: peersOf(test),
        predicted:
          percent !== undefined && peak?.median ? (peak.median * percent) / 100 : undefined,
      },
    ];
  });
}

/** One figure is no peer of itself. @param {Cohort | Rail | undefined} alike */
export function medianAmong(alike) {
  return (/** @type {Test} */ { name }) => {
    const spread = alike?.figures[name];
    return spread && spread.count > 1 ? spread.median : undefined;
  };
}

/** What the hardware allows, and its name. @param {Test} test @param {Figures} ceilings */
function ceilingOf(test, ceilings) {
  if (test.group === 'memory') return { limit: ceilings.memory, name: 'pin rate' };
  return {
    limit: test.group === 'host' ? ceilings.host_link : undefined,
    name: 'link as negotiated',
  };
}

/** @param {Reading} reading @param {number | undefined} usual @param {Figures} ceilings */
function headlineTile({ test, result, peers }, usual, ceilings) {
  const { median: value = 0, first } = result;
  const { limit, name } = ceilingOf(test, ceilings);
  // Two marks in one place would only hide each other.
  const expected = peers && usual && Math.abs(usual / peers - 1) < 0.02 ? undefined : usual;
  const [, most] = extent(known([value, peers, expected]));
  const full = Math.max(most, limit ?? (test.unit === '%' ? 100 : most * 1.1));
  const track = barTrack({ label: test.name, value, peers, expected }, full, test.unit);
  if (limit)
    track.append(el('span', { class: 'mark ceiling', '--at': `${(100 * limit) / full}%` }));
  return el(
    'div',
    { class: `card tile ${result.measured_at ? 'earlier' : ''}`, 'data-key': test.name },
    el(
      'header',
      '',
      el('h3', '', testLink(test)),
      tag(result.mismatches ? 'wrong data' : undefined, 'alarm'),
      first !== undefined && tag(`other reading ${figure(first)}`),
      earlierTag([result.measured_at]),
    ),
    el(
      'div',
      'pair',
      bigFigure(test, result.median),
      usual
        ? el('span', 'quiet', delta(value / usual, test), expected ? ' vs expected' : ' vs peers')
        : undefined,
    ),
    Boolean(usual || peers || limit || test.unit === '%') && track,
    el(
      'p',
      'lesson',
      limit
        ? `${figure((100 * value) / limit)}% of the ${name}, ${amount(limit, test.unit)}`
        : test.explanation,
    ),
  );
}

/**
 * @param {Reading[]} readings @param {(test: Test) => number | undefined} usualOf
 * @param {Figures} ceilings
 */
export function headlineSection(readings, usualOf, ceilings = {}) {
  const measured = readings.filter(({ result }) => result.median !== undefined);
  const tiles = el(
    'div',
    'grid small',
    measured.map((reading) => headlineTile(reading, usualOf(reading.test), ceilings)),
  );
  return measured.length > 0 && section('Headline figures', barLegend(tiles), tiles);
}

/**
 * Headline figures in the shape of full results.
 * @param {Figured} owner @returns {Results}
 */
export function bareResults({ figures, figures_measured_at: dates }) {
  return Object.fromEntries(
    Object.entries(figures).map(([name, median]) => [name, { median, measured_at: dates?.[name] }]),
  );
}

/**
 * A group of nothing but a GPU's headline figures has been shown already.
 * @param {Reading[]} readings
 */
export function chapterSections(readings) {
  const place = (/** @type {string} */ name) => {
    const at = Object.values(CHAPTERS).flatMap(Object.keys).indexOf(name);
    return at < 0 ? Infinity : at;
  };
  const groups = [...groupBy(readings, ({ test }) => groupNamed(test.group).within ?? test.group)]
    .filter(([, members]) => members.some(({ test }) => !test.headline || test.subject === 'node'))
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
