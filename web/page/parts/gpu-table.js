// GPUs with their headline figures, a row each.
import { el } from '../core/dom.js';
import { VERDICTS, relativeFigure, worstOf } from '../core/fleet.js';
import { change, figure, unitName } from '../core/format.js';
import { gpuAddress } from '../core/route.js';
import { ago, tag } from './layout.js';
import { mainTable } from './table.js';
import { badge } from './verdict.js';

/** Smaller differences between like GPUs are noise. */
const NOTABLE_SHARE = 0.03;

/**
 * The change that a ratio means, stressed if it is a notable loss.
 * @param {number | undefined} ratio @param {Test} test
 */
export function delta(ratio, test) {
  if (ratio === undefined) return undefined;
  const loss = test.lower_is_better ? ratio - 1 : 1 - ratio;
  return el('span', loss >= NOTABLE_SHARE ? 'delta worse' : 'delta', change(ratio));
}

/** @param {Fleet} fleet @param {Test} test @returns {import('./table.js').Column<Row>} */
function figureColumn(fleet, test) {
  return {
    title: test.name,
    unit: unitName(test.unit),
    kind: 'number',
    order: ({ gpu }) => gpu?.figures[test.name],
    cell: ({ gpu }) => {
      const ratio = relativeFigure(fleet, gpu, test) ?? 1;
      return [
        Math.abs(ratio - 1) >= NOTABLE_SHARE && [delta(ratio, test), ' '],
        figure(gpu?.figures[test.name]),
      ];
    },
  };
}

/** @param {Row} row */
function rowVerdict({ verdict, nodeVerdict }) {
  return worstOf([verdict, nodeVerdict]) === verdict
    ? badge(verdict)
    : badge(nodeVerdict, `node ${nodeVerdict}`);
}

/** @param {Fleet} fleet @param {Row[]} rows @param {string} usualSort */
export function gpuTable(fleet, rows, usualSort) {
  const mixed = fleet.report.nodes.some(({ source }) => source !== fleet.report.nodes[0].source);
  return mainTable(
    'GPUs',
    [
      {
        title: 'verdict',
        cell: rowVerdict,
        order: ({ verdict, nodeVerdict }) => VERDICTS.indexOf(worstOf([verdict, nodeVerdict])),
      },
      {
        title: 'host',
        order: ({ node }) => node.host,
        cell: ({ node }) => [
          el('a', { href: gpuAddress(node.host) }, node.host),
          mixed && node.source !== 'measured' && tag(node.source, node.source),
        ],
      },
      {
        title: 'GPU',
        order: ({ gpu }) => gpu?.index,
        cell: ({ node, gpu }) =>
          gpu ? el('a', { href: gpuAddress(node.host, gpu.index) }, `GPU ${gpu.index}`) : '–',
      },
      {
        title: 'model',
        kind: 'quiet',
        order: ({ gpu }) => gpu?.model,
        cell: ({ gpu }) => gpu?.model ?? '–',
      },
      ...fleet.headlines.map((test) => figureColumn(fleet, test)),
      {
        title: 'measured',
        kind: 'quiet',
        order: ({ node }) => node.measured_at,
        cell: ({ node }) => (node.measured_at ? ago(node.measured_at) : 'never'),
      },
    ],
    rows,
    usualSort,
  );
}
