// The fleet's GPUs as a heat map, shaded by verdict or by a test.
import { heatMap } from '../charts/heat.js';
import { shadeOf } from '../charts/scale.js';
import {
  earlierDate,
  isFlagged,
  lastFiguresDate,
  relativeFigure,
  rowName,
  verdictOf,
} from '../core/fleet.js';
import { amount, change, figure, utc } from '../core/format.js';
import { known } from '../core/lists.js';
import { gpuAddress, setting } from '../core/route.js';
import { earlierText } from '../parts/ages.js';
import { menu } from '../parts/controls.js';
import { findingText } from '../parts/findings.js';
import { panel } from '../parts/layout.js';
import { tipText } from '../parts/tip.js';

/**
 * The date of what a cell shows, if that is earlier: its figure's or, for a verdict, that of the
 * findings or else the figures that it rests on.
 * @param {Fleet} fleet @param {Row} row @param {Test | undefined} test
 */
function earlierOf(fleet, { node, gpu, verdict, findings }, test) {
  if (test) return earlierDate(fleet, node.measured_at, gpu?.figures_measured_at?.[test.name]);
  const dates = findings.flatMap((one) =>
    isFlagged(verdict) && verdictOf(one) === verdict ? [one.measured_at ?? node.measured_at] : [],
  );
  return earlierDate(fleet, dates.sort().at(-1) ?? lastFiguresDate(gpu) ?? node.measured_at);
}

/** @param {Fleet} fleet @param {Row} row @param {Test | undefined} test */
function describeGpu(fleet, row, test) {
  const ratio = test && relativeFigure(row.gpu, test);
  const earlier = earlierOf(fleet, row, test);
  return tipText(
    `${rowName(row)}: ${row.verdict}`,
    row.gpu?.model,
    test &&
      `${test.name}: ${amount(row.gpu?.figures[test.name], test.unit)}${ratio ? `, ${change(ratio)}` : ''}`,
    earlierText(earlier) ?? (row.node.measured_at && `Measured ${utc(row.node.measured_at)}`),
    ...row.findings.slice(0, 3).map(findingText),
  );
}

/** Shows the nodes that have any of the rows. @param {Fleet} fleet @param {Row[]} rows */
export function gpuMapPanel(fleet, rows) {
  const test = fleet.headlines.find(({ name }) => name === setting('color'));
  const wanted = new Set(rows);
  /** @param {Row} row @param {boolean} isFirst Of its node. @returns {HeatCell<Row>} */
  const cellOf = (row, isFirst) => ({
    item: row,
    shade: !wanted.has(row)
      ? 'dimmed'
      : test
        ? shadeOf(relativeFigure(row.gpu, test), test)
        : row.verdict,
    flagged: wanted.has(row) && (isFlagged(row.verdict) || (isFirst && isFlagged(row.nodeVerdict))),
    earlier: Boolean(earlierOf(fleet, row, test)),
    wide: !row.gpu,
  });
  const nodes = [...fleet.rowsByHost.values()].filter((own) => own.some((row) => wanted.has(row)));
  const indices = [...new Set(known(nodes.flat().map(({ gpu }) => gpu?.index)))].sort(
    (a, b) => a - b,
  );
  const lines = nodes.map((own) => {
    const [{ node, gpu, nodeVerdict, hostStanding }] = own;
    const byIndex = new Map(own.map((row, i) => [row.gpu?.index, cellOf(row, i === 0)]));
    return {
      host: node.host,
      href: gpuAddress(node.host),
      stressed: isFlagged(hostStanding),
      frame: gpu && nodeVerdict !== 'ok' ? nodeVerdict : undefined,
      cells: gpu ? indices.map((index) => byIndex.get(index)) : [...byIndex.values()],
    };
  });
  return panel(
    'Nodes by GPU',
    menu('color', 'Colour by', [
      ['', 'verdict'],
      ...fleet.headlines.map(({ name }) => [name, name]),
    ]),
    heatMap({
      label: 'Heat map of nodes by GPUs',
      usual: 'the usual figure',
      groups: [{ lines }],
      slotNames: indices.length ? indices.map(String) : [''],
      describe: (row) => describeGpu(fleet, row, test),
      addressOf: ({ node, gpu }) => gpuAddress(node.host, gpu?.index),
      textOf: test && (({ gpu }) => figure(gpu?.figures[test.name])),
    }),
  );
}
