// Where a heat map's cells lie. A node is a line of cells, and the lines wrap into columns. Where
// the nodes come in groups, each group begins a column, and the columns wrap into bands.

const GRID_HEIGHT = { plain: 470, grouped: 760 };
const GRID_TOP = 18;
const TITLE_HEIGHT = 22;
const GROUP_LINES_MAX = 32;
const CELL_HEIGHT = { most: 34, labelled: 11, least: 4 };

/**
 * @typedef {{ x: number, y: number, first: number, count: number, group: number }} GridColumn
 *   The corner of its first cell, and its lines.
 * @typedef {object} Grid
 * @property {number} cellWidth @property {number} cellHeight Both include the gap.
 * @property {number} labelWidth Zero where the lines are too close to label.
 * @property {number} columnWidth @property {number} lines In a full column.
 * @property {number} top The room above a column. @property {number} height
 * @property {GridColumn[]} columns @property {GridColumn[]} columnOf For each line.
 */

/**
 * How many lines a column has, and how many columns stand side by side.
 * @param {number | number[]} nodes @param {number} cellHeight @param {number} fitting
 */
function shapeOf(nodes, cellHeight, fitting) {
  if (typeof nodes === 'number') {
    const needed = Math.ceil(nodes / Math.floor(GRID_HEIGHT.plain / cellHeight));
    const across = Math.max(1, Math.min(needed, fitting));
    return { lines: Math.ceil(nodes / across), across, top: GRID_TOP, fits: needed <= fitting };
  }
  const lines = Math.min(GROUP_LINES_MAX, Math.max(...nodes));
  const columns = nodes.reduce((sum, size) => sum + Math.ceil(size / lines), 0);
  const across = Math.max(1, Math.min(columns, fitting));
  const top = TITLE_HEIGHT + (cellHeight >= CELL_HEIGHT.labelled ? GRID_TOP + 6 : 4);
  const height = Math.ceil(columns / across) * (top + lines * cellHeight);
  return { lines, across, top, fits: fitting > 0 && height <= GRID_HEIGHT.grouped };
}

/**
 * The largest cells with which the fleet fits, or else the smallest that can be seen.
 * @param {number | number[]} nodes Their count, or that of each group.
 * @param {number} slots @param {number} nameWidth @param {number} width @returns {Grid}
 */
export function fitGrid(nodes, slots, nameWidth, width) {
  const grouped = typeof nodes !== 'number';
  for (let cellHeight = grouped ? 26 : CELL_HEIGHT.most; ; cellHeight--) {
    const labelWidth = cellHeight >= CELL_HEIGHT.labelled ? nameWidth : 0;
    const gap = labelWidth ? 14 : cellHeight + (grouped ? 12 : 0);
    const fitting = Math.floor((width + gap) / (labelWidth + slots * cellHeight + gap));
    const { lines, across, top, fits } = shapeOf(nodes, cellHeight, fitting);
    if (!fits && cellHeight > CELL_HEIGHT.least) continue;
    // A node's glyph stands out to the right of its line.
    const room = (width - 6 + gap) / across - gap - labelWidth;
    const widest = Math.min(2.2 * cellHeight, room / slots);
    const cellWidth = labelWidth || widest < 6 ? widest : Math.floor(widest);
    const columnWidth = labelWidth + slots * cellWidth + gap;
    const bandHeight = top + lines * cellHeight;
    /** @type {GridColumn[]} */
    const columns = [];
    let first = 0;
    [nodes].flat().forEach((size, group) => {
      for (let left = size; left > 0; left -= lines) {
        const x = (columns.length % across) * columnWidth + labelWidth;
        const y = Math.floor(columns.length / across) * bandHeight + top;
        columns.push({ x, y, first, count: Math.min(left, lines), group });
        first += Math.min(left, lines);
      }
    });
    const columnOf = columns.flatMap((column) => Array(column.count).fill(column));
    const height = Math.ceil(columns.length / across) * bandHeight + 2;
    return {
      cellWidth,
      cellHeight,
      labelWidth,
      columnWidth,
      lines,
      top,
      height,
      columns,
      columnOf,
    };
  }
}

/** The top left corner of a cell. @param {Grid} grid @param {number} line @param {number} slot */
export function cellCorner(grid, line, slot) {
  const { x, y, first } = grid.columnOf[line];
  return [x + slot * grid.cellWidth, y + (line - first) * grid.cellHeight];
}

/**
 * The line and slot at a point. The slot is negative over a label, and the line outside all.
 * @param {Grid} grid @param {number} x @param {number} y
 */
export function cellAt({ columns, labelWidth, columnWidth, cellWidth, cellHeight }, x, y) {
  const within = (/** @type {number} */ offset, /** @type {number} */ size) =>
    offset >= 0 && offset < size;
  const column = columns.find(
    (one) =>
      within(x - one.x + labelWidth, columnWidth) && within(y - one.y, one.count * cellHeight),
  );
  if (!column) return [-1, -1];
  return [
    column.first + Math.floor((y - column.y) / cellHeight),
    Math.floor((x - column.x) / cellWidth),
  ];
}
