// One card by its UUID, wherever it is now, and also after it has left.
import { getHistory, getTicket, unlessAbsent } from '../core/api.js';
import { el } from '../core/dom.js';
import { getFleet, rowName } from '../core/fleet.js';
import { known } from '../core/lists.js';
import { gpuAddress, setting } from '../core/route.js';
import { ago } from '../parts/ages.js';
import { reportBanners, simulatedBanner } from '../parts/banners.js';
import { ticketButton } from '../parts/controls.js';
import { heading, remark } from '../parts/layout.js';
import { icon } from '../parts/verdict.js';
import { cardHistory } from './history.js';
import { medianAmong } from './results.js';

/** @param {Row | undefined} row @param {Sighting | undefined} last */
function whereabouts(row, last) {
  const link = (/** @type {string} */ href, /** @type {string} */ text) => el('a', { href }, text);
  if (row)
    return ['It is now ', link(gpuAddress(row.node.host, row.gpu?.index), rowName(row)), '.'];
  return [
    'No node lists this card now.',
    last && [' It was last seen in ', link(gpuAddress(last.host), last.host), ' '],
    last?.measured_at && [ago(last.measured_at), '.'],
  ];
}

/** @param {Route} route @returns {Promise<View>} */
export async function cardView({ path: [, uuid] }) {
  const [fleet, past, ticket] = await Promise.all([
    getFleet(setting('run')),
    getHistory(uuid),
    getTicket(uuid, setting('run')).catch(unlessAbsent),
  ]);
  const row = fleet.rows.find(({ gpu }) => gpu?.uuid === uuid);
  const last = past?.history.at(-1);
  const title = past?.serial ? `Card ${past.serial}` : uuid;
  const headlines = fleet.tests.filter(({ headline }) => headline);
  return {
    title,
    content: [
      row ? reportBanners(fleet, [row.node]) : simulatedBanner(known([last])),
      heading(
        row && icon(row.verdict, true),
        title,
        [past?.model, past?.serial && uuid],
        ticketButton(ticket),
      ),
      remark(whereabouts(row, last)),
      past &&
        cardHistory(past, headlines, medianAmong(fleet.report.cohorts[row?.gpu?.cohort ?? -1])),
    ],
  };
}
