// The past of a card, across runs and slots, or of a port.
import { curveChart } from '../charts/curve.js';
import { el, joined } from '../core/dom.js';
import { counted, unitName, utc } from '../core/format.js';
import { address } from '../core/route.js';
import { section, tag, testLink } from '../parts/layout.js';
import { mainTable } from '../parts/table.js';

/** @typedef {(test: Test) => number | undefined} PeersOf */

/** @param {Sighting[]} sightings @param {Test} test @param {number | undefined} peers */
function trendTile(sightings, test, peers) {
  const times = sightings.map(({ measured_at: time }) => utc(time));
  const oneDay = times.every((time) => time.startsWith(times[0].slice(0, 10)));
  const values = sightings.map(({ figures }) => figures[test.name]);
  return (
    values.some((value) => value !== undefined) &&
    el(
      'div',
      { class: 'card tile', 'data-key': test.name },
      el('header', '', el('h3', '', testLink(test)), el('span', 'quiet', unitName(test.unit))),
      curveChart({
        steps: times.map((time) => (oneDay ? time.slice(11, 16) : time.slice(5, 10))),
        series: [
          { label: 'measured', kind: 'own0', values },
          { label: 'peers now', kind: 'peers', values: values.map(() => peers) },
        ],
        notes: sightings.map(({ run, findings }) => [`run ${run}`, ...findings].join('\n')),
        unit: test.unit,
        zoomed: true,
        height: 110,
      }),
    )
  );
}

/**
 * @param {Sighting[]} sightings @param {Test[]} tests @param {PeersOf} peersOf
 * @param {(sighting: Sighting) => (string | number)[]} pathOf
 * @param {import('../parts/table.js').Column<Sighting>[]} columns Besides those that all have.
 */
export function historySection(sightings, tests, peersOf, pathOf, columns) {
  const runCell = (/** @type {Sighting} */ sighting) => [
    el('a', { href: address(pathOf(sighting), { run: sighting.run }) }, sighting.run),
    tag(sighting.tests && `only ${sighting.tests.join(',')}`),
  ];
  return section(
    'History',
    el('span', 'quiet', counted(sightings.length, 'run')),
    sightings.length > 1 &&
      el(
        'div',
        'grid small',
        tests.map((test) => trendTile(sightings, test, peersOf(test))),
      ),
    el(
      'div',
      'card flush',
      mainTable(
        'History',
        [
          { title: 'run', cell: runCell },
          { title: 'measured', cell: ({ measured_at: time }) => utc(time) },
          ...columns,
          { title: 'findings', cell: ({ findings }) => findings.join(', ') || 'none' },
        ],
        sightings.toReversed(),
        ({ run }) => run,
      ),
    ),
  );
}

/** @param {CardHistory} past @param {Test[]} tests @param {PeersOf} peersOf */
export function cardHistory(past, tests, peersOf) {
  return historySection(
    past.history,
    tests,
    peersOf,
    ({ host, index }) => ['node', host, 'gpu', index],
    [
      {
        title: 'place',
        cell: ({ host, index, pci_bus_id: slot }) => joined([host, `GPU ${index}`, slot]),
      },
      { title: 'driver', cell: ({ driver_version: version }) => version ?? '–' },
    ],
  );
}
