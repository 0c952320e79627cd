// Narrows a fleet by the address's q, verdict, code and cohort.
import { verdictOf } from './fleet.js';
import { hostMatcher } from './hosts.js';

export const FILTER_KEYS = ['q', 'verdict', 'code', 'cohort'];

/**
 * A host's whole name or a host list means those hosts; other text may stand anywhere.
 * @param {Fleet} fleet @param {string} term @returns {(row: Row) => boolean}
 */
function termMatcher(fleet, term) {
  if (fleet.rowsByHost.has(term)) return ({ node }) => node.host === term;
  if (/\[[\d,-]+\]/.test(term)) {
    const listed = hostMatcher(term);
    return ({ node }) => listed(node.host);
  }
  const part = term.toLowerCase();
  return ({ node, gpu, findings }) =>
    [
      node.host,
      node.platform,
      node.driver_version,
      gpu?.model,
      gpu?.uuid,
      gpu?.pci_bus_id,
      ...findings.map(({ code }) => code),
    ].some((text) => text?.toLowerCase().includes(part));
}

/**
 * Every word must match; commas separate alternatives.
 * @param {Fleet} fleet @param {string} text
 */
function searchMatcher(fleet, text) {
  const words = text
    .replace(/\s*,\s*/g, ',')
    .split(/\s+/)
    .flatMap((word) => {
      const terms = word.match(/(?:\[[\d,-]+\]|[^,])+/g);
      return terms ? [terms.map((term) => termMatcher(fleet, term))] : [];
    });
  return (/** @type {Row} */ row) => words.every((terms) => terms.some((matches) => matches(row)));
}

/** @param {Fleet} fleet @param {URLSearchParams} query */
export function narrow(fleet, query) {
  const [text, verdict, code, cohort] = FILTER_KEYS.map((key) => query.get(key) ?? '');
  if (!(text || verdict || code || cohort))
    return { rows: fleet.rows, findings: fleet.report.findings };

  const found = searchMatcher(fleet, text);
  const wanted = (/** @type {Verdict} */ given) =>
    !verdict || given === verdict || (verdict === 'flagged' && given !== 'ok');
  const rows = fleet.rows.filter(
    (row) =>
      (wanted(row.verdict) || (row.nodeVerdict !== 'ok' && wanted(row.nodeVerdict))) &&
      (!code || row.findings.some((finding) => finding.code === code)) &&
      (!cohort || String(row.gpu?.cohort) === cohort) &&
      found(row),
  );
  const concerned = new Set(rows.flatMap((row) => row.findings));
  const findings = fleet.report.findings.filter(
    (finding) =>
      concerned.has(finding) && wanted(verdictOf(finding)) && (!code || finding.code === code),
  );
  return { rows, findings };
}
