// Ports with their figures, a row each.
import { el } from '../core/dom.js';
import { STANDINGS, relativeFigure, standingOf } from '../core/fleet.js';
import { unitName } from '../core/format.js';
import { gpuAddress, portAddress } from '../core/route.js';
import { measuredCell } from './ages.js';
import { figureCell } from './figures.js';
import { badge } from './verdict.js';

/**
 * The network is a run's last phase, so its ports wait for the end.
 * @param {Fleet} fleet @param {Port & { host: string }} port
 */
export function portStanding({ report, rowsByHost }, { host, verdict, figures }) {
  const hasRunsFigures = report.run && Object.keys(figures).length > 0;
  const isInRun = rowsByHost.get(host)?.[0].node.pending !== undefined;
  return standingOf(verdict, isInRun && !hasRunsFigures);
}

/** Those that some port has a figure of. @param {Fleet} fleet @param {Port[]} ports */
export function portTests({ tests }, ports) {
  return tests.filter(
    ({ name, subject }) => subject === 'port' && ports.some(({ figures }) => name in figures),
  );
}

/**
 * @param {Fleet} fleet @param {PortRow[]} ports @returns {import('./table.js').Column<PortRow>[]}
 */
export function portColumns(fleet, ports) {
  return [
    {
      title: 'verdict',
      order: (port) =>
        port.in_use === false ? undefined : STANDINGS.indexOf(portStanding(fleet, port)),
      cell: (port) =>
        port.in_use === false
          ? el('span', 'quiet', 'not in use')
          : badge(portStanding(fleet, port)),
    },
    {
      title: 'host',
      kind: 'name',
      order: ({ host }) => host,
      cell: ({ host }) => el('a', { href: gpuAddress(host) }, host),
    },
    {
      title: 'port',
      order: ({ name }) => name,
      cell: ({ host, name }) => el('a', { href: portAddress(host, name) }, name),
    },
    { title: 'switch', order: (port) => port.switch, cell: (port) => port.switch ?? '–' },
    {
      title: 'state',
      kind: 'quiet',
      order: ({ state }) => state,
      cell: ({ state }) => state ?? '–',
    },
    ...portTests(fleet, ports).map((test) => ({
      title: test.name,
      unit: unitName(test.unit),
      kind: 'number',
      order: (/** @type {PortRow} */ { figures }) => figures[test.name],
      cell: (/** @type {PortRow} */ port) =>
        figureCell(port, test, port.verdict === 'ok' ? undefined : relativeFigure(port, test)),
    })),
    { title: 'measured', kind: 'quiet', cell: (port) => measuredCell(port.measured_at, port) },
  ];
}
