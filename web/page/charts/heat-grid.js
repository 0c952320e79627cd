// Where the heat map's cells lie: a node is a line of cells, and the lines wrap into columns.

const GRID_HEIGHT = 470;
const GRID_TOP = 18;

/**
 * @typedef {object} Grid
 * @property {number} cellWidth @property {number} cellHeight Both include the gap.
 * @property {number} labelWidth Zero where the lines are too close to label.
 * @property {number} columnWidth @property {number} lines In each column.
 * @property {number} height
 */

/**
 * The largest cells with which the fleet fits, or else the smallest that can be seen.
 * @param {number} nodes @param {number} slots @param {number} nameWidth @param {number} width
 * @returns {Grid}
 */
export function fitGrid(nodes, slots, nameWidth, width) {
  for (let cellHeight = 34; ; cellHeight--) {
    const labelWidth = cellHeight >= 11 ? nameWidth : 0;
    const gap = labelWidth ? 14 : cellHeight;
    const fitting = Math.floor((width + gap) / (labelWidth + slots * cellHeight + gap));
    const needed = Math.ceil(nodes / Math.floor(GRID_HEIGHT / cellHeight));
    if (needed > fitting && cellHeight > 4) continue;
    const columns = Math.max(1, Math.min(needed, fitting));
    const room = (width + gap) / columns - gap - labelWidth;
    const widest = Math.min(2.2 * cellHeight, room / slots);
    const cellWidth = labelWidth || widest < 4 ? widest : Math.floor(widest);
    const lines = Math.ceil(nodes / columns);
    const columnWidth = labelWidth + slots * cellWidth + gap;
    return {
      cellWidth,
      cellHeight,
      labelWidth,
      columnWidth,
      lines,
      height: GRID_TOP + lines * cellHeight + 2,
    };
  }
}

/** The top left corner of a cell. @param {Grid} grid @param {number} node @param {number} slot */
export function cellCorner(grid, node, slot) {
  return [
    Math.floor(node / grid.lines) * grid.columnWidth + grid.labelWidth + slot * grid.cellWidth,
    GRID_TOP + (node % grid.lines) * grid.cellHeight,
  ];
}

/**
 * The node and slot at a point; the slot is negative over a label.
 * @param {Grid} grid @param {number} x @param {number} y
 */
export function cellAt(grid, x, y) {
  const line = Math.floor((y - GRID_TOP) / grid.cellHeight);
  const node =
    line >= 0 && line < grid.lines ? Math.floor(x / grid.columnWidth) * grid.lines + line : -1;
  return [node, Math.floor(((x % grid.columnWidth) - grid.labelWidth) / grid.cellWidth)];
}
