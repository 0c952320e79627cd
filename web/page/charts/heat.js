// The node-by-GPU heat map. All cells of one shade are one path, so 16,384 cost little.
import { el, fitted, svg } from '../core/dom.js';
import { VERDICTS, relativeFigure, rowName } from '../core/fleet.js';
import { amount, change, figure } from '../core/format.js';
import { extent, groupBy } from '../core/lists.js';
import { tipText } from '../parts/tip.js';
import { glyph } from '../parts/verdict.js';
import { addCursor } from './heat-cursor.js';
import { cellCorner, fitGrid } from './heat-grid.js';
import { chartText, clipped, shadeOf, textWidth } from './scale.js';

/**
 * @typedef {import('./heat-grid.js').Grid} HeatGrid
 * @typedef {{ row: Row, place: string, x: number, y: number, width: number, shade: string }}
 *   HeatCell
 */

const HEAT_CONTROL = {
  id: 'heat',
  class: 'chart heat',
  tabindex: 0,
  role: 'application',
  'aria-label': 'Heat map of nodes by GPUs. Arrow keys move, Enter opens a GPU.',
};

const NAME_CHARACTERS = 14;

/** More marks of one kind than this would hide the map, so they are shrunk or thinned out. */
const PINS_MAX = 400;

/** The glyphs at their plainest, as corners in a box of 4. @type {Record<string, number[][]>} */
// prettier-ignore
const PLAIN_SHAPES = {
  critical: [[1, 0], [3, 0], [4, 1], [4, 3], [3, 4], [1, 4], [0, 3], [0, 1]],
  warning: [[2, 0], [4, 4], [0, 4]],
  unknown: [[1, 1], [3, 1], [3, 3], [1, 3]],
};

/** @param {HeatCell[]} cells @param {HeatGrid} grid */
function cellPaths(cells, { cellHeight }) {
  // A stroke with round joins gives the corners their radius.
  const radius = cellHeight >= 11 ? 2 : 0;
  const inset = radius + (cellHeight >= 16 ? 1 : 0.5);
  const box = (/** @type {HeatCell} */ { x, y, width }) => {
    const [left, right] = [Math.round(x) + inset, Math.round(x + width) - inset];
    return `M${left} ${y + inset}H${right}v${cellHeight - 2 * inset}H${left}z`;
  };
  return [...groupBy(cells, ({ shade }) => shade)].map(([shade, alike]) =>
    svg('path', {
      class: `cells ${shade}`,
      'stroke-width': 2 * radius,
      d: alike.map(box).join(''),
      'shape-rendering': !radius && 'crispEdges',
    }),
  );
}

/**
 * Marks that may be larger than their cells; pointing at one means its cell.
 * @param {HeatCell[]} cells @param {(cell: HeatCell) => SVGElement} draw
 */
function pins(cells, draw) {
  const every = Math.ceil(cells.length / PINS_MAX);
  return cells
    .filter((_, i) => i % every === 0)
    .map((cell) => svg('g', { 'data-cell': cell.place }, draw(cell)));
}

/**
 * A shape within each of the cells, all in one path.
 * @param {HeatCell[]} cells @param {HeatGrid} grid @param {Verdict} verdict
 */
function plainShapes(cells, { cellWidth, cellHeight }, verdict) {
  const unit = Math.min(cellWidth, cellHeight) / 5;
  const shape = (/** @type {HeatCell} */ { x, y, width }) => {
    const corners = PLAIN_SHAPES[verdict].map(([right, down]) => [
      x + width / 2 + (right - 2) * unit,
      y + cellHeight / 2 + (down - 2) * unit,
    ]);
    return `M${corners.join(' ')}z`;
  };
  return svg('path', { class: `shapes ${verdict}`, d: cells.map(shape).join('') });
}

/**
 * A glyph on whatever is flagged, or on all of a few, the worst on top.
 * @param {HeatCell[]} cells @param {HeatGrid} grid
 */
function verdictMarks(cells, grid) {
  const { cellHeight } = grid;
  const size = Math.max(11, Math.min(16, cellHeight - 4));
  return VERDICTS.filter((verdict) => verdict !== 'ok' || cells.length <= 8)
    .reverse()
    .map((verdict) => {
      const alike = cells.filter(({ shade }) => shade === verdict);
      return alike.length > PINS_MAX
        ? plainShapes(alike, grid, verdict)
        : pins(alike, ({ x, y, width }) => glyph(verdict, x + width / 2, y + cellHeight / 2, size));
    });
}

/**
 * Figures where they fit. Where cells are tiny, the greatest losses are drawn larger.
 * @param {HeatCell[]} cells @param {HeatGrid} grid @param {Test} test
 */
function figureMarks(cells, { cellWidth, cellHeight }, test) {
  if (cellWidth >= 44)
    return cells.map(({ row, x, y, width, shade }) => {
      const text = figure(row.gpu?.figures[test.name]);
      return chartText(x + width / 2, y + cellHeight / 2, text, `middle on ${shade}`);
    });
  return (
    cellHeight < 9 &&
    ['shade1', 'shade0'].map((loss) =>
      pins(
        cells.filter(({ shade }) => shade === loss),
        ({ x, y, width }) =>
          svg('circle', {
            class: `cells ${loss}`,
            cx: x + width / 2,
            cy: y + cellHeight / 2,
            r: 4,
          }),
      ),
    )
  );
}

/**
 * Host names, or where they do not fit the first of some columns.
 * @param {Row[][]} lines @param {HeatGrid} grid @param {number} slots @param {number} width
 */
function lineMarks(lines, grid, slots, width) {
  const every =
    grid.lines *
    Math.ceil(
      (textWidth(clipped(lines[lines.length - 1][0].node.host, NAME_CHARACTERS)) + 16) /
        grid.columnWidth,
    );
  return lines.map(([{ node }], i) => {
    const [x, y] = cellCorner(grid, i, 0);
    const name = clipped(node.host, NAME_CHARACTERS);
    const stress = node.verdict === 'ok' ? '' : 'strong';
    return [
      grid.labelWidth
        ? chartText(x - 6, y + grid.cellHeight / 2, name, `end ${stress}`)
        : i % every === 0 && x + textWidth(name) < width && chartText(x, y - 9, name, 'start'),
      grid.labelWidth > 0 &&
        i % grid.lines === 0 &&
        Array.from({ length: slots }, (_, slot) =>
          chartText(
            x + (slot + 0.5) * grid.cellWidth,
            y - 9,
            lines.find(({ length }) => length === slots)?.[slot].gpu?.index,
          ),
        ),
    ];
  });
}

/**
 * A frame and a glyph for each node with a finding of its own.
 * @param {HeatCell[]} firsts Of each line. @param {HeatGrid} grid @param {number} slots
 */
function nodeFrames(firsts, { cellWidth, cellHeight: height }, slots) {
  const flagged = firsts.filter(({ row }) => row.gpu && row.nodeVerdict !== 'ok');
  const size = { width: slots * cellWidth, height, rx: 2 };
  return [
    flagged.map(({ row, x, y }) =>
      svg('rect', { class: `frame ${row.nodeVerdict}`, x, y, ...size }),
    ),
    pins(
      flagged.map((cell) => ({ ...cell, place: cell.place.replace(/0$/, '-1') })),
      ({ row, x, y }) => glyph(row.nodeVerdict, x + size.width, y + height / 2, 11),
    ),
  ];
}

/** @param {Fleet} fleet @param {Row} row @param {Test | undefined} test */
function describeCell(fleet, row, test) {
  const ratio = test && relativeFigure(fleet, row.gpu, test);
  return tipText(
    `${rowName(row)}: ${row.verdict}`,
    row.gpu?.model,
    test &&
      `${test.name}: ${amount(row.gpu?.figures[test.name], test.unit)}${ratio ? `, ${change(ratio)}` : ''}`,
    ...row.findings.slice(0, 3).map(({ code, summary }) => `${code}: ${summary}`),
  );
}

/**
 * Shows the nodes that have any of the rows, shaded by a test or else by verdict.
 * @param {Fleet} fleet @param {Row[]} rows @param {Test | undefined} test
 */
export function heatMap(fleet, rows, test) {
  const wanted = new Set(rows);
  const lines = [...fleet.rowsByHost.values()].filter((line) =>
    line.some((row) => wanted.has(row)),
  );
  const [, slots] = extent(lines.map(({ length }) => length));
  const [, nameWidth] = extent(
    lines.map(([{ node }]) => textWidth(clipped(node.host, NAME_CHARACTERS)) + 10),
  );
  const shade = (/** @type {Row} */ row) => {
    if (!wanted.has(row)) return 'dimmed';
    return test ? shadeOf(relativeFigure(fleet, row.gpu, test)) : row.verdict;
  };
  const draw = (/** @type {number} */ width) => {
    const grid = fitGrid(lines.length, slots, nameWidth, width);
    const cells = lines.flatMap((line, node) =>
      line.map((row, slot) => {
        const [x, y] = cellCorner(grid, node, slot);
        const span = grid.cellWidth * (row.gpu ? 1 : slots);
        return { row, place: `${node} ${slot}`, x, y, width: span, shade: shade(row) };
      }),
    );
    const map = svg(
      'svg',
      { ...HEAT_CONTROL, width, height: grid.height },
      cellPaths(cells, grid),
      lineMarks(lines, grid, slots, width),
      nodeFrames(
        cells.filter(({ place }) => place.endsWith(' 0')),
        grid,
        slots,
      ),
      test ? figureMarks(cells, grid, test) : verdictMarks(cells, grid),
    );
    addCursor(map, grid, lines, (row) => describeCell(fleet, row, test));
    return map;
  };
  return lines.length ? fitted(draw) : el('p', 'remark', 'No node to show.');
}
