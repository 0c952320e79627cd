// GPUs with their headline figures, a row each.
import { NOTABLE_SHARE, lossOf } from '../charts/scale.js';
import { el } from '../core/dom.js';
import { STANDINGS, lastFiguresDate, relativeFigure, rowName, worstOf } from '../core/fleet.js';
import { change, figure, unitName } from '../core/format.js';
import { known } from '../core/lists.js';
import { gpuAddress } from '../core/route.js';
import { ago, agoBefore, earlierText, tag } from './layout.js';
import { mainTable } from './table.js';
import { badge } from './verdict.js';

/**
 * The change that a ratio means, stressed if it is a notable loss.
 * @param {number | undefined} ratio @param {Test} test
 */
export function delta(ratio, test) {
  if (ratio === undefined) return undefined;
  return el('span', lossOf(ratio, test) >= NOTABLE_SHARE ? 'delta worse' : 'delta', change(ratio));
}

/**
 * A figure in a table, over its change from the usual one if that is notable.
 * @param {Figured | undefined} owner
 * @param {Test} test @param {number | undefined} ratio
 */
export function figureCell(owner, test, ratio = 1) {
  const earlier = earlierText(owner?.figures_measured_at?.[test.name]);
  return [
    el(
      'span',
      { class: earlier && 'earlier', 'data-tip': earlier },
      figure(owner?.figures[test.name]),
    ),
    Math.abs(ratio - 1) >= NOTABLE_SHARE && el('small', '', delta(ratio, test)),
  ];
}

/**
 * When a row was measured, and its oldest figure.
 * @param {string} [time] @param {Figured} [owner]
 */
export function measuredCell(time, owner) {
  const [oldest] = known(Object.values(owner?.figures_measured_at ?? {})).sort();
  const which = lastFiguresDate(owner) ? 'figures ' : 'some ';
  return [
    time ? ago(time) : 'never',
    oldest && el('small', 'earlier', which, agoBefore(oldest, time)),
  ];
}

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
