// The top of the fleet view: the verdict in a sentence, the counts, and the filter.
import { el } from '../core/dom.js';
import { FILTER_KEYS } from '../core/filter.js';
import { VERDICTS } from '../core/fleet.js';
import { counted, exact } from '../core/format.js';
import { groupBy } from '../core/lists.js';
import { addressWith, setting } from '../core/route.js';
import { hostList } from '../parts/host-list.js';
import { ago, heading, menu } from '../parts/layout.js';
import { badge, icon } from '../parts/verdict.js';

/** @param {Fleet} fleet @param {Verdict[]} verdicts @param {string[]} verb Singular and plural. */
function whoseVerdict({ report: { summary }, rowsByHost }, verdicts, verb) {
  const gpus = verdicts.reduce((sum, verdict) => sum + summary[verdict], 0);
  const nodes = [...rowsByHost.values()].filter(([{ nodeVerdict }]) =>
    verdicts.includes(nodeVerdict),
  ).length;
  const parts = [
    gpus && `${exact(gpus)} of ${counted(summary.gpus, 'GPU')}`,
    nodes && counted(nodes, 'node'),
  ];
  return `${parts.filter(Boolean).join(' and ') || 'The fleet'} ${verb[gpus + nodes > 1 ? 1 : 0]}`;
}

/** @param {Fleet} fleet */
export function verdictSentence(fleet) {
  const { verdict, summary } = fleet.report;
  if (summary.nodes === 0) return 'Nothing has been measured yet';
  if (verdict === 'ok')
    return summary.gpus === 1
      ? 'The GPU is healthy'
      : `All ${exact(summary.gpus)} GPUs are healthy`;
  if (verdict === 'unknown')
    return whoseVerdict(fleet, ['unknown'], ['has no verdict', 'have no verdict']);
  return whoseVerdict(fleet, ['critical', 'warning'], ['needs attention', 'need attention']);
}

/** @param {FleetReport} report */
function countTiles({ summary }) {
  return el(
    'div',
    'counts',
    VERDICTS.map((verdict) => {
      const chosen = setting('verdict') === verdict;
      const nodes = summary.nodes_by_verdict[verdict];
      return el(
        'a',
        {
          id: `count-${verdict}`,
          class: summary[verdict] || nodes ? verdict : 'nil',
          'aria-current': chosen && 'true',
          href: addressWith({ verdict: chosen ? null : verdict }),
        },
        badge(verdict),
        el(
          'span',
          'big',
          exact(summary[verdict]),
          el('small', '', summary[verdict] === 1 ? 'GPU' : 'GPUs'),
        ),
        el('span', 'quiet', counted(nodes, 'node')),
      );
    }),
  );
}

/** @param {FleetReport} report */
function dataAge({ oldest_at: oldest, newest_at: newest }) {
  if (!oldest || !newest) return undefined;
  const apart = Date.parse(newest) - Date.parse(oldest) > 3600e3;
  return ['measured ', ago(newest), apart && [', the oldest ', ago(oldest)]];
}

/** @param {Fleet} fleet */
export function overview(fleet) {
  const { verdict, summary, run, findings } = fleet.report;
  const waived = findings.filter(({ waiver }) => waiver).length;
  return heading(
    icon(verdict, true),
    verdictSentence(fleet),
    [
      run?.partition_host_count
        ? `${exact(summary.nodes)} of the ${counted(run.partition_host_count, 'node')} of ` +
          `${run.partition}`
        : counted(summary.nodes, 'node'),
      dataAge(fleet.report),
      waived > 0 && counted(waived, 'waived finding'),
      run && `${run.suite} run ${run.id}`,
      run?.job && `job ${run.job}`,
    ],
    countTiles(fleet.report),
  );
}

function searchField() {
  const field = el('input', {
    id: 'search',
    type: 'search',
    value: setting('q'),
    autocomplete: 'off',
    'aria-label': 'Search',
    placeholder: 'Search hosts, n[01-16], UUID, model  ( / )',
    oninput: () => location.replace(addressWith({ q: field.value })),
  });
  return field;
}

/** @param {Fleet} fleet @param {Row[]} rows Those that pass the filter. */
export function filterBar({ report, rows: all }, rows) {
  const filtered = FILTER_KEYS.some(setting);
  const flagged = rows.filter(({ node }) => node.verdict !== 'ok');
  const listed = filtered || flagged.length === 0 ? rows : flagged;
  const codes = groupBy(report.findings, ({ code }) => code);
  if (setting('code') && !codes.has(setting('code'))) codes.set(setting('code'), []);
  return el(
    'div',
    { class: 'filters', role: 'search' },
    searchField(),
    menu('verdict', 'Verdict', [
      ['', 'any'],
      ['flagged', 'not ok'],
      ...VERDICTS.map((one) => [one, one]),
    ]),
    codes.size > 0 &&
      menu('code', 'Finding', [
        ['', 'any'],
        ...[...codes].map(([code, { length }]) => [code, `${code} (${exact(length)})`]),
      ]),
    report.cohorts.length > 1 &&
      menu('cohort', 'Cohort', [
        ['', 'any'],
        ...report.cohorts.map(({ id, label }) => [String(id), label]),
      ]),
    filtered &&
      el(
        'a',
        {
          id: 'clear',
          href: addressWith(Object.fromEntries(FILTER_KEYS.map((key) => [key, null]))),
        },
        'Clear',
      ),
    hostList(
      listed.length === all.length && listed !== flagged
        ? 'All hosts'
        : `${filtered ? 'Matching' : 'Flagged'} hosts`,
      listed.map(({ node }) => node.host),
    ),
  );
}
