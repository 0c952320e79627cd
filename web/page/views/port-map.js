// The network as a heat map: nodes by rails, grouped by leaf switch.
import { heatMap } from '../charts/heat.js';
import { shadeOf } from '../charts/scale.js';
import { earlierDate, isFlagged, relativeFigure, worstOf } from '../core/fleet.js';
import { amount, change, figure } from '../core/format.js';
import { NATURAL, groupBy } from '../core/lists.js';
import { addressWith, gpuAddress, portAddress, setting } from '../core/route.js';
import { earlierText } from '../parts/ages.js';
import { menu } from '../parts/controls.js';
import { panel } from '../parts/layout.js';
import { portStanding, portTests } from '../parts/port-table.js';
import { tipText } from '../parts/tip.js';

/**
 * @param {Fleet} fleet @param {PortRow} port @param {Test[]} tests
 * @param {Verdict | undefined} leaf
 */
function describePort(fleet, port, tests, leaf) {
  const figures = tests.map((test) => {
    const ratio = relativeFigure(port, test);
    return `${test.name}: ${amount(port.figures[test.name], test.unit)}${ratio ? `, ${change(ratio)}` : ''}`;
  });
  return tipText(
    `${port.host} ${port.name}: ${port.in_use === false ? 'not in use' : portStanding(fleet, port)}`,
    port.switch &&
      `switch ${port.switch}${leaf && leaf !== 'ok' ? `: ${leaf === 'unknown' ? 'not judged' : leaf}` : ''}`,
    ...figures,
    earlierText(earlierDate(fleet, port.measured_at, port.figures_measured_at?.[tests[0]?.name])),
    port.findings.join(', '),
  );
}

/** Looks up what the judge said of a port's switch. @param {Fleet} fleet */
export function switchVerdicts({ report }) {
  const all = new Map(
    report.network?.switches.map((one) => [`${one.rail} ${one.switch}`, one.verdict]),
  );
  return (/** @type {Port | undefined} */ port) => all.get(`${port?.rail} ${port?.switch}`);
}

/**
 * A switch that was not judged is no fault.
 * @param {Verdict | undefined} verdict @returns {Verdict}
 */
export function faultOf(verdict) {
  return verdict === 'warning' || verdict === 'critical' ? verdict : 'ok';
}

/**
 * Puts the lines into groups by their leaf, if any has one.
 * @param {HeatLine<PortRow>[]} lines @param {string[]} rails
 * @param {ReturnType<typeof switchVerdicts>} switchOf @returns {HeatGroup<PortRow>[]}
 */
function leafGroups(lines, rails, switchOf) {
  const leaves = groupBy(
    lines,
    ({ cells }) => cells.find((cell) => cell?.item.switch)?.item.switch,
  );
  if (leaves.size <= 1 && !leaves.keys().next().value) return [{ lines }];
  return [...leaves]
    .sort(([a], [b]) => (a && b ? NATURAL.compare(a, b) : Number(!a) - Number(!b)))
    .map(([name, own]) => {
      const slotVerdicts = rails.map((_, slot) =>
        worstOf(own.map(({ cells }) => faultOf(switchOf(cells[slot]?.item)))),
      );
      // The key for the next flagged cell stops once at each slow switch.
      own[0].cells.forEach((cell, slot) => cell && (cell.flagged ||= slotVerdicts[slot] !== 'ok'));
      const href = name && addressWith({ q: name });
      return {
        name: name ?? 'no leaf',
        href,
        verdict: worstOf(slotVerdicts),
        slotVerdicts,
        lines: own,
      };
    });
}

/**
 * Shows the nodes that have any wanted port.
 * @param {Fleet} fleet @param {PortRow[]} ports @param {Set<PortRow>} wanted
 */
export function portMapPanel(fleet, ports, wanted) {
  const tests = portTests(fleet, ports);
  const test = tests.find(({ name }) => name === setting('color'));
  const switchOf = switchVerdicts(fleet);
  const labels = new Map(fleet.report.network?.rails.map(({ id, label }) => [id, label]));
  const railOf = (/** @type {PortRow} */ { rail = -1, name }) => labels.get(rail) ?? name;
  const rails = [...new Set(ports.filter(({ in_use: used }) => used !== false).map(railOf))].sort(
    NATURAL.compare,
  );
  /** @param {PortRow} port @returns {HeatCell<PortRow>} */
  const cellOf = (port) => {
    const standing = portStanding(fleet, port);
    const leaf = faultOf(switchOf(port));
    const plain = standing === 'ok' && leaf !== 'ok' ? `under ${leaf}` : standing;
    const shade = test ? shadeOf(relativeFigure(port, test), test) : plain;
    return {
      item: port,
      shade: !wanted.has(port) ? 'dimmed' : port.in_use === false ? 'blank' : shade,
      flagged: wanted.has(port) && isFlagged(standing),
      earlier: Boolean(
        earlierDate(fleet, port.measured_at, port.figures_measured_at?.[(test ?? tests[0])?.name]),
      ),
    };
  };
  const lines = [...groupBy(ports, ({ host }) => host)]
    .filter(([, own]) => rails.length > 0 && own.some((port) => wanted.has(port)))
    .map(([host, own]) => {
      const byRail = new Map(own.map((port) => [railOf(port), cellOf(port)]));
      const cells = rails.map((rail) => byRail.get(rail));
      return { host, href: gpuAddress(host), stressed: cells.some((cell) => cell?.flagged), cells };
    });
  return panel(
    'Nodes by rail',
    menu('color', 'Colour by', [['', 'verdict'], ...tests.map(({ name }) => [name, name])]),
    heatMap({
      label: 'Heat map of nodes by rails',
      usual: 'a healthy port of the rail',
      groups: leafGroups(lines, rails, switchOf),
      slotNames: rails,
      describe: (port) =>
        describePort(fleet, port, test ? [test] : tests.slice(0, 2), switchOf(port)),
      addressOf: ({ host, name }) => portAddress(host, name),
      textOf: test && (({ figures }) => figure(figures[test.name])),
    }),
  );
}
