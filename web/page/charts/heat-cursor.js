// Pointing at a heat map's cells, by mouse or by keys. The map is one stop for the Tab key.
import { svg } from '../core/dom.js';
import { announce, hideTip, showTip } from '../parts/tip.js';
import { cellAt, cellCorner } from './heat-grid.js';

/** @typedef {import('./heat-grid.js').Grid} CursorGrid */

/** By the host's name, so that it stays on its cell when the data changes. */
const heatCursor = { host: '', slot: 0 };

/**
 * How many lines and slots each key moves.
 * @param {CursorGrid} grid @returns {Record<string, number[] | undefined>}
 */
function keySteps({ lines, columnOf: { length } }) {
  return {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
    PageUp: [-lines, 0],
    PageDown: [lines, 0],
    Home: [-length, 0],
    End: [length, 0],
  };
}

/** @param {HeatLine<any>[]} lines */
function cursorPlace(lines) {
  const line = lines.findIndex(({ host }) => host === heatCursor.host);
  return line < 0 ? [0, 0] : [line, Math.min(heatCursor.slot, lines[line].cells.length - 1)];
}

/**
 * The flagged cell after the cursor or before it, going round at the ends.
 * @param {HeatLine<any>[]} lines @param {boolean} forward
 */
function nextFlagged(lines, forward) {
  const flagged = lines.flatMap(({ cells }, line) =>
    cells.flatMap((cell, slot) => (cell?.flagged ? [[line, slot]] : [])),
  );
  const [line, slot] = cursorPlace(lines);
  const isPlaced = lines[line].host === heatCursor.host;
  const offset = (/** @type {number[]} */ place) => place[0] - line || place[1] - slot;
  if (forward) return flagged.find((place) => !isPlaced || offset(place) > 0) ?? flagged[0];
  return flagged.findLast((place) => offset(place) < 0) ?? flagged.at(-1);
}

/** @param {CursorGrid} grid @param {HeatLine<any>[]} lines */
function cursorTransform(grid, lines) {
  const [line, slot] = cursorPlace(lines);
  return `translate(${cellCorner(grid, line, slot).join(' ')})`;
}

/** @template T @param {Heat<T>} heat @param {HeatLine<T>[]} lines */
function cursorText({ describe }, lines) {
  const [line, slot] = cursorPlace(lines);
  const item = lines[line].cells[slot]?.item;
  return item ? describe(item) : `${lines[line].host}: nothing here`;
}

/** @template T @param {Heat<T>} heat @param {CursorGrid} grid @param {HeatLine<T>[]} lines */
export function cursorFrame(heat, grid, lines) {
  const { cellWidth: width, cellHeight: height } = grid;
  const transform = cursorTransform(grid, lines);
  const text = cursorText(heat, lines);
  return svg('rect', { class: 'cursor', width, height, rx: 2, transform, 'data-text': text });
}

/** @param {MouseEvent & { currentTarget: Element }} event @param {CursorGrid} grid */
function cellUnder({ target, currentTarget, clientX, clientY }, grid) {
  const pinned =
    target instanceof Element && target.closest('[data-cell]')?.getAttribute('data-cell');
  const { left, top } = currentTarget.getBoundingClientRect();
  return pinned ? pinned.split(' ').map(Number) : cellAt(grid, clientX - left, clientY - top);
}

/**
 * The listeners of a map that holds a cursorFrame.
 * @template T @param {Heat<T>} heat @param {CursorGrid} grid @param {HeatLine<T>[]} lines
 * @returns {Attributes}
 */
export function cursorListeners(heat, grid, lines) {
  const cell = () => lines[cursorPlace(lines)[0]].cells[cursorPlace(lines)[1]];
  const open = (whole = false) => {
    const item = cell()?.item;
    location.assign(item && !whole ? heat.addressOf(item) : lines[cursorPlace(lines)[0]].href);
  };
  const moveTo = (/** @type {Element} */ map, /** @type {number[]} */ to, byKey = true) => {
    const { host, cells } = lines[Math.max(0, Math.min(lines.length - 1, to[0]))];
    Object.assign(heatCursor, { host, slot: Math.max(0, Math.min(cells.length - 1, to[1])) });
    const frame = /** @type {Element} */ (map.querySelector('.cursor'));
    const text = cursorText(heat, lines);
    frame.setAttribute('data-text', text);
    frame.setAttribute('transform', cursorTransform(grid, lines));
    if (byKey) frame.scrollIntoView({ block: 'nearest' });
    if (byKey) announce(text);
    showTip(frame, 'data-text');
  };
  const point = (/** @type {MouseEvent & { currentTarget: Element }} */ event) => {
    const [line, slot] = cellUnder(event, grid);
    const isOnLink = event.target instanceof Element && event.target.closest('a');
    if (isOnLink || !lines[line]) return hideTip();
    moveTo(event.currentTarget, [line, slot], false);
    if (slot < 0) hideTip();
    return event.type === 'click' && open(slot < 0);
  };
  const press = (/** @type {KeyboardEvent & { currentTarget: Element }} */ event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === 'Enter') open();
    const step = keySteps(grid)[event.key];
    const jumps = ['n', 'p'].includes(event.key);
    if (!step && !jumps) return;
    event.preventDefault();
    const to = step
      ? cursorPlace(lines).map((at, i) => at + step[i])
      : nextFlagged(lines, event.key === 'n');
    if (to) moveTo(event.currentTarget, to);
    else announce('Nothing is flagged.');
  };
  return { onpointermove: point, onclick: point, onkeydown: press, onblur: hideTip };
}
