// GPUs with their headline figures, a row each.
import { el } from '../core/dom.js';
import { STANDINGS, relativeFigure, rowName, worstOf } from '../core/fleet.js';
import { unitName } from '../core/format.js';
import { known } from '../core/lists.js';
import { gpuAddress } from '../core/route.js';
import { measuredCell } from './ages.js';
import { figureCell } from './figures.js';
import { tag } from './layout.js';
import { mainTable } from './table.js';
import { badge } from './verdict.js';

/** @param {Test} test @returns {import('./table.js').Column<Row>} */
function figureColumn(test) {
  return {
    title: test.name,
    unit: unitName(test.unit),
    kind: 'number',
    order: ({ gpu }) => gpu?.figures[test.name],
    cell: ({ gpu }) => figureCell(gpu, test, relativeFigure(gpu, test)),
  };
}

/** @param {Row} row */
function rowVerdict({ verdict, nodeVerdict }) {
  return worstOf([verdict, nodeVerdict]) === verdict
    ? badge(verdict)
    : badge(nodeVerdict, `node ${nodeVerdict}`);
}

/** @type {import('./table.js').Column<Row>} */
const MODEL_COLUMN = {
  title: 'model',
  kind: 'quiet name',
  order: ({ gpu }) => gpu?.model,
  cell: ({ gpu }) => gpu?.model ?? '–',
};

/** @param {Fleet} fleet @param {Row[]} rows @param {string} usualSort */
export function gpuTable(fleet, rows, usualSort) {
  const mixed = fleet.report.nodes.some(({ source }) => source !== fleet.report.nodes[0].source);
  const models = new Set(known(fleet.rows.map(({ gpu }) => gpu?.model)));
  return mainTable(
    'GPUs',
    [
      {
        title: 'verdict',
        cell: rowVerdict,
        order: ({ verdict, nodeVerdict }) => STANDINGS.indexOf(worstOf([verdict, nodeVerdict])),
      },
      {
        title: 'host',
        kind: 'name',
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
      ...(models.size > 1 ? [MODEL_COLUMN] : []),
      ...fleet.headlines.map(figureColumn),
      {
        title: 'measured',
        kind: 'quiet',
        order: ({ node }) => node.measured_at,
        cell: ({ node, gpu }) => measuredCell(node.measured_at, gpu),
      },
    ],
    rows,
    rowName,
    usualSort,
  );
}
