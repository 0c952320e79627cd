// Pointing at the heat map's cells, by mouse or by keys. The map is one stop for the Tab key.
import { svg } from '../core/dom.js';
import { gpuAddress } from '../core/route.js';
import { announce, hideTip, showTip } from '../parts/tip.js';
import { cellAt, cellCorner } from './heat-grid.js';

/**
 * @param {SVGSVGElement} map @param {import('./heat-grid.js').Grid} grid
 * @param {Row[][]} lines @param {(row: Row) => string} describe
 */
export function addCursor(map, grid, lines, describe) {
  const frame = svg('rect', { class: 'cursor', width: grid.cellWidth, height: grid.cellHeight, rx: 2 });
  let [node, slot] = [0, 0];
  const moveTo = (/** @type {number} */ toNode, /** @type {number} */ toSlot) => {
    node = Math.max(0, Math.min(lines.length - 1, toNode));
    slot = Math.max(0, Math.min(lines[node].length - 1, toSlot));
    const [x, y] = cellCorner(grid, node, slot);
    frame.setAttribute('transform', `translate(${x} ${y})`);
    map.append(frame);
    showTip(describe(lines[node][slot]), frame.getBoundingClientRect());
  };
  const leave = () => { frame.remove(); hideTip(); };
  const open = (whole = false) =>
    location.assign(gpuAddress(lines[node][0].node.host, whole ? undefined : lines[node][slot].gpu?.index));
  const point = (/** @type {MouseEvent} */ event) => {
    const { left, top } = map.getBoundingClientRect();
    const [overNode, overSlot] = cellAt(grid, event.clientX - left, event.clientY - top);
    if (!lines[overNode]) return leave();
    moveTo(overNode, overSlot);
    return event.type === 'click' && open(overSlot < 0);
  };
  map.addEventListener('pointermove', point);
  map.addEventListener('click', point);
  map.addEventListener('pointerleave', leave);
  map.addEventListener('blur', leave);
  map.addEventListener('keydown', (event) => {
    const target = {
      ArrowUp: [node - 1, slot], ArrowDown: [node + 1, slot], ArrowLeft: [node, slot - 1],
      ArrowRight: [node, slot + 1], PageUp: [node - grid.lines, slot], PageDown: [node + grid.lines, slot],
      Home: [0, 0], End: [lines.length, slot],
    }[event.key];
    if (event.key === 'Enter') open();
    if (!target || event.altKey) return;
    event.preventDefault();
    moveTo(target[0], target[1]);
    announce(describe(lines[node][slot]));
  });
}
