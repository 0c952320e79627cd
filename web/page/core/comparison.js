// What changed between two reports. Cards are followed by UUID; simulated ones never match real
// ones.
import { groupBy, medianOf } from './lists.js';

/**
 * @typedef {{ before: Row, after: Row }} Match
 * @typedef {Match & { test: Test, ratio: number }} Move
 */

/** @param {Row} row */
function cardKey({ node, gpu }) {
  return JSON.stringify([node.source === 'simulated', gpu?.uuid ?? [node.host, gpu?.index]]);
}

/** Each finding with the cards, or the node, that it is about. @param {Fleet} fleet */
function findingSubjects({ report, rowsByHost }) {
  return new Map(
    report.findings.map((finding) => {
      const rows = rowsByHost.get(finding.host) ?? [];
      const cards = rows.filter(({ gpu }) => gpu && finding.gpus.includes(gpu.index)).map(cardKey);
      return [finding, cards.length ? cards : [finding.host]];
    }),
  );
}

/** @param {Fleet} fleet */
function suiteRank({ report }) {
  return ['passive', 'quick', 'standard', 'deep'].indexOf(report.run?.suite ?? '');
}

/** @param {Map<Finding, string[]>} subjects */
function findingKeys(subjects) {
  return new Set([...subjects].flatMap(([{ code }, keys]) => keys.map((key) => `${code} ${key}`)));
}

/**
 * A finding is gone only if the later run judged all that it is about, with no smaller a suite.
 * @param {Fleet} before @param {Fleet} after
 */
function compareFindings(before, after) {
  const [old, present] = [findingSubjects(before), findingSubjects(after)];
  const [oldKeys, presentKeys] = [findingKeys(old), findingKeys(present)];
  const judged = new Set(
    after.rows
      .filter(({ verdict, gpu }) => verdict !== 'unknown' && gpu?.status === 'ok')
      .flatMap((row) => [cardKey(row), row.node.host]),
  );
  const thorough = suiteRank(after) >= suiteRank(before);
  const pick = (
    /** @type {typeof old} */ from,
    /** @type {(keys: string[], code: string) => boolean} */ test,
  ) => [...from].filter(([{ code }, keys]) => test(keys, code)).map(([finding]) => finding);
  const stood = (/** @type {string[]} */ keys, /** @type {string} */ code) =>
    keys.every((key) => oldKeys.has(`${code} ${key}`));
  const absent = (/** @type {string[]} */ keys, /** @type {string} */ code) =>
    !keys.some((key) => presentKeys.has(`${code} ${key}`));
  const seen = (/** @type {string[]} */ keys) => thorough && keys.every((key) => judged.has(key));
  return {
    appeared: pick(present, (keys, code) => !stood(keys, code)),
    stayed: pick(present, stood),
    gone: pick(old, (keys, code) => absent(keys, code) && seen(keys)),
    unchecked: pick(old, (keys, code) => absent(keys, code) && !seen(keys)),
  };
}

/** @param {Fleet} before @param {Fleet} after */
export function compareFleets(before, after) {
  const earlier = new Map(before.rows.filter(({ gpu }) => gpu).map((row) => [cardKey(row), row]));
  const matches = after.rows.flatMap((row) => {
    const match = row.gpu && earlier.get(cardKey(row));
    return match ? [{ before: match, after: row }] : [];
  });
  /** @type {Move[]} */
  const moves = after.headlines.flatMap((test) =>
    matches.flatMap((match) => {
      const [from, to] = [
        match.before.gpu?.figures[test.name],
        match.after.gpu?.figures[test.name],
      ];
      return from && to !== undefined ? [{ ...match, test, ratio: to / from }] : [];
    }),
  );
  const cohorts = [...groupBy(moves, (move) => move.after.gpu?.cohort)].map(([id, alike]) => ({
    label: after.report.cohorts[id ?? -1]?.label ?? 'In no cohort',
    tests: [...groupBy(alike, ({ test }) => test)].map(([test, ofTest]) => ({
      test,
      count: ofTest.length,
      ratio: medianOf(ofTest.map(({ ratio }) => ratio)),
      from: medianOf(ofTest.map((move) => move.before.gpu?.figures[test.name] ?? 0)),
      to: medianOf(ofTest.map((move) => move.after.gpu?.figures[test.name] ?? 0)),
    })),
  }));
  return { matches, moves, cohorts, ...compareFindings(before, after) };
}
