// A burn-in: which passes failed, and how a node's GPUs bore the load beside their peers.
import { curveChart } from '../charts/curve.js';
import { passChart } from '../charts/passes.js';
import { RUNS_AT_ONCE, getNode, getRuns, unlessAbsent } from '../core/api.js';
import { el } from '../core/dom.js';
import { STANDINGS, getFleet, isFlagged, standingOf } from '../core/fleet.js';
import { counted, duration, exact, unitName, utc } from '../core/format.js';
import { address, setting } from '../core/route.js';
import { earlierTag } from '../parts/ages.js';
import { passUnderWay, reportBanners, runLink } from '../parts/banners.js';
import { menu } from '../parts/controls.js';
import { findingList } from '../parts/findings.js';
import { card, heading, overflowBox, panel, remark, section, testLink } from '../parts/layout.js';
import { mainTable } from '../parts/table.js';
import { badge, icon } from '../parts/verdict.js';

/** @param {Run} run @param {BurnIn} burnIn */
export function burnInSentence({ state }, { passes_done: done, passes_failed: failed }) {
  const soFar = state === 'measuring' ? ' so far' : '';
  if (failed) return `${exact(failed)} of ${counted(done, 'pass')} failed${soFar}`;
  if (done === 0) return soFar ? 'The first pass is under way' : 'No pass was finished';
  return `No failure in ${counted(done, 'pass')}${soFar}`;
}

/** @param {Fleet} fleet @param {Run} run @param {BurnIn} burnIn */
function burnInHeading({ report }, run, burnIn) {
  const { started_at: from, finished_at: to, state } = run;
  return heading(
    icon(standingOf(report.verdict, state === 'measuring'), true),
    burnInSentence(run, burnIn),
    [
      `${counted(report.summary.gpus, 'GPU')} on ${counted(report.summary.nodes, 'node')}`,
      run.scope ?? `${run.suite} suite`,
      `started ${utc(from)}`,
      state === 'measuring'
        ? passUnderWay(burnIn)
        : from && to && `took ${duration((Date.parse(to) - Date.parse(from)) / 1000)}`,
      ['run ', runLink(run)],
    ],
  );
}

/** @param {Run} run @param {BurnIn} burnIn */
function failedPasses({ id }, { passes, passes_failed: count }) {
  const failed = passes.filter(({ verdict }) => verdict !== 'ok');
  /** @type {import('../parts/table.js').Column<Pass>[]} */
  const columns = [
    { title: 'pass', cell: ({ number }) => exact(number) },
    { title: 'verdict', cell: ({ verdict }) => badge(verdict) },
    { title: 'ended', cell: ({ finished_at: time }) => utc(time) },
    {
      title: 'hosts',
      kind: 'prose',
      cell: ({ hosts }) => hosts && el('a', { href: address([], { run: id, q: hosts }) }, hosts),
    },
    { title: 'findings', kind: 'prose', cell: ({ codes }) => codes?.join(', ') },
  ];
  return (
    failed.length > 0 &&
    section(
      'Passes with findings',
      failed.length < count &&
        el('span', 'quiet', `${exact(failed.length)} of ${exact(count)} are listed`),
      el(
        'div',
        'card flush',
        mainTable('Passes with findings', columns, failed, ({ number }) => String(number)),
      ),
    )
  );
}

/**
 * One test's curve for each of a node's GPUs, up to three flagged ones stressed.
 * @param {Test} test @param {GpuDetail[]} gpus
 */
function loadCard(test, gpus) {
  const curves = gpus
    .flatMap(({ index, verdict, results: { [test.name]: result } }) =>
      result?.axis && result.values
        ? [{ index, flagged: isFlagged(verdict), result, values: result.values }]
        : [],
    )
    .sort((a, b) => Number(b.flagged) - Number(a.flagged));
  if (curves.length === 0) return undefined;
  // The GPUs take their turns together, so a point of one curve is the same turn in the others.
  const { axis = [], usual_values: peers = [] } = curves.reduce((a, b) =>
    b.values.length > a.values.length ? b : a,
  ).result;
  const series = curves.map(({ index, flagged, values }, i) => ({
    label: `GPU ${index}`,
    kind: flagged && i < 3 ? `suspect suspect${i}` : 'sibling',
    values,
  }));
  return card(
    testLink(test),
    [earlierTag(curves.map(({ result }) => result.measured_at)), unitName(test.unit)],
    curveChart({
      steps: axis.map((seconds) => exact(Math.round(seconds))),
      axis: 'seconds of load',
      series: [...series, { label: 'peers', kind: 'peers', values: peers }],
      unit: test.unit,
      zoomed: true,
    }),
  );
}

/** By default for the worst node. @param {Fleet} fleet @param {string} run */
async function loadSection({ rowsByHost, tests }, run) {
  const nodes = [...rowsByHost.values()]
    .map(([row]) => row)
    .filter(({ gpu }) => gpu)
    .sort((a, b) => STANDINGS.indexOf(a.hostStanding) - STANDINGS.indexOf(b.hostStanding));
  const host = (nodes.find(({ node }) => node.host === setting('host')) ?? nodes[0])?.node.host;
  if (!host) return undefined;
  const detail = await getNode(host, run).catch(unlessAbsent);
  // The table lists the rates first, and here they matter least.
  const isRate = (/** @type {Test} */ { unit }) => Number(unit.endsWith('/s'));
  const cards = tests
    .toSorted((a, b) => isRate(a) - isRate(b))
    .flatMap((test) => (test.group === 'sustained' && detail && loadCard(test, detail.gpus)) || []);
  const options = nodes.map(({ node, hostStanding }) => [
    node.host,
    hostStanding === 'ok' ? node.host : `${node.host} (${hostStanding})`,
  ]);
  const lack = detail
    ? 'This node has had no sustained load, which the deep suite brings.'
    : 'This node’s detail is not here.';
  return section(
    'Power, temperature and clocks',
    [
      menu('host', 'Node', options, host),
      el('span', 'quiet', 'One pass: the newest, or after a finding the worst'),
    ],
    cards.length ? el('div', 'grid thirds', cards) : remark(lack),
  );
}

/** That of the run in view, or else the newest. @returns {Promise<View>} */
export async function burnInView() {
  const runs = await getRuns();
  const none =
    runs.length < RUNS_AT_ONCE
      ? 'There has been no burn-in'
      : `None of the newest ${RUNS_AT_ONCE} runs is a burn-in`;
  const id = setting('run') || (runs.find((run) => run.burn_in)?.id ?? '');
  const fleet = await getFleet(id);
  const { run } = fleet.report;
  const burnIn = run?.burn_in;
  const how = 'Start one with “fleetbw run --suite deep --duration 8h”, or with --passes.';
  return {
    title: run && burnIn ? burnInSentence(run, burnIn) : 'Burn-in',
    content: [
      reportBanners(fleet),
      run && burnIn
        ? [
            burnInHeading(fleet, run, burnIn),
            el(
              'div',
              'split stacked',
              panel('Passes', undefined, passChart(run, burnIn)),
              fleet.findings.length > 0 &&
                panel(
                  'Findings',
                  undefined,
                  overflowBox('List of findings', findingList(fleet.findings, { run: id })),
                ),
            ),
          ]
        : heading(undefined, run ? 'This run is no burn-in' : none, [how]),
      await loadSection(fleet, id),
      run && burnIn && failedPasses(run, burnIn),
    ],
  };
}
