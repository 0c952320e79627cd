// Two runs side by side, as `fleetbw diff` compares them.
import { getDiff, getRuns, getTests } from '../core/api.js';
import { el } from '../core/dom.js';
import { joinFindings } from '../core/fleet.js';
import { amount, counted, exact, figure, unitName, utc } from '../core/format.js';
import { address, addressWith, setting } from '../core/route.js';
import { runBanner, simulatedBanner } from '../parts/banners.js';
import { menu } from '../parts/controls.js';
import { bigFigure, delta } from '../parts/figures.js';
import { findingList } from '../parts/findings.js';
import { heading, overflowBox, panel, remark, section, testLink } from '../parts/layout.js';
import { mainTable } from '../parts/table.js';
import { badge } from '../parts/verdict.js';

/** @typedef {(name: string) => Test} TestNamed */

/** @param {Change} change @param {TestNamed} testNamed */
function changeMark({ test, change_percent: percent }, testNamed) {
  return delta(1 + percent / 100, testNamed(test));
}

/** The fleet at a time, which either side can be in place of a run. */
const TIMES = [
  ['now', 'the fleet now'],
  ['1d', 'the fleet a day ago'],
  ['7d', 'the fleet 7 days ago'],
  ['30d', 'the fleet 30 days ago'],
];

/**
 * @param {'before' | 'after'} key @param {Record<'before' | 'after', string>} sides
 * @param {Diff | undefined} diff @param {Run[]} runs
 */
function sidePanel(key, sides, diff, runs) {
  const [chosen, side] = [sides[key], diff?.[key]];
  const options = [
    ...runs.flatMap(({ id, state }) => (state === 'damaged' ? [] : [[id, id]])),
    ...TIMES.slice(key === 'after' ? 0 : 1),
  ];
  if (!options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
  const size = side && `${counted(side.gpus, 'GPU')} on ${counted(side.nodes, 'node')}`;
  const extent = side?.scope ?? (side?.suite ? `${side.suite} suite` : 'the fleet');
  return panel(
    key === 'before' ? 'Before' : 'After',
    menu(key, 'Side', options, chosen, sides),
    side && [
      el(
        'p',
        '',
        badge(side.verdict),
        ' · ',
        side.run ? el('a', { href: address([], { run: side.run }) }, size) : size,
      ),
      el('p', 'lesson', `${extent}, last measured ${utc(side.newest_at)}`),
    ],
  );
}

/** @param {Diff} diff @param {TestNamed} testNamed */
function cohortChanges(diff, testNamed) {
  const cohorts = diff.cohorts.filter(({ tests }) =>
    tests.some((one) => testNamed(one.test).headline),
  );
  const tile = (/** @type {Diff['cohorts'][0]['tests'][0]} */ change) => {
    const test = testNamed(change.test);
    const subjects = counted(change.count, change.subject === 'gpu' ? 'GPU' : change.subject);
    return (
      test.headline &&
      el(
        'div',
        'card tile',
        el('header', '', el('h4', '', testLink(test), change.path && ` (${change.path})`)),
        el('div', 'pair', bigFigure(test, change.after), changeMark(change, testNamed)),
        el('p', 'lesson', `from ${amount(change.before, test.unit)}, on ${subjects}`),
      )
    );
  };
  return (
    cohorts.length > 0 &&
    section(
      'Cohorts',
      el('span', 'quiet', 'Medians of what was measured on both sides'),
      cohorts.map(({ label, tests }) => [
        el('h3', 'cohort', label),
        el('div', 'grid small', tests.map(tile)),
      ]),
    )
  );
}

/** @param {Move} move */
function pathOf({ host, index, port }) {
  if (port) return ['node', host, 'port', port];
  return index === undefined ? ['node', host] : ['node', host, 'gpu', index];
}

/** @param {Move} move */
function subjectOf({ host, index, pair, port }) {
  if (port) return `${host} ${port}`;
  return index === undefined ? host : `${host} GPU ${pair ? pair.join(' to ') : index}`;
}

/** @param {Diff} diff @param {TestNamed} testNamed */
function moveTable({ moves, move_count: count, after, cohorts }, testNamed) {
  /** @type {import('../parts/table.js').Column<Move>[]} */
  const columns = [
    {
      title: 'subject',
      order: subjectOf,
      cell: (move) =>
        el('a', { href: address(pathOf(move), { run: after.run ?? null }) }, subjectOf(move)),
    },
    {
      title: 'test',
      order: ({ test }) => test,
      cell: ({ test }) => [testLink(testNamed(test)), ` (${unitName(testNamed(test).unit)})`],
    },
    { title: 'before', kind: 'number', cell: (move) => figure(move.before) },
    { title: 'after', kind: 'number', cell: (move) => figure(move.after) },
    {
      title: 'change',
      kind: 'number',
      order: (move) => move.change_percent,
      cell: (move) => changeMark(move, testNamed),
    },
  ];
  const keyOf = (/** @type {Move} */ move) => `${subjectOf(move)} ${move.test}`;
  const compared = cohorts.some(({ tests }) => tests.length > 0);
  const shown = moves.length < count ? `the worst ${exact(moves.length)} of ` : '';
  return section(
    'Figures that moved by 2% or more',
    el('span', 'quiet', shown, exact(count)),
    count === 0
      ? remark(compared ? 'None did.' : 'No figure was measured on both sides.')
      : el('div', 'card flush', mainTable('Moves', columns, moves, keyOf)),
  );
}

/** @param {string} title @param {Finding[]} findings @param {DiffSide} side */
function findingChange(title, findings, { run = '' }) {
  // A finding's own state is against its host's past, not against the side that was chosen here.
  const plain = findings.map((finding) => ({ ...finding, state: '' }));
  const listing = { run, key: title.split(' ')[0].toLowerCase(), cleared: title === 'Cleared' };
  return (
    findings.length > 0 &&
    panel(
      title,
      el('span', 'quiet', exact(findings.length)),
      overflowBox(title, findingList(plain, listing)),
    )
  );
}

/** @param {Diff} diff */
function swapsPanel({ cards_swapped: swaps, after }) {
  const cardLink = (/** @type {string} */ text, /** @type {string | undefined} */ uuid) =>
    uuid ? el('a', { href: address(['card', uuid]), 'data-tip': uuid }, text) : text;
  const item = (/** @type {typeof swaps[0]} */ { host, index, repaired, ...swap }) =>
    el(
      'li',
      'finding',
      el(
        'a',
        { href: address(['node', host, 'gpu', index], { run: after.run ?? null }) },
        `${host} GPU ${index}`,
      ),
      [
        ': ',
        cardLink('a new card', swap.after),
        ' took the place of ',
        cardLink('the old one', swap.before),
      ],
      repaired.length > 0 && `, which repaired ${repaired.join(', ')}`,
      '.',
    );
  return (
    swaps.length > 0 &&
    panel('Cards swapped', undefined, overflowBox('Cards swapped', el('ul', '', swaps.map(item))))
  );
}

/** The network's and the nodes'. @param {Diff} diff @param {Fate} fate */
function findingsWith({ findings, network_findings: network }, fate) {
  return joinFindings(findings[fate], network?.[fate]);
}

/** @param {Diff} diff */
function diffHeading(diff) {
  const { cards_swapped: swaps, before, after } = diff;
  const unmeasured = findingsWith(diff, 'not_measured_again').length;
  const counts = [
    counted(findingsWith(diff, 'new').length, 'new finding'),
    `${exact(findingsWith(diff, 'cleared').length)} cleared`,
    unmeasured > 0 && `${exact(unmeasured)} not measured again`,
    swaps.length > 0 && `${counted(swaps.length, 'card')} swapped`,
  ];
  return heading(undefined, counts.filter(Boolean).join(', '), [
    `${counted(diff.nodes_compared, 'node')} on both sides`,
    before.hosts_only_here && `only before: ${before.hosts_only_here}`,
    after.hosts_only_here && `only after: ${after.hosts_only_here}`,
    ...diff.drivers.map((driver) => `driver ${driver.before} → ${driver.after} on ${driver.hosts}`),
  ]);
}

/** @param {Diff} diff @param {Test[]} tests */
function differences(diff, tests) {
  const { before, after } = diff;
  /** @type {TestNamed} */
  const testNamed = (wanted) => /** @type {Test} */ (tests.find(({ name }) => name === wanted));
  return [
    el(
      'div',
      'split',
      findingChange('New', findingsWith(diff, 'new'), after),
      findingChange('Cleared', findingsWith(diff, 'cleared'), before),
      findingChange('Still there', findingsWith(diff, 'still_there'), after),
      findingChange('Not measured again', findingsWith(diff, 'not_measured_again'), before),
      swapsPanel(diff),
    ),
    cohortChanges(diff, testNamed),
    moveTable(diff, testNamed),
  ];
}

function hostsField() {
  const field = el('input', {
    id: 'compared-hosts',
    value: setting('host'),
    placeholder: 'all, or as in n[01-16]',
    onchange: ({ currentTarget }) =>
      location.assign(addressWith({ host: currentTarget.value.trim() })),
  });
  return el('div', 'filters', el('label', 'menu', el('span', '', 'Hosts'), field));
}

/** A side that the address leaves open is the server's to choose. @returns {Promise<View>} */
export async function compareView() {
  const [runs, tests] = await Promise.all([getRuns(), getTests()]);
  let refusal = '';
  const diff = await getDiff(setting('before'), setting('after'), setting('host')).catch(
    (error) => {
      if (![400, 404].includes(error.status)) throw error;
      refusal = error.message;
      return undefined;
    },
  );
  const sides = {
    before: setting('before') || (diff?.before.run ?? ''),
    after: setting('after') || (diff ? (diff.after.run ?? 'now') : ''),
  };
  return {
    title: 'Compare',
    content: [
      diff?.simulated && simulatedBanner([{ source: 'simulated' }]),
      runs.filter(({ id }) => id === sides.before || id === sides.after).map(runBanner),
      diff ? diffHeading(diff) : heading(undefined, 'There is no comparison', [refusal]),
      runs.length > 0 && [
        hostsField(),
        el(
          'div',
          'split',
          sidePanel('before', sides, diff, runs),
          sidePanel('after', sides, diff, runs),
        ),
      ],
      diff && differences(diff, tests),
    ],
  };
}
