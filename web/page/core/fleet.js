// A report arranged as rows, one a GPU.
import { getReport, getRuns, getTests } from './api.js';
import { groupBy } from './lists.js';

/** Worst first. @type {Verdict[]} */
export const VERDICTS = ['critical', 'warning', 'unknown', 'ok'];

/** The same with what a run has yet to measure. @type {Standing[]} */
export const STANDINGS = ['critical', 'warning', 'unknown', 'pending', 'ok'];

/** Notes and waived findings change no verdict. @param {Finding} finding @returns {Verdict} */
export function verdictOf(finding) {
  return finding.waiver || finding.severity === 'note' ? 'ok' : finding.severity;
}

/** @template {Standing} S @param {S[]} standings @returns {S | 'ok'} */
export function worstOf(standings) {
  return /** @type {S} */ (STANDINGS.find((one) => standings.some((is) => is === one))) ?? 'ok';
}

/** @param {Standing} standing */
export function isFlagged(standing) {
  return standing !== 'ok' && standing !== 'pending';
}

/**
 * A fault stands at once; anything else waits for the node.
 * @param {Verdict} verdict @returns {Standing}
 */
export function standingOf(verdict, pending = false) {
  return pending && (verdict === 'ok' || verdict === 'unknown') ? 'pending' : verdict;
}

/** @param {Run} run */
export function isMeasuring({ state }) {
  return state === 'measuring';
}

/** @param {NodeSummary} node */
function isPending({ pending }) {
  return pending === 'node';
}

/** @param {NodeSummary} node @param {Finding[]} findings @returns {Row[]} */
function rowsOfNode(node, findings) {
  const pending = isPending(node);
  const nodeVerdict = worstOf(findings.filter(({ gpus }) => !gpus?.length).map(verdictOf));
  const hostStanding = standingOf(node.verdict, pending);
  const shared = { node, nodeVerdict, hostStanding };
  if (node.gpus.length === 0) return [{ ...shared, verdict: hostStanding, findings }];
  return node.gpus.map((gpu) => ({
    ...shared,
    gpu,
    verdict: standingOf(gpu.verdict, pending),
    findings: findings.filter(({ gpus }) => !gpus?.length || gpus.includes(gpu.index)),
  }));
}

/**
 * The nodes' findings with the network's, each of which names its position among them.
 * @param {Finding[]} ofNodes @param {Finding[]} ofNetwork
 */
export function joinFindings(ofNodes, ofNetwork = []) {
  const all = [...ofNodes];
  for (const finding of ofNetwork) all.splice(finding.position ?? all.length, 0, finding);
  return all;
}

/** @param {FleetReport} report @param {Test[]} tests */
function arrange(report, tests) {
  const pending = new Set(report.nodes.filter(isPending).map(({ host }) => host));
  const findings = joinFindings(report.findings, report.network?.findings).filter(
    ({ host = '', severity }) => !(pending.has(host) && severity === 'unknown'),
  );
  const byHost = groupBy(findings, ({ host }) => host);
  const rows = report.nodes.flatMap((node) => rowsOfNode(node, byHost.get(node.host) ?? []));
  const headlines = tests.filter(
    ({ name, headline }) => headline && rows.some(({ gpu }) => gpu?.figures[name] !== undefined),
  );
  const rowsByHost = groupBy(rows, ({ node }) => node.host);
  const newest = !report.run && report.newest_at;
  const recentFrom = newest ? new Date(Date.parse(newest) - TOGETHER_MS).toISOString() : '';
  return { report, tests, headlines, findings, rows, rowsByHost, recentFrom };
}

/** @type {WeakMap<FleetReport, ReturnType<typeof arrange>>} */
const arranged = new WeakMap();

/** @param {string} run Empty for the fleet. @returns {Promise<Fleet>} */
export async function getFleet(run) {
  const [report, tests, runs] = await Promise.all([getReport(run), getTests(), getRuns()]);
  const fleet = arranged.get(report) ?? arrange(report, tests);
  arranged.set(report, fleet);
  // The list knows of a run's start before the report does, and only the report knows its end.
  const measuring =
    (report.run ? [report.run] : runs.filter(({ sweep }) => !sweep)).some(isMeasuring) ||
    report.nodes.some(({ pending }) => pending);
  return { ...fleet, runs, measuring };
}

/**
 * What the judge expects of a GPU, a pair or a port. A figure that it merely assumes is left out,
 * or a healthy card without peers would show a loss.
 * @param {Expectation | undefined} subject @param {Test} test
 */
export function usualFigure(subject, { name }) {
  return subject?.assumed?.includes(name) ? undefined : subject?.expected?.[name];
}

/** @param {GpuSummary | Port | undefined} subject @param {Test} test */
export function relativeFigure(subject, test) {
  const [value, usual] = [subject?.figures[test.name], usualFigure(subject, test)];
  return value !== undefined && usual ? value / usual : undefined;
}

/** Nodes that were measured within this time of each other count as measured together. */
export const TOGETHER_MS = 3600e3;

/**
 * When a figure was measured, if that was before its node's last run or well before the fleet's.
 * @param {Fleet} fleet @param {string | undefined} measuredAt Of its node.
 * @param {string} [own] The figure's own date, where it has one.
 */
export function earlierDate({ recentFrom }, measuredAt, own) {
  return own ?? (measuredAt && measuredAt < recentFrom ? measuredAt : undefined);
}

/**
 * When the newest of a subject's figures was measured, if its node's last run gave none of them.
 * @param {Figured | undefined} subject
 */
export function lastFiguresDate(subject) {
  const dates = Object.keys(subject?.figures ?? {}).map(
    (name) => subject?.figures_measured_at?.[name],
  );
  return dates.includes(undefined) ? undefined : dates.sort().at(-1);
}

/** @param {Row} row */
export function rowName({ node, gpu }) {
  return gpu ? `${node.host} GPU ${gpu.index}` : node.host;
}
