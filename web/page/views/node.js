// One node: its findings, its GPUs side by side, the pairs between them, and its facts.
import { pairMatrix } from '../charts/matrix.js';
import { ApiError, getNode } from '../core/api.js';
import { el } from '../core/dom.js';
import { getFleet } from '../core/fleet.js';
import { counted } from '../core/format.js';
import { gpuAddress, setting } from '../core/route.js';
import { abridgedNote, banner, reportBanners } from '../parts/banners.js';
import { differingFacts, factList } from '../parts/facts.js';
import { findingList } from '../parts/findings.js';
import { gpuTable } from '../parts/gpu-table.js';
import { ago, heading, menu, panel, section } from '../parts/layout.js';
import { icon } from '../parts/verdict.js';
import { chapterSections, readingsOf } from './results.js';

/**
 * What the views of a node and of its GPUs start from. report.html may lack the detail.
 * @param {string} host
 */
export async function getHost(host) {
  const [fleet, detail] = await Promise.all([
    getFleet(setting('run')),
    getNode(host, setting('run')),
  ]);
  const rows = fleet.rowsByHost.get(host);
  if (!rows) throw new ApiError(404, `This report has no host named ${host}.`);
  const { node } = rows[0];
  const banners = [
    reportBanners(fleet.report, [], [node]),
    !detail && banner('Abridged', abridgedNote(fleet.report)),
  ];
  return { fleet, detail, rows, node, banners };
}

/**
 * Links to the node and each of its GPUs.
 * @param {NodeSummary} node @param {number} [index] The one in view.
 */
export function nodeTabs({ host, verdict, gpus }, index) {
  const tab = (
    /** @type {string} */ text,
    /** @type {Verdict} */ given,
    /** @type {number | undefined} */ at,
  ) =>
    el(
      'a',
      { href: gpuAddress(host, at), 'aria-current': at === index && 'page' },
      icon(given, true),
      text,
    );
  return el(
    'nav',
    { class: 'tabs', 'aria-label': 'This node and its GPUs' },
    tab(host, verdict, undefined),
    gpus.map((gpu) => tab(`GPU ${gpu.index}`, gpu.verdict, gpu.index)),
  );
}

/** @param {{ status: string, reason?: string }} subject A node or a GPU. */
export function statusText({ status, reason }) {
  return status !== 'ok' && el('strong', '', status, reason && `: ${reason}`);
}

/** @param {NodeDetail} detail @param {Test[]} tests */
function pairsPanel({ links }, tests) {
  const measured = tests.filter(({ name }) => links.some(({ results }) => results[name]));
  const test =
    measured.find(({ name }) => name === setting('pair')) ??
    measured[0] ??
    tests.find(({ group }) => group === 'peer');
  return (
    links.length > 0 &&
    panel(
      'Pairs',
      measured.length > 1 &&
        menu(
          'pair',
          'Test',
          measured.map(({ name }) => [name, name]),
        ),
      pairMatrix(links, test),
      el('p', 'lesson', test.explanation),
    )
  );
}

/** @param {NodeDetail} detail */
function nodeFactsPanel({ facts, usual_facts: usual, gpus, cohorts }) {
  return (
    Object.keys(facts).length > 0 &&
    panel(
      'Facts',
      undefined,
      factList(facts, usual),
      gpus.map((gpu) => {
        const peers = cohorts.find(({ id }) => id === gpu.cohort)?.usual_facts;
        return (
          differingFacts(gpu.facts, peers).length > 0 && [
            el('h3', 'cohort', `Where GPU ${gpu.index} differs from its peers`),
            factList(gpu.facts, peers, []),
          ]
        );
      }),
    )
  );
}

/** @param {Route} route @returns {Promise<View>} */
export async function nodeView({ path: [, host] }) {
  const { fleet, detail, rows, node, banners } = await getHost(host);
  const findings = fleet.report.findings.filter((finding) => finding.host === host);
  return {
    title: host,
    content: [
      banners,
      heading(icon(node.verdict, true), host, [
        statusText(detail ?? node),
        node.platform,
        counted(node.gpus.length, 'GPU'),
        node.driver_version && `driver ${node.driver_version}`,
        node.measured_at && ['measured ', ago(node.measured_at)],
      ]),
      nodeTabs(node),
      findings.length > 0 && panel('Findings', undefined, findingList(findings)),
      node.gpus.length > 0 &&
        section('GPUs', undefined, el('div', 'card flush', gpuTable(fleet, rows, 'GPU'))),
      detail && [
        el('div', 'split section', pairsPanel(detail, fleet.tests), nodeFactsPanel(detail)),
        chapterSections(readingsOf(fleet.tests, detail.results ?? {})),
      ],
    ],
  };
}
