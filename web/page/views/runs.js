// The store's runs, newest first.
import { RUNS_AT_ONCE, getJudgedRuns } from '../core/api.js';
import { el, joined } from '../core/dom.js';
import { VERDICTS } from '../core/fleet.js';
import { counted, duration, exact } from '../core/format.js';
import { address, setting } from '../core/route.js';
import { ago } from '../parts/ages.js';
import { runLink, runProgress } from '../parts/banners.js';
import { heading, remark, tag } from '../parts/layout.js';
import { pageButton, table } from '../parts/table.js';
import { badge } from '../parts/verdict.js';

/** @param {Run} run */
function runState(run) {
  if (run.state === 'measuring') return ['measuring ', runProgress(run)];
  return run.state === 'complete'
    ? run.state
    : [el('strong', '', run.state), run.reason && `: ${run.reason}`];
}

/** @param {Run} run */
function runVerdict({ verdict, state, as_stored: unjudged }) {
  // Its stored verdict may be another policy's.
  if (unjudged) return el('span', { class: 'quiet', 'data-provisional': true }, 'judging…');
  return verdict ? badge(verdict) : state === 'measuring' ? badge('pending') : '–';
}

/** @param {Run} run */
function runExtent({ id, suite, scope, burn_in: burnIn }) {
  const href = address(['burn-in'], { run: id });
  return [
    scope ?? suite,
    burnIn && [', ', el('a', { href }, `burn-in of ${counted(burnIn.passes_done, 'pass')}`)],
  ];
}

/** @param {Run} run */
function gpuCounts({ summary, as_stored: unjudged }) {
  if (unjudged) return undefined;
  return joined(
    VERDICTS.map((one) => summary?.[one] && `${exact(summary[one])} ${one}`),
    ', ',
  );
}

/** @param {Run[]} runs @param {Run} run */
function compareLink(runs, run) {
  const earlier = runs
    .slice(runs.indexOf(run) + 1)
    .find(({ simulated, hook }) => simulated === run.simulated && !hook);
  return (
    earlier &&
    !run.hook &&
    run.state !== 'damaged' &&
    el(
      'a',
      { href: address(['compare'], { before: earlier.id, after: run.id }) },
      'with the one before',
    )
  );
}

/** @param {Run[]} runs @returns {import('../parts/table.js').Column<Run>[]} */
function runColumns(runs) {
  return [
    {
      title: 'run',
      cell: (run) => [
        run.state === 'damaged' ? run.id : runLink(run),
        el(
          'small',
          'tags',
          run.simulated && tag('simulated', 'simulated'),
          run.sweep && tag('sweep'),
          run.hook && tag('epilog or health check'),
        ),
      ],
    },
    { title: 'verdict', cell: runVerdict },
    { title: 'GPUs', kind: 'quiet name', cell: gpuCounts },
    { title: 'state', kind: 'name', cell: runState },
    { title: 'started', cell: ({ started_at: time }) => time && ago(time) },
    {
      title: 'took',
      kind: 'number',
      cell: ({ started_at: from, finished_at: to }) =>
        from && to && duration((Date.parse(to) - Date.parse(from)) / 1000),
    },
    { title: 'tests', kind: 'name', cell: runExtent },
    {
      title: 'hosts',
      cell: ({ hosts, host_count: count }) =>
        hosts &&
        el(
          'span',
          { 'data-tip': hosts.slice(0, 400) },
          hosts.length > 20 ? counted(count, 'node') : hosts,
        ),
    },
    { title: 'job', cell: ({ job }) => job ?? '–' },
    { title: 'compare', kind: 'name', cell: (run) => compareLink(runs, run) },
  ];
}

/** @returns {Promise<View>} */
export async function runsView() {
  const offset = Math.max(0, parseInt(setting('offset'), 10) || 0);
  const runs = await getJudgedRuns(offset ? String(offset) : '');
  const from = (/** @type {number} */ at) =>
    address(['runs'], { offset: at > 0 ? String(at) : null });
  return {
    title: 'Runs',
    content: [
      heading(undefined, 'Runs', [
        'Newest first. The fleet view joins the newest results of them all.',
      ]),
      runs.length === 0
        ? remark('There is no run here.')
        : el(
            'div',
            'card flush wrapping',
            table('Runs', runColumns(runs), runs, ({ id }) => ({ 'data-key': id })),
          ),
      (offset > 0 || runs.length === RUNS_AT_ONCE) &&
        el(
          'div',
          'pager',
          pageButton('Newer', offset > 0 && from(offset - RUNS_AT_ONCE)),
          pageButton('Older', runs.length === RUNS_AT_ONCE && from(offset + RUNS_AT_ONCE)),
        ),
    ],
  };
}
