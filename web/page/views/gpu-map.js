// The fleet's GPUs as a heat map, shaded by verdict or by a test.
import { heatMap } from '../charts/heat.js';
import { shadeOf } from '../charts/scale.js';
import { earlierDate, isFlagged, relativeFigure, rowName } from '../core/fleet.js';
import { amount, change, figure, utc } from '../core/format.js';
import { gpuAddress, setting } from '../core/route.js';
import { findingText } from '../parts/findings.js';
import { earlierText, menu, panel } from '../parts/layout.js';
import { tipText } from '../parts/tip.js';

/** @param {Fleet} fleet @param {Row} row @param {Test | undefined} test */
function earlierOf(fleet, { node, gpu }, test) {
  return earlierDate(fleet, node.measured_at, test && gpu?.figures_measured_at?.[test.name]);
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
  /** @param {Row} row @param {number} slot @returns {HeatCell<Row>} */
  const cellOf = (row, slot) => ({
    item: row,
    shade: !wanted.has(row)
      ? 'dimmed'
      : test
        ? shadeOf(relativeFigure(row.gpu, test), test)
        : row.verdict,
    flagged:
      wanted.has(row) && (isFlagged(row.verdict) || (slot === 0 && isFlagged(row.nodeVerdict))),
    earlier: Boolean(earlierOf(fleet, row, test)),
    wide: !row.gpu,
  });
  const nodes = [...fleet.rowsByHost.values()].filter((own) => own.some((row) => wanted.has(row)));
  const lines = nodes.map((own) => {
    const [{ node, gpu, nodeVerdict, hostStanding }] = own;
    return {
      host: node.host,
      href: gpuAddress(node.host),
      stressed: isFlagged(hostStanding),
      frame: gpu && nodeVerdict !== 'ok' ? nodeVerdict : undefined,
      cells: own.map(cellOf),
    };
  });
  const fullest = nodes.reduce((a, b) => (b.length > a.length ? b : a), []);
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
      slotNames: fullest.map(({ gpu }) => String(gpu?.index ?? '')),
      describe: (row) => describeGpu(fleet, row, test),
      addressOf: ({ node, gpu }) => gpuAddress(node.host, gpu?.index),
      textOf: test && (({ gpu }) => figure(gpu?.figures[test.name])),
    }),
  );
}
