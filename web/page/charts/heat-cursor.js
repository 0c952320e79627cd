// Pointing at the heat map's cells, by mouse or by keys. The map is one stop for the Tab key.
import { svg } from '../core/dom.js';
import { gpuAddress } from '../core/route.js';
import { announce, hideTip, showTip } from '../parts/tip.js';
import { cellAt, cellCorner } from './heat-grid.js';

/**
 * How many nodes and slots each key moves.
 * @param {import('./heat-grid.js').Grid} grid @param {number} nodes
 * @returns {Record<string, number[] | undefined>}
 */
function keySteps({ lines }, nodes) {
  return {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
    PageUp: [-lines, 0],
    PageDown: [lines, 0],
    Home: [-nodes, 0],
    End: [nodes, 0],
  };
}

/**
 * @param {MouseEvent} event @param {SVGSVGElement} map @param {import('./heat-grid.js').Grid} grid
 */
function cellUnder({ target, clientX, clientY }, map, grid) {
  const pinned =
    target instanceof Element && target.closest('[data-cell]')?.getAttribute('data-cell');
  const { left, top } = map.getBoundingClientRect();
  return pinned ? pinned.split(' ').map(Number) : cellAt(grid, clientX - left, clientY - top);
}

/**
 * @param {SVGSVGElement} map @param {import('./heat-grid.js').Grid} grid @param {Row[][]} lines
 * @param {(row: Row) => string} describe
 */
export function addCursor(map, grid, lines, describe) {
  const frame = svg('rect', {
    class: 'cursor',
    width: grid.cellWidth,
    height: grid.cellHeight,
    rx: 2,
  });
  let [node, slot] = [0, 0];
  const moveTo = (/** @type {number} */ toNode, /** @type {number} */ toSlot) => {
    node = Math.max(0, Math.min(lines.length - 1, toNode));
    slot = Math.max(0, Math.min(lines[node].length - 1, toSlot));
    const [x, y] = cellCorner(grid, node, slot);
    frame.setAttribute('transform', `translate(${x} ${y})`);
    map.append(frame);
    showTip(describe(lines[node][slot]), frame.getBoundingClientRect());
  };
  const leave = () => {
    frame.remove();
    hideTip();
  };
  const open = (whole = false) =>
    location.assign(
      gpuAddress(lines[node][0].node.host, whole ? undefined : lines[node][slot].gpu?.index),
    );
  const point = (/** @type {MouseEvent} */ event) => {
    const [overNode, overSlot] = cellUnder(event, map, grid);
    if (!lines[overNode]) return leave();
    moveTo(overNode, overSlot);
    return event.type === 'click' && open(overSlot < 0);
  };
  map.addEventListener('pointermove', point);
  map.addEventListener('click', point);
  map.addEventListener('pointerleave', leave);
  map.addEventListener('blur', leave);
  map.addEventListener('keydown', (event) => {
    const step = keySteps(grid, lines.length)[event.key];
    if (event.key === 'Enter') open();
    if (!step || event.altKey) return;
    event.preventDefault();
    moveTo(node + step[0], slot + step[1]);
    announce(describe(lines[node][slot]));
  });
}
