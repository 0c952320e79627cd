// The store's runs, newest first.
import { RUNS_AT_ONCE, getRuns } from '../core/api.js';
import { el, joined } from '../core/dom.js';
import { VERDICTS } from '../core/fleet.js';
import { counted, duration, exact } from '../core/format.js';
import { address, setting } from '../core/route.js';
import { runLink, runProgress } from '../parts/banners.js';
import { ago, heading, remark, tag } from '../parts/layout.js';
import { table } from '../parts/table.js';
import { badge } from '../parts/verdict.js';

/** @param {Run} run */
function runState(run) {
  if (run.state === 'measuring') return ['measuring ', runProgress(run)];
  return run.state === 'complete'
    ? run.state
    : [el('strong', '', run.state), run.reason && `: ${run.reason}`];
}

/** @param {Run} run */
function gpuCounts({ summary }) {
  return joined(
    VERDICTS.map((one) => summary?.[one] && `${exact(summary[one])} ${one}`),
    ', ',
  );
}

/** @param {Run[]} runs @param {Run} run */
function compareLink(runs, run) {
  const earlier = runs
    .slice(runs.indexOf(run) + 1)
    .find(({ simulated }) => simulated === run.simulated);
  return (
    earlier &&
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
        run.simulated && tag('simulated', 'simulated'),
        run.sweep && tag('sweep'),
      ],
    },
    { title: 'verdict', cell: ({ verdict }) => (verdict ? badge(verdict) : '–') },
    { title: 'GPUs', kind: 'quiet', cell: gpuCounts },
    { title: 'state', kind: 'prose', cell: runState },
    { title: 'started', cell: ({ started_at: time }) => time && ago(time) },
    {
      title: 'took',
      kind: 'number',
      cell: ({ started_at: from, finished_at: to }) =>
        from && to && duration((Date.parse(to) - Date.parse(from)) / 1000),
    },
    { title: 'suite', cell: ({ suite }) => suite },
    {
      title: 'hosts',
      cell: ({ hosts, host_count: count }) =>
        hosts &&
        el(
          'span',
          { 'data-tip': hosts.slice(0, 400) },
          hosts.length > 28 ? counted(count, 'node') : hosts,
        ),
    },
    { title: 'job', cell: ({ job }) => job ?? '–' },
    { title: 'compare', cell: (run) => compareLink(runs, run) },
  ];
}

/** @returns {Promise<View>} */
export async function runsView() {
  const offset = Math.max(0, parseInt(setting('offset'), 10) || 0);
  const runs = await getRuns(offset ? String(offset) : '');
  const step = (/** @type {string} */ text, /** @type {number} */ to) =>
    el(
      'a',
      { class: 'button', href: address(['runs'], { offset: to > 0 ? String(to) : null }) },
      text,
    );
  return {
    title: 'Runs',
    content: [
      heading(undefined, 'Runs', [
        'Newest first. The fleet view joins the newest results of them all.',
      ]),
      runs.length === 0
        ? remark('There is no run here.')
        : el('div', 'card flush', table('Runs', runColumns(runs), runs)),
      el(
        'div',
        'pager',
        offset > 0 && step('Newer', offset - RUNS_AT_ONCE),
        runs.length === RUNS_AT_ONCE && step('Older', offset + RUNS_AT_ONCE),
      ),
    ],
  };
}
