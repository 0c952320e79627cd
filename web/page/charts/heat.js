// A heat map of nodes by their GPUs or ports, with its labels, frames and legend.
import { el, fitted, svg } from '../core/dom.js';
import { isFlagged } from '../core/fleet.js';
import { differingParts, shortNames } from '../core/hosts.js';
import { extent } from '../core/lists.js';
import { legend, remark } from '../parts/layout.js';
import { badge, glyph } from '../parts/verdict.js';
import { cursorFrame, cursorListeners } from './heat-cursor.js';
import { cellCorner, fitGrid } from './heat-grid.js';
import { cellPaths, earlierCorners, figureMarks, pins, verdictMarks } from './heat-marks.js';
import { SHADE_KEYS, chartText, clipped, textWidth } from './scale.js';

/** @typedef {import('./heat-grid.js').Grid} HeatGrid */

const NAME_CHARACTERS = { wanted: 12, most: 24 };

/** @param {string[]} names */
function labelsOf(names) {
  const labels = shortNames(names, NAME_CHARACTERS.wanted);
  return names.map((name) => clipped(labels.get(name) ?? name, NAME_CHARACTERS.most));
}

/**
 * Each line's host and each slot's name, or where they do not fit the first host of some columns.
 * @param {Heat<any>} heat @param {HeatGrid} grid @param {HeatLine<any>[]} lines
 * @param {string[]} labels @param {number} width
 */
function lineLabels({ slotNames, groups }, grid, lines, labels, width) {
  if (!grid.labelWidth) {
    const every = Math.ceil((extent(labels.map(textWidth))[1] + 16) / grid.columnWidth);
    return grid.columns.map(({ x, y, first }, i) => {
      const fits = i % every === 0 && x + textWidth(labels[first]) < width;
      return !groups[0].name && fits && chartText(x, y - 9, labels[first], 'start');
    });
  }
  const slotLabels = [slotNames, differingParts(slotNames)].find((names) =>
    names.every((name) => name.length <= 2 || textWidth(name) <= grid.cellWidth - 3),
  );
  return [
    lines.map(({ stressed }, i) => {
      const [x, y] = cellCorner(grid, i, 0);
      return chartText(x - 6, y + grid.cellHeight / 2, labels[i], stressed ? 'end strong' : 'end');
    }),
    grid.columns.map(({ x, y }) =>
      slotLabels?.map((name, slot) => chartText(x + (slot + 0.5) * grid.cellWidth, y - 9, name)),
    ),
  ];
}

/**
 * Each group's name, and a frame around its slots that have a verdict of their own.
 * @param {Heat<any>} heat @param {HeatGrid} grid
 */
function groupMarks({ groups }, grid) {
  const room = Math.floor((grid.columnWidth - grid.labelWidth - 4) / textWidth('n'));
  const labels = shortNames(
    groups.map(({ name = '' }) => name),
    room,
  );
  return grid.columns.map(({ x, y, count, group }) => {
    const { name, href, verdict = 'ok', slotVerdicts = [] } = groups[group];
    const [flagged, titleY] = [isFlagged(verdict), y - grid.top + 17];
    const label = clipped(labels.get(name ?? '') ?? '', room);
    const frame = (/** @type {Verdict} */ own, /** @type {number} */ slot) => {
      const end = [...slotVerdicts, 'ok'].findIndex((other, at) => at > slot && other !== own);
      const size = { width: (end - slot) * grid.cellWidth, height: count * grid.cellHeight, rx: 2 };
      return svg('rect', { class: `frame whole ${own}`, x: x + slot * grid.cellWidth, y, ...size });
    };
    return [
      slotVerdicts.map(
        (own, slot) => isFlagged(own) && own !== slotVerdicts[slot - 1] && frame(own, slot),
      ),
      name &&
        svg(
          'a',
          { href, tabindex: -1, 'aria-label': `${name}: ${verdict}`, 'data-tip': name },
          flagged && glyph(verdict, x - 7, titleY, 11),
          chartText(x, titleY, label, flagged ? 'title strong' : 'title'),
        ),
    ];
  });
}

/**
 * A frame and a glyph for each node with a finding of its own.
 * @param {HeatLine<any>[]} lines @param {HeatGrid} grid @param {number} slots
 */
function nodeFrames(lines, grid, slots) {
  const size = { width: slots * grid.cellWidth, height: grid.cellHeight, rx: 2 };
  const framed = lines.flatMap(({ frame }, i) => {
    const [x, y] = cellCorner(grid, i, 0);
    return frame ? [{ frame, x, y, place: `${i} -1` }] : [];
  });
  return [
    framed.map(({ frame, x, y }) => svg('rect', { class: `frame ${frame}`, x, y, ...size })),
    pins(framed, ({ frame, x, y }) => glyph(frame, x + size.width, y + size.height / 2, 11)),
  ];
}

/** @template T @param {Heat<T>} heat @param {HeatLine<T>[]} lines @param {number} width */
function drawHeat(heat, lines, width) {
  const { groups, slotNames, textOf, label } = heat;
  const labels = labelsOf(lines.map(({ host }) => host));
  const sizes = groups[0].name ? groups.map((group) => group.lines.length) : lines.length;
  const grid = fitGrid(sizes, slotNames.length, extent(labels.map(textWidth))[1] + 12, width);
  const cells = lines.flatMap((line, at) =>
    line.cells.flatMap((cell, slot) => {
      const [x, y] = cellCorner(grid, at, slot);
      const span = grid.cellWidth * (cell?.wide ? slotNames.length : 1);
      return cell ? [{ cell, place: `${at} ${slot}`, x, y, width: span }] : [];
    }),
  );
  return svg(
    'svg',
    {
      id: 'heat',
      class: 'chart heat',
      tabindex: 0,
      role: 'application',
      'aria-label': `${label}. Arrow keys move, n and p go to the next and the previous flagged cell, Enter opens it.`,
      width,
      height: grid.height,
      ...cursorListeners(heat, grid, lines),
    },
    cellPaths(cells, grid),
    earlierCorners(cells, grid),
    lineLabels(heat, grid, lines, labels, width),
    groupMarks(heat, grid),
    nodeFrames(lines, grid, slotNames.length),
    textOf ? figureMarks(cells, grid, textOf) : verdictMarks(cells, grid),
    cursorFrame(heat, grid, lines),
  );
}

/** @param {Heat<any>} heat @param {HeatLine<any>[]} lines */
function heatLegend({ textOf, groups, usual }, lines) {
  const has = (/** @type {(cell: HeatCell<any>) => unknown} */ test) =>
    lines.some(({ cells }) => cells.some((cell) => cell && test(cell)));
  /** @type {Standing[]} */
  const signs = ['critical', 'warning', 'unknown'];
  if (has(({ shade }) => shade === 'pending')) signs.push('pending');
  /** @type {[string, Child][]} */
  const keys = textOf
    ? [...SHADE_KEYS, ['', `from ${usual}`]]
    : [...signs.map((sign) => /** @type {[string, Child]} */ (['', badge(sign)])), ['ok', 'ok']];
  if (has(({ shade }) => shade === 'blank'))
    keys.push(['blank', textOf ? 'nothing to compare' : 'not in use']);
  if (has(({ earlier }) => earlier)) keys.push(['corner', 'from an earlier run']);
  if (lines.some(({ frame }) => frame)) keys.push(['frame', 'finding on the node']);
  if (groups.some(({ slotVerdicts }) => slotVerdicts?.some(isFlagged)))
    keys.push(['frame whole warning', 'slow switch']);
  if (has(({ flagged }) => flagged))
    keys.push(['', ['press ', el('kbd', '', 'n'), ' for the next flagged']]);
  return legend(keys);
}

/** @template T @param {Heat<T>} heat */
export function heatMap(heat) {
  const lines = heat.groups.flatMap((group) => group.lines);
  if (lines.length === 0) return remark('No node to show.');
  return [fitted((width) => drawHeat(heat, lines, width), 'map'), heatLegend(heat, lines)];
}
