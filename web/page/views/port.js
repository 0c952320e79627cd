// One port: its findings, its figures against its rail, its partners, its facts and its past.
import { ApiError, getPortHistory, unlessAbsent } from '../core/api.js';
import { el, joined } from '../core/dom.js';
import { exact, figure } from '../core/format.js';
import { address, gpuAddress, portAddress, setting } from '../core/route.js';
import { earlierTag, measuredText } from '../parts/ages.js';
import { differingFacts, factList } from '../parts/facts.js';
import { figureCell } from '../parts/figures.js';
import { findingList } from '../parts/findings.js';
import { heading, panel, remark, section } from '../parts/layout.js';
import { portStanding } from '../parts/port-table.js';
import { table } from '../parts/table.js';
import { icon } from '../parts/verdict.js';
import { historySection } from './history.js';
import { getHost, nodeTabs } from './host.js';
import { bareResults, headlineSection, medianAmong, readingsOf } from './results.js';

/** @param {Transfer} transfer */
function transferNotes({ status = 'ok', reason, mismatches, port_use: use, via, disturbed }) {
  return joined([
    status !== 'ok' && el('strong', '', status, reason && `: ${reason}`),
    mismatches && el('span', 'delta worse', `${exact(mismatches)} wrong words`),
    use === 'bypassed' && `the data went through ${via ?? 'another port'}`,
    disturbed && 'a processor set the pace',
  ]);
}

/**
 * @param {PortDetail} port @param {Test[]} tests
 * @returns {import('../parts/table.js').Column<Transfer>[]}
 */
function transferColumns(port, tests) {
  const column = (/** @type {'send' | 'receive' | 'latency_us'} */ key, unit = 'GB/s') => ({
    title: key.replace('_us', ''),
    unit,
    kind: 'number',
    cell: (/** @type {Transfer} */ { memory, partner_switch: far, [key]: value }) => {
      const name = `net.${memory === 'gpu' ? 'gpu_' : ''}${key.replace('_us', '')}`;
      const [test, usual] = [tests.find((one) => one.name === name), port.expected[name]];
      // The rail's latency is that within a leaf.
      const comparable = usual && !(far && key === 'latency_us');
      const ratio = value !== undefined && comparable ? value / usual : undefined;
      return test ? figureCell({ figures: { [name]: value } }, test, ratio) : figure(value);
    },
  });
  return [
    {
      title: 'partner',
      cell: ({ partner }) => el('a', { href: portAddress(partner, port.name) }, partner),
    },
    { title: 'its switch', cell: ({ partner_switch: leaf }) => leaf ?? port.switch ?? '–' },
    { title: 'memory', kind: 'quiet', cell: ({ memory }) => (memory === 'gpu' ? 'GPU' : 'host') },
    { title: 'round', kind: 'quiet', cell: ({ round, stage }) => joined([round, stage], ', ') },
    column('send'),
    column('receive'),
    column('latency_us', 'µs'),
    {
      title: 'partner with others',
      unit: 'send / receive',
      kind: 'number',
      cell: (one) => `${figure(one.partner_send)} / ${figure(one.partner_receive)}`,
    },
    { title: 'notes', kind: 'prose', cell: transferNotes },
  ];
}

/** @param {PortDetail} port @param {Test[]} tests */
function partnerSection(port, tests) {
  const { transfers = [], reason } = port;
  return section(
    'Partners',
    earlierTag(transfers.map(({ measured_at: time }) => time)),
    transfers.length
      ? el('div', 'card flush', table('Partners', transferColumns(port, tests), transfers))
      : remark(`It has met no other port${reason ? `: ${reason}` : ''}.`),
  );
}

/**
 * @param {Fleet} fleet @param {NodeDetail} detail @param {PortDetail} port
 * @param {Reading[]} readings
 */
function portHeading(fleet, detail, port, readings) {
  const {
    port_state: state,
    link_layer: layer,
    rate_gbit_per_s: rate,
    nearest_gpu: slot,
  } = port.facts ?? {};
  const gpu = detail.gpus.find(({ pci_bus_id: id }) => id && id === slot);
  const leaf = address(['network'], { run: setting('run'), q: port.switch ?? null });
  const standing = portStanding(fleet, { ...port, host: detail.host });
  return heading(icon(standing, true), `${detail.host} ${port.name}`, [
    port.in_use === false ? 'not in use' : state?.toString(),
    layer?.toString(),
    rate ? `${rate} Gb/s` : undefined,
    port.switch && ['switch ', el('a', { href: leaf }, port.switch)],
    gpu && ['beside ', el('a', { href: gpuAddress(detail.host, gpu.index) }, `GPU ${gpu.index}`)],
    port.pci_bus_id,
    measuredText(
      detail,
      readings.map(({ result }) => result.measured_at),
    ),
  ]);
}

/** @param {Route} route @returns {Promise<View>} */
export async function portView({ path: [, host, , name] }) {
  const { fleet, detail, rows, banners } = await getHost(host);
  const title = `${host} ${name}`;
  const findings = fleet.findings.filter(
    (one) => (one.host === host || one.hosts?.includes(host)) && one.ports?.includes(name),
  );
  const findingsPanel = findings.length > 0 && panel('Findings', undefined, findingList(findings));
  if (!detail) return { title, content: [banners, heading(undefined, title, []), findingsPanel] };
  const port = detail.ports?.find((one) => one.name === name);
  if (!port) throw new ApiError(404, `${host} lists no port ${name}`);
  const rail = detail.rails?.find(({ id }) => id === port.rail);
  const readings = readingsOf(
    fleet.tests,
    { ...bareResults(port), ...port.results },
    medianAmong(rail),
  );
  const past = await getPortHistory(host, name).catch(unlessAbsent);
  const facts = port.facts ?? {};
  return {
    title,
    content: [
      banners,
      portHeading(fleet, detail, port, readings),
      nodeTabs(rows, detail, name),
      el(
        'div',
        'split lopsided',
        findingsPanel,
        differingFacts(facts, rail?.usual_facts).length > 0 &&
          panel('Unlike its rail', undefined, factList(facts, rail?.usual_facts, [])),
      ),
      headlineSection(readings, (test) => port.expected[test.name]),
      partnerSection(port, fleet.tests),
      section('Facts', undefined, el('div', 'card columns', factList(facts, rail?.usual_facts))),
      past &&
        historySection(
          past.history,
          fleet.tests.filter(({ subject }) => subject === 'port'),
          medianAmong(rail),
          () => ['node', host, 'port', name],
          [{ title: 'state', cell: ({ state }) => state ?? '–' }],
        ),
    ],
  };
}
