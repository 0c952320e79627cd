// One GPU: its findings, its figures against its cohort and its hardware, its facts and its past.
import { ApiError, getHistory, getTicket, unlessAbsent } from '../core/api.js';
import { el } from '../core/dom.js';
import { rowName, usualFigure } from '../core/fleet.js';
import { known } from '../core/lists.js';
import { address, setting } from '../core/route.js';
import { measuredText } from '../parts/ages.js';
import { ticketButton } from '../parts/controls.js';
import { differingFacts, factList } from '../parts/facts.js';
import { findingList } from '../parts/findings.js';
import { heading, panel, section } from '../parts/layout.js';
import { icon } from '../parts/verdict.js';
import { cardHistory } from './history.js';
import { getHost, nodeTabs, statusText } from './host.js';
import { resultTable } from './result-table.js';
import {
  bareResults,
  chapterSections,
  headlineSection,
  medianAmong,
  readingsOf,
} from './results.js';

/**
 * @param {Row} row @param {GpuDetail | undefined} whole @param {Reading[]} readings
 * @param {Child} aside
 */
function gpuHeading(row, whole, readings, aside) {
  const { gpu, node } = row;
  const serial = known([whole?.facts.serial]).map((text) => `serial ${text}`);
  return heading(
    icon(row.verdict, true),
    rowName(row),
    [
      gpu && statusText(whole ?? gpu),
      gpu?.model,
      ...serial,
      gpu?.pci_bus_id,
      gpu?.uuid && el('a', { href: address(['card', gpu.uuid]) }, gpu.uuid),
      measuredText(
        node,
        readings.map(({ result }) => result.measured_at),
      ),
    ],
    aside,
  );
}

/** @param {Route} route @returns {Promise<View>} */
export async function gpuView({ path: [, host, , index] }) {
  const { fleet, detail, rows, banners } = await getHost(host);
  const row = rows.find(({ gpu }) => String(gpu?.index) === index);
  if (!row?.gpu) throw new ApiError(404, `${host} lists no GPU ${index}`);
  const { gpu, findings } = row;
  const whole = detail?.gpus.find((one) => one.index === gpu.index);
  const summarized = fleet.report.cohorts.find(({ id }) => id === gpu.cohort);
  const cohort = detail?.cohorts.find(({ id }) => id === gpu.cohort);
  const peersOf = (/** @type {Test} */ test) =>
    medianAmong(cohort)(test) ?? medianAmong(summarized)(test);
  const readings = readingsOf(fleet.tests, { ...bareResults(gpu), ...whole?.results }, peersOf);
  const [past, ticket] = await Promise.all([
    getHistory(gpu.uuid).catch(unlessAbsent),
    getTicket(gpu.uuid, setting('run')).catch(unlessAbsent),
  ]);
  const facts = whole?.facts ?? {};
  return {
    title: rowName(row),
    content: [
      banners,
      gpuHeading(row, whole, readings, ticketButton(ticket)),
      nodeTabs(rows, detail, gpu.index),
      el(
        'div',
        'split lopsided',
        findings.length > 0 && panel('Findings', undefined, findingList(findings)),
        differingFacts(facts, cohort?.usual_facts).length > 0 &&
          panel('Unlike its peers', undefined, factList(facts, cohort?.usual_facts, [])),
      ),
      headlineSection(
        readings.filter(({ test }) => test.headline),
        (test) => usualFigure(gpu, test),
        whole?.ceilings ?? { memory: summarized?.pin_rate },
      ),
      chapterSections(readings),
      Object.keys(facts).length > 0 &&
        section(
          'Facts',
          undefined,
          el('div', 'card columns', factList(facts, cohort?.usual_facts)),
        ),
      past && cardHistory(past, fleet.headlines, peersOf),
      whole && resultTable(readings),
    ],
  };
}
