// A report arranged as rows, one a GPU.
import { getReport, getTests } from './api.js';
import { groupBy } from './lists.js';

/** Worst first. @type {Verdict[]} */
export const VERDICTS = ['critical', 'warning', 'unknown', 'ok'];

/** Notes and waived findings change no verdict. @param {Finding} finding @returns {Verdict} */
export function verdictOf(finding) {
  return finding.waiver || finding.severity === 'note' ? 'ok' : finding.severity;
}

/** @param {Verdict[]} verdicts */
export function worstOf(verdicts) {
  return VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? 'ok';
}

/** @param {NodeSummary} node @param {Finding[]} findings @returns {Row[]} */
function rowsOfNode(node, findings) {
  const nodeVerdict = worstOf(findings.filter(({ gpus }) => gpus.length === 0).map(verdictOf));
  if (node.gpus.length === 0) return [{ node, verdict: node.verdict, nodeVerdict, findings }];
  return node.gpus.map((gpu) => ({
    node,
    gpu,
    verdict: gpu.verdict,
    nodeVerdict,
    findings: findings.filter(({ gpus }) => gpus.length === 0 || gpus.includes(gpu.index)),
  }));
}

/** @type {WeakMap<FleetReport, Fleet>} */
const arranged = new WeakMap();

/** @param {FleetReport} report @param {Test[]} tests @returns {Fleet} */
function arrange(report, tests) {
  const findings = groupBy(report.findings, ({ host }) => host);
  const rows = report.nodes.flatMap((node) => rowsOfNode(node, findings.get(node.host) ?? []));
  const headlines = tests.filter(
    ({ name, headline }) => headline && rows.some(({ gpu }) => gpu?.figures[name] !== undefined),
  );
  return { report, tests, headlines, rows, rowsByHost: groupBy(rows, ({ node }) => node.host) };
}

/** @param {string} run Empty for the fleet. */
export async function getFleet(run) {
  const [report, tests] = await Promise.all([getReport(run), getTests()]);
  const fleet = arranged.get(report) ?? arrange(report, tests);
  arranged.set(report, fleet);
  return fleet;
}

/**
 * A GPU's figure over its cohort's median; where it has too few peers, over what the judge
 * expected.
 * @param {Fleet} fleet @param {GpuSummary | undefined} gpu @param {Test} test
 */
export function relativeFigure(fleet, gpu, test) {
  const spread = fleet.report.cohorts[gpu?.cohort ?? -1]?.figures[test.name];
  const value = gpu?.figures[test.name];
  const base = spread && spread.count >= 3 ? spread.median : gpu?.expected[test.name];
  return value !== undefined && base ? value / base : undefined;
}

/** @param {Row} row */
export function rowName({ node, gpu }) {
  return gpu ? `${node.host} GPU ${gpu.index}` : node.host;
}
