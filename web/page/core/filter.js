// Narrows a fleet by the address's q, verdict, code and cohort.
import { getCards, unlessAbsent } from './api.js';
import { isFlagged, verdictOf } from './fleet.js';
import { hostMatcher, listEntries } from './hosts.js';

export const FILTER_KEYS = ['q', 'verdict', 'code', 'cohort'];

/**
 * The words of a search, each as its alternatives. "n2 GPU 3" becomes "n2:3", and "GPU 3" ":3".
 * @param {string} text
 */
export function searchWords(text) {
  return text
    .replace(/\s*,\s*/g, ',')
    .replace(/(^|,|\s+)GPU\s+(\d{1,3})(?=$|[\s,])/gi, (_, lead, index) => `${lead.trim()}:${index}`)
    .replace(/\s+GPU\s*$/i, '')
    .split(/\s+/)
    .map(listEntries)
    .filter(({ length }) => length > 0);
}

/**
 * Short words such as "ecc" would turn up in UUIDs by chance.
 * @param {string} part In lower case.
 */
function mayBeUuid(part) {
  return /^gpu-[\da-f-]+$|^[\da-f-]{8,}$/.test(part);
}

/** @param {string} part */
function mayBeSerial(part) {
  return /^\w*\d{6}\w*$/.test(part);
}

/**
 * A host's whole name or a host list means those hosts.
 * @param {Fleet} fleet @param {string} term @returns {((host: string) => boolean) | undefined}
 */
export function namedHosts({ rowsByHost }, term) {
  if (rowsByHost.has(term)) return (host) => host === term;
  return /\[[\d,-]+\]/.test(term) ? hostMatcher(term) : undefined;
}

/**
 * Text that names no host may stand anywhere.
 * @param {Fleet} fleet @param {string} term @param {Card[]} cards Those found by their serial.
 * @returns {(row: Row) => boolean}
 */
function termMatcher(fleet, term, cards) {
  const [, where, index] = /^(.*?)(?::|(?<=^|\W)gpu)(0|[1-9]\d{0,2})$/i.exec(term) ?? [];
  const isPlace = index !== undefined && (!where || namedHosts(fleet, where));
  const named = !isPlace && namedHosts(fleet, term);
  if (named) return ({ node }) => named(node.host);
  const part = term.toLowerCase();
  const uuids = new Set(cards.filter(({ serial }) => holds(serial, part)).map(({ uuid }) => uuid));
  const inUuid = mayBeUuid(part);
  const inText = (/** @type {Row} */ { node, gpu, findings }) =>
    (gpu?.uuid && uuids.has(gpu.uuid)) ||
    [
      node.host,
      node.platform,
      node.driver_version,
      gpu?.model,
      inUuid ? gpu?.uuid : undefined,
      gpu?.pci_bus_id,
      ...findings.flatMap(({ code, ports = [] }) => [code, ...ports]),
    ].some((text) => holds(text, part));
  if (index === undefined) return inText;
  const onHost = termMatcher(fleet, where, []);
  return (row) => (row.gpu?.index === Number(index) && onHost(row)) || (!isPlace && inText(row));
}

/** @param {string | undefined} text @param {string} part In lower case. */
export function holds(text, part) {
  return text !== undefined && text.toLowerCase().includes(part);
}

/**
 * The cards that a search names by serial, and by UUID those that have left the fleet.
 * @param {string} text
 */
async function searchCards(text) {
  const parts = searchWords(text.toLowerCase()).flat();
  const ask = (/** @type {Record<string, string>} */ filter) =>
    getCards({ ...filter, limit: '1000' }).catch(unlessAbsent);
  const [left = [], ...bySerial] = await Promise.all([
    parts.some(mayBeUuid) ? ask({ present: 'false' }) : [],
    ...parts.filter(mayBeSerial).map((serial) => ask({ serial })),
  ]);
  const found = [
    ...left.filter(({ uuid }) => parts.some((part) => mayBeUuid(part) && holds(uuid, part))),
    ...bySerial.flatMap((cards) => cards ?? []),
  ];
  return [...new Map(found.map((card) => [card.uuid, card])).values()];
}

/**
 * Whether a standing passes the address's `verdict`.
 * @param {string} wanted @param {Standing} is
 */
export function passesVerdict(wanted, is) {
  return !wanted || is === wanted || (wanted === 'flagged' && isFlagged(is));
}

/** @param {Fleet} fleet @param {URLSearchParams} query */
export async function narrow(fleet, query) {
  const [text, verdict, code, cohort] = FILTER_KEYS.map((key) => query.get(key) ?? '');
  if (!(text || verdict || code || cohort))
    return { rows: fleet.rows, findings: fleet.findings, departed: [] };

  const cards = await searchCards(text);
  const words = searchWords(text).map((terms) =>
    terms.map((one) => termMatcher(fleet, one, cards)),
  );
  const rows = fleet.rows.filter(
    (row) =>
      (passesVerdict(verdict, row.verdict) ||
        (row.nodeVerdict !== 'ok' && passesVerdict(verdict, row.nodeVerdict))) &&
      (!code || row.findings.some((finding) => finding.code === code)) &&
      (!cohort || String(row.gpu?.cohort) === cohort) &&
      words.every((terms) => terms.some((matches) => matches(row))),
  );
  const concerned = new Set(rows.flatMap((row) => row.findings));
  const ofNetwork = (/** @type {Finding} */ finding) =>
    finding.host === undefined &&
    !cohort &&
    searchWords(text.toLowerCase()).every((terms) =>
      terms.some(
        (part) =>
          holds(finding.code, part) || holds(finding.switch, part) || finding.hosts?.includes(part),
      ),
    );
  const findings = fleet.findings.filter(
    (finding) =>
      (concerned.has(finding) || ofNetwork(finding)) &&
      passesVerdict(verdict, verdictOf(finding)) &&
      (!code || finding.code === code),
  );
  return { rows, findings, departed: cards.filter(({ present }) => !present) };
}
