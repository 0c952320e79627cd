// A card's past, across runs and slots.
import { curveChart } from '../charts/curve.js';
import { getHistory } from '../core/api.js';
import { el, joined } from '../core/dom.js';
import { getFleet } from '../core/fleet.js';
import { counted, unitName, utc } from '../core/format.js';
import { address, gpuAddress, setting } from '../core/route.js';
import { simulatedBanner } from '../parts/banners.js';
import { heading, remark, section } from '../parts/layout.js';
import { mainTable } from '../parts/table.js';

/** @param {Sighting[]} sightings @param {Test} test */
function trendTile(sightings, test) {
  const times = sightings.map(({ measured_at: time }) => utc(time));
  const oneDay = times.every((time) => time.startsWith(times[0].slice(0, 10)));
  const chart = curveChart({
    steps: times.map((time) => (oneDay ? time.slice(11, 16) : time.slice(5, 10))),
    series: [
      {
        label: test.name,
        kind: 'own0',
        values: sightings.map(({ figures }) => figures[test.name]),
      },
    ],
    notes: sightings.map(({ run, findings }) => [`run ${run}`, ...findings].join('\n')),
    unit: test.unit,
    zoomed: true,
    height: 110,
  });
  return (
    chart &&
    el(
      'div',
      'card tile',
      el('header', '', el('h3', '', test.name), el('span', 'quiet', unitName(test.unit))),
      chart,
    )
  );
}

/** @param {CardHistory} past @param {Test[]} tests */
export function historySection({ history: sightings }, tests) {
  return section(
    'History',
    el('span', 'quiet', counted(sightings.length, 'run')),
    sightings.length > 1 &&
      el(
        'div',
        'grid quarters',
        tests.map((test) => trendTile(sightings, test)),
      ),
    el(
      'div',
      'card flush',
      mainTable(
        'History',
        [
          {
            title: 'run',
            cell: ({ run, host, index }) =>
              el('a', { href: address(['node', host, 'gpu', index], { run }) }, run),
          },
          { title: 'measured', cell: ({ measured_at: time }) => utc(time) },
          {
            title: 'place',
            cell: ({ host, index, pci_bus_id: slot }) => joined([host, `GPU ${index}`, slot]),
          },
          { title: 'driver', cell: ({ driver_version: version }) => version ?? '–' },
          { title: 'findings', cell: ({ findings }) => findings.join(', ') || 'none' },
        ],
        [...sightings].reverse(),
      ),
    ),
  );
}

/**
 * A card by its UUID, wherever it is now, and also after it has left.
 * @param {Route} route @returns {Promise<View>}
 */
export async function cardView({ path: [, uuid] }) {
  const [fleet, past] = await Promise.all([getFleet(setting('run')), getHistory(uuid)]);
  const row = fleet.rows.find(({ gpu }) => gpu?.uuid === uuid);
  const last = past?.history.at(-1);
  return {
    title: uuid,
    content: [
      last && simulatedBanner([last]),
      heading(undefined, uuid, [past?.model, past?.serial && `serial ${past.serial}`]),
      remark(
        row
          ? [
              'It is now ',
              el(
                'a',
                { href: gpuAddress(row.node.host, row.gpu?.index) },
                `${row.node.host} GPU ${row.gpu?.index}`,
              ),
              '.',
            ]
          : 'No node lists this card now.',
      ),
      past &&
        historySection(
          past,
          fleet.tests.filter(({ headline }) => headline),
        ),
    ],
  };
}
