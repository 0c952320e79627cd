// Plain words about data that is simulated, incomplete, stale or still arriving.
import { embedded, isServed } from '../core/api.js';
import { el, joined } from '../core/dom.js';
import { isMeasuring } from '../core/fleet.js';
import { age, counted, duration, exact, secondsSince } from '../core/format.js';
import { groupBy } from '../core/lists.js';
import { address } from '../core/route.js';

/** @param {string} title Also its class. @param {...Child} children */
export function banner(title, ...children) {
  return el(
    'p',
    { class: `banner ${title.toLowerCase()}`, 'data-key': title },
    el('strong', '', title),
    el('span', '', children),
  );
}

/** @param {Run} run */
export function runProgress({ hosts_done: done, host_count: count, percent_done: percent, phase }) {
  const value =
    phase === 'network' ? undefined : Math.floor(percent ?? (100 * done) / (count || 1));
  const nodes =
    phase !== 'network' && phase !== 'retest' && `${exact(done)} of ${counted(count, 'node')} done`;
  return el(
    'span',
    'progress',
    el('progress', { value, max: 100, 'aria-label': 'Progress' }),
    el('span', '', joined([value !== undefined && `${value}%`, nodes])),
  );
}

/** @param {Run} run */
export function runLink({ id }) {
  return isServed ? el('a', { href: address([], { run: id }) }, id) : id;
}

/** @type {Record<string, string | undefined>} */
const RUN_PHASES = { retest: 'reading suspects again', network: 'measuring the network' };

/** @param {BurnIn} burnIn */
export function passUnderWay({ pass, passes_planned: planned, ends_at: end }) {
  const left = end ? -secondsSince(end) : 0;
  const of = planned ? ` of ${exact(planned)}` : '';
  return `pass ${exact(pass)}${of}${left > 0 ? `, with about ${duration(left)} left` : ''}`;
}

/** @param {Run} run */
export function runBanner(run) {
  if (isMeasuring(run))
    return banner(
      'Measuring',
      'Run ',
      runLink(run),
      ` is ${RUN_PHASES[run.phase ?? ''] ?? 'under way'}`,
      run.burn_in && `, in ${passUnderWay(run.burn_in)}`,
      '. Verdicts may still change. ',
      runProgress(run),
    );
  return (
    run.state === 'incomplete' &&
    banner(
      'Incomplete',
      'Run ',
      runLink(run),
      ' was cut short',
      run.reason ? `: ${run.reason}` : '.',
    )
  );
}

/** For pending nodes whose run is not listed as measuring. A saved report has no such list. */
function pendingBanner() {
  if (!isServed) return banner('Measuring', 'A run was under way when this report was saved.');
  return banner(
    'Measuring',
    'A run has ended, and its last results are being judged. ',
    el('span', 'progress', el('progress', { 'aria-label': 'Progress' })),
  );
}

/** @param {{ source: string }[]} nodes */
export function simulatedBanner(nodes) {
  const count = nodes.filter(({ source }) => source === 'simulated').length;
  const whose =
    count === nodes.length
      ? 'These figures'
      : `The figures of ${exact(count)} of ${counted(nodes.length, 'node')}`;
  return count > 0 && banner('Simulated', `${whose} come from the simulator, not from real GPUs.`);
}

/**
 * A saved report goes on ageing after it was judged, so the policy's limit is applied here too.
 * @param {NodeSummary[]} nodes @param {FleetReport} report
 */
function staleBanner(nodes, { findings, policy }) {
  const limit = policy?.max_age_s ?? Infinity;
  const judged = groupBy(
    findings.filter(({ code }) => code === 'stale'),
    ({ host }) => host,
  );
  const staleDates = (/** @type {NodeSummary} */ { host, measured_at: time }) =>
    judged
      .get(host)
      ?.flatMap(({ waiver, evidence }) => (waiver ? [] : `${evidence?.measured_at}`)) ??
    (time && secondsSince(time) > limit ? [time] : []);
  const stale = nodes.map(staleDates).filter(({ length }) => length > 0);
  const [oldest] = stale.flat().sort();
  return (
    stale.length > 0 &&
    banner(
      'Stale',
      `The data of ${counted(stale.length, 'node')} is old; `,
      `the oldest was measured ${age(oldest)}`,
      '. Measure again before you act on it.',
    )
  );
}

/** @param {NodeSummary[]} nodes */
function unreachedBanner(nodes) {
  const count = nodes.filter(({ status }) => status === 'unreached').length;
  return (
    count > 0 && banner('Incomplete', `No measurement has arrived from ${counted(count, 'node')}.`)
  );
}

/** @param {string | undefined} scope */
export function scopeBanner(scope) {
  return (
    scope &&
    banner('Limited', `This is no full measurement: ${scope}. It says nothing of the rest.`)
  );
}

/** @param {Fleet} fleet @param {NodeSummary[]} nodes Those in view. */
export function reportBanners({ report, runs, measuring }, nodes = report.nodes) {
  // The list's progress is more current, but only the report knows whether it is the last.
  const listed = runs.find((run) => run.id === report.run?.id && isMeasuring(run));
  const current = report.run
    ? [isMeasuring(report.run) && listed ? listed : report.run]
    : runs.filter((run, i) => i === 0 || isMeasuring(run));
  const aboutRuns = current.slice(0, 3).map(runBanner).filter(Boolean);
  if (measuring && !current.some(isMeasuring)) aboutRuns.push(pendingBanner());
  return [
    simulatedBanner(nodes),
    aboutRuns.length ? aboutRuns : unreachedBanner(nodes),
    scopeBanner(report.scope),
    staleBanner(nodes, report),
  ];
}

/** Says so if this is report.html and lacks some nodes' detail. @param {FleetReport} report */
export function abridgedNote(report) {
  const count = embedded.details?.length ?? Infinity;
  return (
    count < report.nodes.length &&
    `This file holds full detail for ${counted(count, 'node')} of ` +
      `${exact(report.nodes.length)}, flagged ones first, and headline figures for all. ` +
      '“fleetbw serve” shows everything.'
  );
}
