// The controls that narrow a view, and the hosts that they leave.
import { el } from '../core/dom.js';
import { FILTER_KEYS, passesVerdict } from '../core/filter.js';
import { STANDINGS, VERDICTS } from '../core/fleet.js';
import { exact } from '../core/format.js';
import { groupBy } from '../core/lists.js';
import { addressWith, setting } from '../core/route.js';
import { menu, searchField } from './controls.js';
import { drainList, hostList } from './host-list.js';

export function verdictMenu() {
  const others = setting('verdict') === 'pending' ? STANDINGS : VERDICTS;
  return menu('verdict', 'Verdict', [
    ['', 'any'],
    ['flagged', 'not ok'],
    ...others.map((one) => [one, one]),
  ]);
}

export function clearLink() {
  const href = addressWith(Object.fromEntries(FILTER_KEYS.map((key) => [key, null])));
  return FILTER_KEYS.some(setting) && el('a', { id: 'clear', href }, 'Clear');
}

/**
 * With a verdict, the hosts are those that its tile counts.
 * @param {Fleet} fleet @param {Row[]} rows
 */
function chosenHosts({ report }, rows) {
  const filtered = FILTER_KEYS.some(setting);
  if (!filtered && report.drain) return drainList(report.drain);
  const verdict = filtered ? setting('verdict') : 'critical';
  const whose = verdict === 'flagged' ? 'not ok' : verdict;
  return hostList(
    verdict ? `Hosts that are ${whose}` : 'Matching hosts',
    rows.flatMap(({ node, hostStanding }) =>
      passesVerdict(verdict, hostStanding) ? [node.host] : [],
    ),
  );
}

/** @param {Fleet} fleet @param {Row[]} rows Those that pass the filter. */
export function filterBar(fleet, rows) {
  const { cohorts } = fleet.report;
  const codes = groupBy(fleet.findings, ({ code }) => code);
  if (setting('code') && !codes.has(setting('code'))) codes.set(setting('code'), []);
  return el(
    'div',
    { class: 'filters', role: 'search' },
    searchField('Search n[01-16], n2:3, serial, code  ( / )'),
    verdictMenu(),
    codes.size > 0 &&
      menu('code', 'Finding', [
        ['', 'any'],
        ...[...codes].map(([code, { length }]) => [code, `${code} (${exact(length)})`]),
      ]),
    cohorts.length > 1 &&
      menu('cohort', 'Cohort', [
        ['', 'any'],
        ...cohorts.map(({ id, label }) => [String(id), label]),
      ]),
    clearLink(),
    chosenHosts(fleet, rows),
  );
}
