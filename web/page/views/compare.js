// Two runs side by side, as `fleetbw diff` compares them.
import { getDiff, getRuns, getTests } from '../core/api.js';
import { el } from '../core/dom.js';
import { amount, counted, exact, figure, utc } from '../core/format.js';
import { address, setting } from '../core/route.js';
import { runBanner, simulatedBanner } from '../parts/banners.js';
import { growingFindingList } from '../parts/findings.js';
import { delta } from '../parts/gpu-table.js';
import { heading, menu, panel, remark, section } from '../parts/layout.js';
import { mainTable } from '../parts/table.js';
import { badge } from '../parts/verdict.js';
import { bigFigure } from './cohorts.js';

/** @typedef {(name: string) => Test} TestNamed */

/** @param {string} [run] @returns {import('../parts/findings.js').Locate} */
function locateIn(run = '') {
  return (host, index) =>
    address(index === undefined ? ['node', host] : ['node', host, 'gpu', index], { run });
}

/** @param {Change} change @param {TestNamed} testNamed */
function changeMark({ test, change_percent: percent }, testNamed) {
  return delta(1 + percent / 100, testNamed(test));
}

/** @param {string} key @param {string} chosen @param {DiffSide} side @param {Run[]} runs */
function sidePanel(key, chosen, side, runs) {
  const ids = runs.filter(({ state }) => state !== 'damaged').map(({ id }) => id);
  const extent = side.scope ?? (side.suite ? `${side.suite} suite` : 'the fleet');
  return panel(
    key === 'before' ? 'Before' : 'After',
    menu(
      key,
      'Run',
      [...new Set([...ids, chosen])].map((id) => [id, id]),
      chosen,
    ),
    el(
      'p',
      '',
      badge(side.verdict),
      ' · ',
      el(
        'a',
        { href: address([], { run: side.run ?? '' }) },
        `${counted(side.gpus, 'GPU')} on ${counted(side.nodes, 'node')}`,
      ),
    ),
    el('p', 'lesson', `${extent}, last measured ${utc(side.newest_at)}`),
  );
}

/** @param {Diff} diff @param {TestNamed} testNamed */
function cohortChanges({ cohorts }, testNamed) {
  const tile = (/** @type {Diff['cohorts'][0]['tests'][0]} */ change) => {
    const test = testNamed(change.test);
    const subjects = counted(change.count, change.subject === 'gpu' ? 'GPU' : change.subject);
    return (
      test.headline &&
      el(
        'div',
        'card tile',
        el('header', '', el('h4', '', test.name, change.path && ` (${change.path})`)),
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
        el('div', 'grid quarters', tests.map(tile)),
      ]),
    )
  );
}

/** @param {Move} move */
function subjectOf({ host, index, pair }) {
  return index === undefined ? host : `${host} GPU ${pair ? pair.join(' to ') : index}`;
}

/** @param {Diff} diff @param {TestNamed} testNamed */
function moveTable({ moves, move_count: count, after }, testNamed) {
  const side = (/** @type {'before' | 'after'} */ title) => ({
    title,
    kind: 'number',
    cell: (/** @type {Move} */ move) => figure(move[title]),
  });
  const shown = moves.length < count ? `the worst ${exact(moves.length)} of ` : '';
  return section(
    'Figures that moved by 2% or more',
    el('span', 'quiet', shown, exact(count)),
    count === 0
      ? remark('None did.')
      : el(
          'div',
          'card flush',
          mainTable(
            'Moves',
            [
              {
                title: 'subject',
                order: subjectOf,
                cell: (move) =>
                  el('a', { href: locateIn(after.run)(move.host, move.index) }, subjectOf(move)),
              },
              {
                title: 'test',
                order: ({ test }) => test,
                cell: ({ test }) => `${test} (${testNamed(test).unit})`,
              },
              side('before'),
              side('after'),
              {
                title: 'change',
                kind: 'number',
                order: (move) => move.change_percent,
                cell: (move) => changeMark(move, testNamed),
              },
            ],
            moves,
            'change',
          ),
        ),
  );
}

/** @param {string} title @param {Finding[]} findings @param {DiffSide} side */
function findingChange(title, findings, { run }) {
  return (
    findings.length > 0 &&
    panel(
      title,
      el('span', 'quiet', exact(findings.length)),
      el(
        'div',
        { class: 'overflow', tabindex: 0, role: 'group', 'aria-label': title },
        growingFindingList(findings, locateIn(run)),
      ),
    )
  );
}

/** @param {Diff} diff */
function diffHeading({ findings, cards_swapped: swaps, before, after, ...diff }) {
  const counts = [
    counted(findings.new.length, 'new finding'),
    `${exact(findings.cleared.length)} cleared`,
    swaps.length > 0 && `${counted(swaps.length, 'card')} swapped`,
  ];
  return heading(undefined, counts.filter(Boolean).join(', '), [
    `${counted(diff.nodes_compared, 'node')} on both sides`,
    before.hosts_only_here && `only before: ${before.hosts_only_here}`,
    after.hosts_only_here && `only after: ${after.hosts_only_here}`,
    ...diff.drivers.map((driver) => `driver ${driver.before} → ${driver.after} on ${driver.hosts}`),
    ...swaps.map(
      ({ host, index, repaired }) =>
        `${host} GPU ${index} is a new card${repaired.length ? `, which repaired ${repaired.join(', ')}` : ''}`,
    ),
  ]);
}

/** @returns {Promise<View>} */
export async function compareView() {
  const runs = await getRuns();
  const [from, to] = [setting('before') || runs[1]?.id, setting('after') || runs[0]?.id];
  if (!from || !to)
    return {
      title: 'Compare',
      content: [heading(undefined, 'Compare', []), remark('It takes two runs to compare.')],
    };
  const [diff, tests] = await Promise.all([getDiff(from, to), getTests()]);
  const { before, after, findings } = diff;
  /** @type {TestNamed} */
  const testNamed = (wanted) => /** @type {Test} */ (tests.find(({ name }) => name === wanted));
  return {
    title: 'Compare',
    content: [
      diff.simulated && simulatedBanner([{ source: 'simulated' }]),
      runs.filter(({ id }) => id === before.run || id === after.run).map(runBanner),
      diffHeading(diff),
      el('div', 'split', sidePanel('before', from, before, runs), sidePanel('after', to, after, runs)),
      el(
        'div',
        'split',
        findingChange('New', findings.new, after),
        findingChange('Cleared', findings.cleared, before),
      ),
      el(
        'div',
        'split',
        findingChange('Still there', findings.still_there, after),
        findingChange('Not measured again', findings.not_measured_again, before),
      ),
      cohortChanges(diff, testNamed),
      moveTable(diff, testNamed),
    ],
  };
}
