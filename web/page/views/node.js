// One node: its findings, its GPUs and ports side by side, its pairs of GPUs, and its facts.
import { pairMatrix } from '../charts/matrix.js';
import { getCards, unlessAbsent } from '../core/api.js';
import { el } from '../core/dom.js';
import { counted } from '../core/format.js';
import { setting } from '../core/route.js';
import { earlierTag, measuredText } from '../parts/ages.js';
import { menu } from '../parts/controls.js';
import { departedPanel } from '../parts/departed.js';
import { differingFacts, factList } from '../parts/facts.js';
import { findingList } from '../parts/findings.js';
import { gpuTable } from '../parts/gpu-table.js';
import { heading, panel, section, testLink } from '../parts/layout.js';
import { portColumns } from '../parts/port-table.js';
import { table } from '../parts/table.js';
import { icon } from '../parts/verdict.js';
import { getHost, nodeTabs, statusText } from './host.js';
import { chapterSections, readingsOf } from './results.js';

/** @param {NodeDetail} detail @param {Test[]} tests @param {Finding[]} findings */
function pairsPanel({ links }, tests, findings) {
  const measured = tests.filter(({ name }) => links.some(({ results }) => results[name]));
  const test =
    measured.find(({ name }) => name === setting('pair')) ??
    measured[0] ??
    tests.find(({ group }) => group === 'peer');
  const results = links.flatMap((link) => link.results[test.name] ?? []);
  return (
    links.length > 0 &&
    panel(
      'Pairs',
      [
        earlierTag(results.map(({ measured_at: time }) => time)),
        measured.length > 1 &&
          menu(
            'pair',
            'Test',
            measured.map(({ name }) => [name, name]),
          ),
      ],
      pairMatrix(links, test, findings),
      el('p', 'lesson', testLink(test), ': ', test.explanation),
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

/** @param {Fleet} fleet @param {NodeDetail} detail */
function portsSection(fleet, { host, measured_at, ports = [] }) {
  const rows = ports.map((port) => {
    const state = port.facts?.port_state?.toString();
    return { ...port, host, measured_at, state, findings: [] };
  });
  const columns = portColumns(fleet, rows).flatMap((column) =>
    column.title === 'host' ? [] : [{ ...column, order: undefined }],
  );
  return (
    rows.length > 0 &&
    section('Ports', undefined, el('div', 'card flush', table('Ports', columns, rows)))
  );
}

/** @param {Route} route @returns {Promise<View>} */
export async function nodeView({ path: [, host] }) {
  const { fleet, detail, rows, node, banners } = await getHost(host);
  const findings = fleet.findings.filter((one) => one.host === host || one.hosts?.includes(host));
  const departed = setting('run')
    ? []
    : await getCards({ host, present: 'false' }).catch(unlessAbsent);
  const dates = node.gpus.flatMap((gpu) =>
    Object.keys(gpu.figures).map((name) => gpu.figures_measured_at?.[name]),
  );
  return {
    title: host,
    content: [
      banners,
      heading(icon(rows[0].hostStanding, true), host, [
        rows[0].hostStanding === 'pending' ? 'being measured' : statusText(detail ?? node),
        node.platform,
        counted(node.gpus.length, 'GPU'),
        node.driver_version && `driver ${node.driver_version}`,
        measuredText(node, dates),
      ]),
      nodeTabs(rows, detail),
      findings.length > 0 && panel('Findings', undefined, findingList(findings)),
      departedPanel(departed ?? []),
      node.gpus.length > 0 &&
        section('GPUs', undefined, el('div', 'card flush', gpuTable(fleet, rows, 'GPU'))),
      detail && [
        portsSection(fleet, detail),
        el(
          'div',
          'split section',
          pairsPanel(detail, fleet.tests, findings),
          nodeFactsPanel(detail),
        ),
        chapterSections(
          readingsOf(fleet.tests, detail.results ?? {}, ({ name }) => detail.expected?.[name]),
        ),
      ],
    ],
  };
}
