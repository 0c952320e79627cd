// One GPU: its findings, its figures against its cohort and its hardware, its facts and its past.
import { ApiError, getHistory } from '../core/api.js';
import { el } from '../core/dom.js';
import { rowName } from '../core/fleet.js';
import { differingFacts, factList } from '../parts/facts.js';
import { findingList } from '../parts/findings.js';
import { ago, heading, panel, section } from '../parts/layout.js';
import { icon } from '../parts/verdict.js';
import { historySection } from './history.js';
import { getHost, nodeTabs, statusText } from './node.js';
import { resultTable } from './result-table.js';
import { chapterSections, headlineSection, readingsOf } from './results.js';

/** Headline figures in the shape of full results. @param {Figures} figures @returns {Results} */
function bareResults(figures) {
  return Object.fromEntries(Object.entries(figures).map(([name, median]) => [name, { median }]));
}

/** @param {Route} route @returns {Promise<View>} */
export async function gpuView({ path: [, host, , index] }) {
  const { fleet, detail, rows, node, banners } = await getHost(host);
  const row = rows.find(({ gpu }) => String(gpu?.index) === index);
  if (!row?.gpu) throw new ApiError(404, `${host} lists no GPU ${index}.`);
  const { gpu, findings } = row;
  const whole = detail?.gpus.find((one) => one.index === gpu.index);
  const cohort = (detail?.cohorts ?? fleet.report.cohorts).find(({ id }) => id === gpu.cohort);
  const readings = readingsOf(fleet.tests, whole?.results ?? bareResults(gpu.figures), cohort);
  const [oldest] = readings.flatMap(({ result }) => result.measured_at ?? []).sort();
  const past = await getHistory(gpu.uuid).catch((/** @type {Error} */ error) => error);
  return {
    title: rowName(row),
    content: [
      banners,
      heading(icon(gpu.verdict, true), rowName(row), [
        statusText(whole ?? gpu),
        gpu.model,
        gpu.pci_bus_id,
        gpu.uuid,
        node.measured_at && ['measured ', ago(node.measured_at)],
        oldest && oldest !== node.measured_at && ['oldest result ', ago(oldest)],
      ]),
      nodeTabs(node, gpu.index),
      el(
        'div',
        'split lopsided',
        findings.length > 0 && panel('Findings', undefined, findingList(findings)),
        whole &&
          differingFacts(whole.facts, cohort?.usual_facts).length > 0 &&
          panel('Unlike its peers', undefined, factList(whole.facts, cohort?.usual_facts, [])),
      ),
      headlineSection(readings, gpu, whole?.ceilings ?? { memory: cohort?.pin_rate }),
      chapterSections(readings),
      whole &&
        Object.keys(whole.facts).length > 0 &&
        section(
          'Facts',
          undefined,
          el('div', 'card columns', factList(whole.facts, cohort?.usual_facts)),
        ),
      past instanceof Error
        ? section('History', undefined, el('p', 'remark', past.message))
        : past && historySection(past, fleet.headlines),
      whole && resultTable(readings),
    ],
  };
}
