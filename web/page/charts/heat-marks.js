// What a heat map draws in its cells. All cells of one shade are one path, so 16,384 cost little.
import { svg } from '../core/dom.js';
import { STANDINGS } from '../core/fleet.js';
import { groupBy } from '../core/lists.js';
import { glyph } from '../parts/verdict.js';
import { chartText, textWidth } from './scale.js';

/**
 * @typedef {import('./heat-grid.js').Grid} MarkGrid
 * @typedef {{ cell: HeatCell<any>, place: string, x: number, y: number, width: number }} PlacedCell
 */

/** More marks of one kind than this would hide the map, so they are shrunk or thinned out. */
const PINS_MAX = 400;

/** The glyphs at their plainest, as corners in a box of 4. @type {Record<string, number[][]>} */
// prettier-ignore
const PLAIN_SHAPES = {
  critical: [[1, 0], [3, 0], [4, 1], [4, 3], [3, 4], [1, 4], [0, 3], [0, 1]],
  warning: [[2, 0], [4, 4], [0, 4]],
  unknown: [[1, 1], [3, 1], [3, 3], [1, 3]],
  pending: [[2, 1], [3, 2], [2, 3], [1, 2]],
};

/** @param {PlacedCell[]} cells @param {MarkGrid} grid */
export function cellPaths(cells, { cellHeight }) {
  // A stroke with round joins gives the corners their radius.
  const radius = cellHeight >= 11 ? 2 : 0;
  const inset = radius + (cellHeight >= 16 ? 1 : 0.5);
  const box = (/** @type {PlacedCell} */ { x, y, width }) => {
    const [left, right] = [Math.round(x) + inset, Math.round(x + width) - inset];
    return `M${left} ${y + inset}H${right}v${cellHeight - 2 * inset}H${left}z`;
  };
  return [...groupBy(cells, ({ cell }) => cell.shade)].map(([shade, alike]) =>
    svg('path', {
      class: `cells ${shade}`,
      'stroke-width': 2 * radius,
      d: alike.map(box).join(''),
      'shape-rendering': !radius && 'crispEdges',
    }),
  );
}

/**
 * Cuts off a corner of each cell whose figure is an earlier run's.
 * @param {PlacedCell[]} cells @param {MarkGrid} grid
 */
export function earlierCorners(cells, { cellWidth, cellHeight }) {
  const size = Math.min(9, 0.6 * Math.min(cellWidth, cellHeight));
  const d = cells
    .filter(({ cell }) => cell.earlier)
    .map(({ x, y }) => `M${x + 1} ${y + 1}h${size}l${-size} ${size}z`);
  return d.length > 0 && svg('path', { class: 'corners', d: d.join('') });
}

/**
 * Marks that may be larger than their cells; pointing at one means its cell.
 * @template {{ place: string }} C @param {C[]} cells @param {(cell: C) => SVGElement} draw
 */
export function pins(cells, draw) {
  const every = Math.ceil(cells.length / PINS_MAX);
  return cells
    .filter((_, i) => i % every === 0)
    .map((cell) => svg('g', { 'data-cell': cell.place }, draw(cell)));
}

/**
 * A shape within each of the cells, all in one path.
 * @param {PlacedCell[]} cells @param {MarkGrid} grid @param {Standing} verdict
 */
function plainShapes(cells, { cellWidth, cellHeight }, verdict) {
  const unit = Math.min(cellWidth, cellHeight) / 5;
  const shape = (/** @type {PlacedCell} */ { x, y, width }) => {
    const corners = PLAIN_SHAPES[verdict].map(([right, down]) => [
      x + width / 2 + (right - 2) * unit,
      y + cellHeight / 2 + (down - 2) * unit,
    ]);
    return `M${corners.join(' ')}z`;
  };
  return svg('path', { class: `shapes ${verdict}`, d: cells.map(shape).join('') });
}

/**
 * A glyph on whatever is not ok, or on all of a few, the worst on top.
 * @param {PlacedCell[]} cells @param {MarkGrid} grid
 */
export function verdictMarks(cells, grid) {
  const { cellHeight } = grid;
  const size = Math.max(11, Math.min(16, cellHeight - 4));
  return STANDINGS.filter((verdict) => verdict !== 'ok' || cells.length <= 8)
    .reverse()
    .map((verdict) => {
      const alike = cells.filter(({ cell }) => cell.shade === verdict);
      return alike.length > PINS_MAX || (verdict === 'pending' && cellHeight < 16)
        ? plainShapes(alike, grid, verdict)
        : pins(alike, ({ x, y, width }) => glyph(verdict, x + width / 2, y + cellHeight / 2, size));
    });
}

/**
 * Figures where they fit. Where cells are tiny, the greatest losses are drawn larger.
 * @param {PlacedCell[]} cells @param {MarkGrid} grid @param {(item: any) => string} textOf
 */
export function figureMarks(cells, { cellWidth, cellHeight }, textOf) {
  const texts = cellWidth >= 30 && cellHeight >= 14 && cells.map(({ cell }) => textOf(cell.item));
  if (texts && texts.every((text) => textWidth(text) + 4 <= cellWidth))
    return cells.map(({ cell, x, y, width }, i) =>
      chartText(x + width / 2, y + cellHeight / 2, texts[i], `middle on ${cell.shade}`),
    );
  return (
    cellHeight < 9 &&
    ['loss12', 'loss25', 'loss40', 'loss60'].map((loss) =>
      pins(
        cells.filter(({ cell }) => cell.shade === loss),
        ({ x, y, width }) =>
          svg('circle', {
            class: `cells ${loss}`,
            cx: x + width / 2,
            cy: y + cellHeight / 2,
            r: 3.5,
          }),
      ),
    )
  );
}
