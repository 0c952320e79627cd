// The fleet, or one run: is it fine, which GPUs are not, why, and what now.
import { heatMap } from '../charts/heat.js';
import { SHADE_KEYS } from '../charts/scale.js';
import { getRuns } from '../core/api.js';
import { el } from '../core/dom.js';
import { narrow } from '../core/filter.js';
import { VERDICTS, getFleet, rowName } from '../core/fleet.js';
import { counted, exact } from '../core/format.js';
import { gpuAddress, setting } from '../core/route.js';
import { abridgedNote, reportBanners } from '../parts/banners.js';
import { findingDigest, growingFindingList } from '../parts/findings.js';
import { gpuTable } from '../parts/gpu-table.js';
import { legend, menu, panel, remark, section } from '../parts/layout.js';
import { badge } from '../parts/verdict.js';
import { cohortSection } from './cohorts.js';
import { filterBar, overview, verdictSentence } from './overview.js';

/** With nothing wrong, points the way to what there is to see. @param {Row} row */
function allClear(row) {
  const href = gpuAddress(row.node.host, row.gpu?.index);
  return el(
    'div',
    '',
    remark('No findings: there is nothing to do.'),
    el('a', { class: 'button', href }, `See all tests of ${rowName(row)}`),
  );
}

/** @param {Fleet} fleet @param {Finding[]} findings Those that pass the filter. */
function findingsPanel({ report, rows }, findings) {
  const total = report.findings.length;
  const count =
    findings.length < total ? `${exact(findings.length)} of ${exact(total)}` : exact(total);
  return panel(
    'Findings',
    total > 0 && el('span', 'quiet', `${count}, worst first`),
    el(
      'div',
      { class: 'overflow', tabindex: 0, role: 'group', 'aria-label': 'List of findings' },
      findings.length
        ? findingDigest(findings)
        : total
          ? remark('No finding matches the filter.')
          : allClear(rows[0]),
      report.cleared.length > 0 &&
        el(
          'details',
          { id: 'cleared' },
          el(
            'summary',
            '',
            `${counted(report.cleared.length, 'finding')} cleared by the newest measurements`,
          ),
          growingFindingList(report.cleared),
        ),
    ),
  );
}

/** @param {Fleet} fleet @param {Row[]} rows */
function heatPanel(fleet, rows) {
  const test = fleet.headlines.find(({ name }) => name === setting('color'));
  const framed = rows.some(({ gpu, nodeVerdict }) => gpu && nodeVerdict !== 'ok');
  /** @type {[string, Child][]} */
  const keys = test
    ? [...SHADE_KEYS, ['', 'from the usual figure']]
    : VERDICTS.map((verdict) => (verdict === 'ok' ? ['ok', 'ok'] : ['', badge(verdict)]));
  return panel(
    'Nodes by GPU',
    menu('color', 'Colour by', [
      ['', 'verdict'],
      ...fleet.headlines.map(({ name }) => [name, name]),
    ]),
    heatMap(fleet, rows, test),
    legend(framed ? [...keys, ['frame', 'finding on the node']] : keys),
  );
}

/** @param {FleetReport} report */
function limitsSection(report) {
  const limits = [...report.limits, abridgedNote(report)].filter(Boolean);
  return (
    limits.length > 0 &&
    section(
      'Limits of this report',
      undefined,
      el(
        'ul',
        'limits',
        limits.map((text) => el('li', '', text)),
      ),
    )
  );
}

/** @param {Route} route @returns {Promise<View>} */
export async function fleetView({ query }) {
  const [fleet, runs] = await Promise.all([getFleet(setting('run')), getRuns()]);
  const { rows, findings } = narrow(fleet, query);
  const gpus = rows.filter(({ gpu }) => gpu).length;
  return {
    title: verdictSentence(fleet),
    content: [
      reportBanners(fleet.report, runs),
      overview(fleet),
      fleet.rows.length === 0
        ? remark('Results appear here as “fleetbw run” stores them.')
        : [
            filterBar(fleet, rows),
            el('div', 'split', findingsPanel(fleet, findings), heatPanel(fleet, rows)),
            cohortSection(fleet, rows),
            section(
              'GPUs',
              el('span', 'quiet', `${exact(gpus)} of ${exact(fleet.report.summary.gpus)}`),
              rows.length
                ? el('div', 'card flush', gpuTable(fleet, rows, 'verdict'))
                : remark('No GPU matches.'),
            ),
          ],
      limitsSection(fleet.report),
    ],
  };
}
