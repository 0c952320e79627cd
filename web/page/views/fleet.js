// The fleet, or one run: is it fine, which GPUs are not, why, and what now.
import { el } from '../core/dom.js';
import { narrow } from '../core/filter.js';
import { getFleet, rowName } from '../core/fleet.js';
import { counted, exact } from '../core/format.js';
import { gpuAddress, setting } from '../core/route.js';
import { abridgedNote, reportBanners } from '../parts/banners.js';
import { departedPanel } from '../parts/departed.js';
import { filterBar } from '../parts/filter-bar.js';
import { findingDigest, findingList } from '../parts/findings.js';
import { gpuTable } from '../parts/gpu-table.js';
import { overflowBox, panel, remark, section } from '../parts/layout.js';
import { cohortSection } from './cohorts.js';
import { gpuMapPanel } from './gpu-map.js';
import { overview, verdictSentence } from './overview.js';

/** With nothing wrong, points the way to what there is to see. @param {Fleet} fleet */
function allClear({ report, measuring, rows: [row] }) {
  if (measuring || report.verdict !== 'ok') return remark('None so far.');
  const href = gpuAddress(row.node.host, row.gpu?.index);
  return el(
    'div',
    '',
    remark('No findings: there is nothing to do.'),
    el('a', { class: 'button', href }, `See all tests of ${rowName(row)}`),
  );
}

/** @param {Fleet} fleet @param {Finding[]} findings Those that pass the filter. */
function findingsPanel(fleet, findings) {
  const total = fleet.findings.length;
  const cleared = [...fleet.report.cleared, ...(fleet.report.network?.cleared ?? [])];
  const count =
    findings.length < total ? `${exact(findings.length)} of ${exact(total)}` : exact(total);
  return panel(
    'Findings',
    total > 0 && el('span', 'quiet', `${count}, worst first`),
    overflowBox(
      'List of findings',
      findings.length
        ? findingDigest(findings)
        : total
          ? remark('No finding matches the filter.')
          : allClear(fleet),
      cleared.length > 0 &&
        el(
          'details',
          { id: 'cleared' },
          el(
            'summary',
            '',
            `${counted(cleared.length, 'finding')} cleared by the newest measurements`,
          ),
          findingList(cleared, { key: 'cleared', cleared: true }),
        ),
    ),
  );
}

/** @param {FleetReport} report */
function limitsSection(report) {
  const { version, policy } = report;
  const limits = [
    ...report.limits,
    abridgedNote(report),
    version && `fleetbw ${version} judged it, by ${policy?.file ?? 'the default policy'}.`,
  ].filter(Boolean);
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
  const fleet = await getFleet(setting('run'));
  const { rows, findings, departed } = await narrow(fleet, query);
  const gpus = rows.filter(({ gpu }) => gpu).length;
  return {
    title: verdictSentence(fleet),
    content: [
      reportBanners(fleet),
      overview(fleet),
      fleet.rows.length === 0
        ? remark('Results appear here as “fleetbw run” stores them.')
        : [
            filterBar(fleet, rows),
            departedPanel(departed),
            el('div', 'split', findingsPanel(fleet, findings), gpuMapPanel(fleet, rows)),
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
