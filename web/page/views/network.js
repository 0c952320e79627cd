// The network between the nodes: which port or switch is at fault, and how the rails compare.
import { getPorts } from '../core/api.js';
import { el } from '../core/dom.js';
import { holds, namedHosts, passesVerdict, searchWords } from '../core/filter.js';
import { earlierDate, getFleet, verdictOf, worstOf } from '../core/fleet.js';
import { counted, exact, figure, listed, unitName } from '../core/format.js';
import { groupBy, known } from '../core/lists.js';
import { setting } from '../core/route.js';
import { dataAge, earlierTag } from '../parts/ages.js';
import { reportBanners } from '../parts/banners.js';
import { searchField } from '../parts/controls.js';
import { clearLink, verdictMenu } from '../parts/filter-bar.js';
import { findingDigest } from '../parts/findings.js';
import { heading, overflowBox, panel, remark, section } from '../parts/layout.js';
import { portColumns, portStanding, portTests } from '../parts/port-table.js';
import { mainTable, table } from '../parts/table.js';
import { icon } from '../parts/verdict.js';
import { countTiles, waivedText } from './overview.js';
import { faultOf, portMapPanel, switchVerdicts } from './port-map.js';

/** @param {Fleet} fleet @param {PortRow[]} ports */
function narrowPorts(fleet, ports) {
  const leaves = new Set(ports.map((port) => port.switch));
  const switchOf = switchVerdicts(fleet);
  /** @param {string} term @returns {(port: PortRow) => boolean} */
  const matcher = (term) => {
    const [named, part] = [namedHosts(fleet, term), term.toLowerCase()];
    if (leaves.has(term)) return (port) => port.switch === term;
    if (named) return ({ host }) => named(host);
    return (port) =>
      [port.host, port.name, port.switch, ...port.findings].some((text) => holds(text, part));
  };
  const words = searchWords(setting('q')).map((terms) => terms.map(matcher));
  const [verdict, code] = [setting('verdict'), setting('code')];
  const coded = fleet.findings.filter(
    (finding) => finding.code === code && !(finding.host && finding.ports),
  );
  const hosts = new Set(coded.flatMap((finding) => finding.hosts ?? finding.host));
  const hasCode = (/** @type {PortRow} */ port) =>
    !code || port.findings.includes(code) || hosts.has(port.host);
  const passes = (/** @type {PortRow} */ port) =>
    !verdict ||
    (port.in_use !== false && passesVerdict(verdict, portStanding(fleet, port))) ||
    (verdict === 'flagged' && faultOf(switchOf(port)) !== 'ok');
  return ports.filter(
    (port) =>
      passes(port) && hasCode(port) && words.every((terms) => terms.some((has) => has(port))),
  );
}

/** Those about ports, switches, paths and all-reduces across nodes. @param {Fleet} fleet */
function networkFindings({ findings }) {
  return findings.filter((one) => one.host === undefined || one.ports || one.crosses_nodes);
}

/**
 * @param {Finding[]} findings @param {Standing[]} standings Of the ports. @param {boolean} measured
 */
function networkSentence(findings, standings, measured) {
  const faults = findings.filter((finding) => faultOf(verdictOf(finding)) !== 'ok');
  const ports = standings.filter((one) => one === 'warning' || one === 'critical').length;
  const leaves = new Set(known(faults.map((finding) => finding.switch))).size;
  const others = faults.filter((one) => !one.switch && !(one.host && one.ports)).length;
  const parts = [
    ports && `${exact(ports)} of ${counted(standings.length, 'port')}`,
    leaves && counted(leaves, 'switch'),
    others && counted(others, ports || leaves ? 'other finding' : 'finding'),
  ];
  if (faults.length > 0)
    return `${listed(parts) || 'The network'} ${ports + leaves + others > 1 ? 'need' : 'needs'} attention`;
  if (standings.includes('pending')) return 'The network has yet to be measured';
  const unknown = standings.filter((one) => one === 'unknown').length;
  if (unknown)
    return `${exact(unknown)} of ${counted(standings.length, 'port')} ${unknown > 1 ? 'have' : 'has'} no verdict`;
  if (waivedText(findings)) return 'No port or switch needs attention';
  const all = standings.length === 1 ? 'The port is' : `All ${exact(standings.length)} ports are`;
  return `${all} ${measured ? 'healthy' : 'up, but no traffic was measured'}`;
}

/** @param {Fleet} fleet @param {PortRow[]} ports In use. @param {Finding[]} findings */
function networkHeading(fleet, ports, findings) {
  const standings = ports.map((port) => portStanding(fleet, port));
  const leaves = new Set(known(ports.map((port) => port.switch))).size;
  const dates = known(
    ports.flatMap((port) =>
      Object.keys(port.figures)
        .slice(0, 1)
        .map((name) => port.figures_measured_at?.[name] ?? port.measured_at),
    ),
  ).sort();
  const title = networkSentence(findings, standings, dates.length > 0);
  const verdict = worstOf([...new Set(standings), ...findings.map(verdictOf)]);
  const details = [
    counted(new Set(ports.map(({ host }) => host)).size, 'node'),
    counted(new Set(ports.map(({ rail }) => rail)).size, 'rail'),
    leaves ? counted(leaves, 'leaf switch') : 'no topology, so switches were not judged',
    dataAge({ oldest_at: dates[0], newest_at: dates.at(-1) }),
    waivedText(findings),
  ];
  return {
    title,
    shown: heading(icon(verdict, true), title, details, countTiles('port', standings)),
  };
}

/** @param {Fleet} fleet @param {PortRow[]} ports */
function railSection(fleet, ports) {
  const rails =
    fleet.report.network?.rails.filter(({ figures }) => Object.keys(figures).length) ?? [];
  /** @param {Test} test @returns {import('../parts/table.js').Column<Rail>} */
  const column = (test) => ({
    title: test.name,
    unit: unitName(test.unit),
    kind: 'number',
    cell: ({ figures: { [test.name]: spread } }) => [
      figure(spread?.median),
      spread && el('small', 'range', `${figure(spread.min)} to ${figure(spread.max)}`),
    ],
  });
  /** @type {import('../parts/table.js').Column<Rail>[]} */
  const columns = [
    { title: 'rail', cell: ({ label }) => label },
    { title: 'ports', kind: 'number', cell: (rail) => exact(rail.ports) },
    ...portTests(fleet, ports).map(column),
  ];
  const dates = ports.flatMap(({ figures, measured_at: time, figures_measured_at: own }) =>
    Object.keys(figures).map((name) => earlierDate(fleet, time, own?.[name])),
  );
  return (
    rails.length > 0 &&
    section(
      'Rails',
      [
        el('span', 'quiet', 'The median and range of the ports in one place on like nodes'),
        earlierTag(dates),
      ],
      el('div', 'card flush', table('Rails', columns, rails)),
    )
  );
}

/** @param {Finding[]} all @param {PortRow[]} ports Those that pass the filter. */
function networkFindingsPanel(all, ports) {
  const hosts = groupBy(ports, ({ host }) => host);
  const concerns = (/** @type {Finding} */ { host, hosts: ends = [], ports: names }) =>
    host === undefined
      ? ends.length === 0 || ends.some((end) => hosts.has(end))
      : hosts.get(host)?.some(({ name }) => !names || names.includes(name));
  const findings = all.filter(
    (one) =>
      passesVerdict(setting('verdict'), verdictOf(one)) &&
      [one.code, ''].includes(setting('code')) &&
      (!setting('q') || concerns(one)),
  );
  const count = findings.length < all.length ? `${exact(findings.length)} of ` : '';
  return (
    all.length > 0 &&
    panel(
      'Findings',
      el('span', 'quiet', `${count}${exact(all.length)}, worst first`),
      overflowBox(
        'List of findings',
        findings.length ? findingDigest(findings) : remark('No finding matches the filter.'),
      ),
    )
  );
}

/** Beyond this many nodes the map needs the page's whole width. */
const NODES_BESIDE_FINDINGS = 64;

/** @returns {Promise<View>} */
export async function networkView() {
  const [fleet, all] = await Promise.all([getFleet(setting('run')), getPorts(setting('run'))]);
  const inUse = all.filter(({ in_use: used }) => used !== false);
  if (inUse.length === 0) {
    const why = 'A run reads the ports of every node, and measures them from two nodes on.';
    return {
      title: 'Network',
      content: [reportBanners(fleet), heading(undefined, 'No port has been seen', [why])],
    };
  }
  const [ports, findings] = [narrowPorts(fleet, all), networkFindings(fleet)];
  const { title, shown } = networkHeading(fleet, inUse, findings);
  const panels = [networkFindingsPanel(findings, ports), portMapPanel(fleet, all, new Set(ports))];
  const keyOf = (/** @type {PortRow} */ { host, name }) => `${host} ${name}`;
  return {
    title,
    content: [
      reportBanners(fleet),
      shown,
      el(
        'div',
        { class: 'filters', role: 'search' },
        searchField('Search n[01-16], switch, port, code  ( / )'),
        verdictMenu(),
        clearLink(),
      ),
      fleet.rowsByHost.size > NODES_BESIDE_FINDINGS
        ? el('div', 'split stacked', panels.reverse())
        : el('div', 'split', panels),
      railSection(fleet, all),
      section(
        'Ports',
        el('span', 'quiet', `${exact(ports.length)} of ${exact(all.length)}`),
        ports.length
          ? el(
              'div',
              'card flush',
              mainTable('Ports', portColumns(fleet, all), ports, keyOf, 'verdict'),
            )
          : remark('No port matches.'),
      ),
    ],
  };
}
