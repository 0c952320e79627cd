// The top of the fleet view: the verdict in a sentence, and the counts.
import { el } from '../core/dom.js';
import { STANDINGS, standingOf, verdictOf } from '../core/fleet.js';
import { counted, exact, listed } from '../core/format.js';
import { groupBy } from '../core/lists.js';
import { addressWith, setting, viewAddress } from '../core/route.js';
import { dataAge } from '../parts/ages.js';
import { heading } from '../parts/layout.js';
import { badge, icon } from '../parts/verdict.js';
import { burnInSentence } from './burn-in.js';

/** @param {Fleet} fleet @param {Standing[]} verdicts @param {string[]} verb Singular and plural. */
function whoseVerdict({ report, rows, rowsByHost, findings }, verdicts, verb) {
  const gpus = rows.filter(({ gpu, verdict }) => gpu && verdicts.includes(verdict)).length;
  const nodes = [...rowsByHost.values()].filter(([{ nodeVerdict }]) =>
    verdicts.includes(nodeVerdict),
  ).length;
  const network = findings.some(
    (one) => one.host === undefined && verdicts.includes(verdictOf(one)),
  );
  const parts = [
    gpus && `${exact(gpus)} of ${counted(report.summary.gpus, 'GPU')}`,
    nodes && counted(nodes, 'node'),
    network && (gpus || nodes ? 'the network' : 'The network'),
  ];
  return `${listed(parts) || 'The fleet'} ${verb[gpus + nodes + Number(network) > 1 ? 1 : 0]}`;
}

/** What is waived is no alarm, but not healthy either. @param {Finding[]} findings */
export function waivedText(findings) {
  const waived = findings.filter(({ waiver }) => waiver).length;
  return waived > 0 && counted(waived, 'waived finding');
}

/** @param {Fleet} fleet */
export function verdictSentence(fleet) {
  const { verdict, summary, scope } = fleet.report;
  const soFar = fleet.measuring ? ' so far' : '';
  if (verdict === 'warning' || verdict === 'critical')
    return (
      whoseVerdict(fleet, ['critical', 'warning'], ['needs attention', 'need attention']) + soFar
    );
  if (soFar) return 'Measuring: no fault so far';
  if (summary.nodes === 0) return 'Nothing has been measured yet';
  if (verdict === 'unknown')
    return whoseVerdict(fleet, ['unknown'], ['has no verdict', 'have no verdict']);
  if (waivedText(fleet.findings) && !scope) return 'No GPU needs attention';
  const all = summary.gpus === 1 ? 'The GPU' : `All ${exact(summary.gpus)} GPUs`;
  if (scope) return `${all} passed a limited check`;
  return `${all} ${summary.gpus === 1 ? 'is' : 'are'} healthy`;
}

/**
 * A tile for each verdict, which filters by it. "pending" shows only while something is.
 * @param {string} noun @param {Standing[]} subjects @param {Standing[]} [nodes]
 */
export function countTiles(noun, subjects, nodes) {
  const [ofSubjects, ofNodes] = [subjects, nodes ?? []].map((all) => groupBy(all, (is) => is));
  const tile = (/** @type {Standing} */ verdict) => {
    const chosen = setting('verdict') === verdict;
    const [count, nodeCount] = [ofSubjects, ofNodes].map((of) => of.get(verdict)?.length ?? 0);
    return (
      (verdict !== 'pending' || count + nodeCount > 0) &&
      el(
        'a',
        {
          id: `count-${verdict}`,
          class: count || nodeCount ? verdict : 'nil',
          'aria-current': chosen && 'true',
          href: addressWith({ verdict: chosen ? null : verdict }),
        },
        badge(verdict),
        el('span', 'big', exact(count), el('small', '', count === 1 ? noun : `${noun}s`)),
        nodes && el('span', 'quiet', counted(nodeCount, 'node')),
      )
    );
  };
  return el('div', 'counts', STANDINGS.map(tile));
}

/** @param {Fleet} fleet */
export function overview(fleet) {
  const { verdict, summary, run } = fleet.report;
  return heading(
    icon(standingOf(verdict, fleet.measuring), true),
    verdictSentence(fleet),
    [
      run?.partition_host_count
        ? `${exact(summary.nodes)} of the ${counted(run.partition_host_count, 'node')} of ` +
          `${run.partition}`
        : counted(summary.nodes, 'node'),
      dataAge(fleet.report),
      waivedText(fleet.findings),
      run && (run.scope ? `run ${run.id}, ${run.scope}` : `${run.suite} run ${run.id}`),
      run?.burn_in && el('a', { href: viewAddress('burn-in') }, burnInSentence(run, run.burn_in)),
      run?.job && `job ${run.job}`,
    ],
    countTiles(
      'GPU',
      fleet.rows.flatMap((row) => (row.gpu ? [row.verdict] : [])),
      [...fleet.rowsByHost.values()].map(([{ hostStanding }]) => hostStanding),
    ),
  );
}
