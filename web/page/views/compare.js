// Two runs side by side.
import { getRuns } from '../core/api.js';
import { compareFleets } from '../core/comparison.js';
import { el } from '../core/dom.js';
import { getFleet, rowName } from '../core/fleet.js';
import { amount, counted, exact, figure, utc } from '../core/format.js';
import { groupBy } from '../core/lists.js';
import { address, setting } from '../core/route.js';
import { runBanner, simulatedBanner } from '../parts/banners.js';
import { growingFindingList } from '../parts/findings.js';
import { delta } from '../parts/gpu-table.js';
import { heading, menu, panel, remark, section } from '../parts/layout.js';
import { mainTable } from '../parts/table.js';
import { badge } from '../parts/verdict.js';
import { bigFigure } from './cohorts.js';
import { verdictSentence } from './overview.js';

/** @typedef {ReturnType<typeof compareFleets>} Comparison */

/** Smaller moves of one GPU are not listed. */
const MOVE_SHARE = 0.02;

/** @param {string} run @returns {import('../parts/findings.js').Locate} */
function locateIn(run) {
  return (host, index) =>
    address(index === undefined ? ['node', host] : ['node', host, 'gpu', index], { run });
}

/** @param {string} key @param {string} id @param {Fleet} fleet @param {Run[]} runs */
function sidePanel(key, id, fleet, runs) {
  const ids = [
    ...new Set([...runs.filter(({ state }) => state !== 'damaged').map((run) => run.id), id]),
  ];
  const { verdict, run } = fleet.report;
  return panel(
    key === 'before' ? 'Before' : 'After',
    menu(
      key,
      'Run',
      ids.map((one) => [one, one]),
      id,
    ),
    el(
      'p',
      '',
      badge(verdict),
      ' · ',
      el('a', { href: address([], { run: id }) }, verdictSentence(fleet)),
    ),
    el('p', 'lesson', `${run?.suite} suite, started ${utc(run?.started_at)}`),
  );
}

/** @param {Comparison} comparison */
function driverChanges({ matches }) {
  const changed = matches.filter(
    ({ before, after }) => before.node.driver_version !== after.node.driver_version,
  );
  const kinds = groupBy(
    changed,
    ({ before, after }) =>
      `driver ${before.node.driver_version ?? 'unknown'} → ${after.node.driver_version ?? 'unknown'}`,
  );
  return [...kinds].map(([kind, { length }]) => `${kind} on ${counted(length, 'GPU')}`);
}

/** @param {Comparison} comparison */
function cohortChanges({ cohorts }) {
  return (
    cohorts.length > 0 &&
    section(
      'Cohorts',
      el('span', 'quiet', 'Medians of the GPUs in both runs'),
      cohorts.map(({ label, tests }) => [
        el('h3', 'cohort', label),
        el(
          'div',
          'grid quarters',
          tests.map(({ test, count, ratio, from, to }) =>
            el(
              'div',
              'card tile',
              el('header', '', el('h4', '', test.name)),
              el('div', 'pair', bigFigure(test, to), delta(ratio, test)),
              el('p', 'lesson', `from ${amount(from, test.unit)}, on ${counted(count, 'GPU')}`),
            ),
          ),
        ),
      ]),
    )
  );
}

/** @param {Comparison} comparison @param {string} run */
function moveTable({ moves }, run) {
  const large = moves.filter(({ ratio }) => Math.abs(ratio - 1) >= MOVE_SHARE);
  const side = (/** @type {'before' | 'after'} */ title) => ({
    title,
    kind: 'number',
    cell: (/** @type {typeof moves[0]} */ move) => figure(move[title].gpu?.figures[move.test.name]),
  });
  return section(
    `Figures that moved by ${100 * MOVE_SHARE}% or more`,
    el('span', 'quiet', exact(large.length)),
    large.length === 0
      ? remark('None did.')
      : el(
          'div',
          'card flush',
          mainTable(
            'Moves',
            [
              {
                title: 'GPU',
                order: ({ after }) => rowName(after),
                cell: ({ after }) =>
                  el(
                    'a',
                    { href: locateIn(run)(after.node.host, after.gpu?.index) },
                    rowName(after),
                  ),
              },
              {
                title: 'test',
                order: ({ test }) => test.name,
                cell: ({ test }) => `${test.name} (${test.unit})`,
              },
              side('before'),
              side('after'),
              {
                title: 'change',
                kind: 'number',
                order: ({ ratio }) => ratio,
                cell: ({ ratio, test }) => delta(ratio, test),
              },
            ],
            large,
            'change',
          ),
        ),
  );
}

/** @param {string} title @param {Finding[]} findings @param {string} run */
function findingChange(title, findings, run) {
  // A finding's own standing is against its host's past, not against the run that was chosen here.
  const plain = findings.map((finding) => ({ ...finding, state: '' }));
  return (
    findings.length > 0 &&
    panel(
      title,
      el('span', 'quiet', exact(findings.length)),
      el(
        'div',
        { class: 'overflow', tabindex: 0, role: 'group', 'aria-label': title },
        growingFindingList(plain, locateIn(run)),
      ),
    )
  );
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
  const [before, after] = await Promise.all([getFleet(from), getFleet(to)]);
  const comparison = compareFleets(before, after);
  const { matches, appeared, gone, stayed, unchecked } = comparison;
  const alone = (/** @type {Fleet} */ { report }, /** @type {string} */ when) =>
    report.summary.gpus > matches.length &&
    `${exact(report.summary.gpus - matches.length)} only ${when}`;
  return {
    title: 'Compare',
    content: [
      simulatedBanner([after, before].find(({ report }) => report.simulated)?.report.nodes ?? []),
      [before, after].map(({ report }) => report.run && runBanner(report.run)),
      heading(undefined, `${counted(appeared.length, 'new finding')}, ${exact(gone.length)} gone`, [
        `${counted(matches.length, 'GPU')} in both runs`,
        alone(before, 'before'),
        alone(after, 'after'),
        ...driverChanges(comparison),
      ]),
      el(
        'div',
        'split',
        sidePanel('before', from, before, runs),
        sidePanel('after', to, after, runs),
      ),
      el('div', 'split', findingChange('New', appeared, to), findingChange('Gone', gone, from)),
      el(
        'div',
        'split',
        findingChange('Still there', stayed, to),
        findingChange('Not fully measured again', unchecked, from),
      ),
      cohortChanges(comparison),
      moveTable(comparison, to),
    ],
  };
}
