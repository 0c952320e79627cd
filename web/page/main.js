// Chooses the view that the address names, and draws it again when its data changes.
import { ApiError, beginAsking, embedded, isServed } from './core/api.js';
import { connect, connection, keepCurrent } from './core/connection.js';
import { byId, el } from './core/dom.js';
import { patch } from './core/patch.js';
import { address, currentRoute, setting, viewAddress } from './core/route.js';
import { takeTokenFromAddress } from './core/token.js';
import { refreshAges } from './parts/ages.js';
import { drawNotices } from './parts/notices.js';
import { present, watchStage } from './parts/stage.js';
import { offerThemes } from './parts/theme.js';
import { watchTips } from './parts/tip.js';
import { burnInView } from './views/burn-in.js';
import { cardView } from './views/card.js';
import { compareView } from './views/compare.js';
import { fleetView } from './views/fleet.js';
import { gpuView } from './views/gpu.js';
import { networkView } from './views/network.js';
import { nodeView } from './views/node.js';
import { portView } from './views/port.js';
import { runsView } from './views/runs.js';
import { testsView } from './views/tests.js';
import { troubleView } from './views/trouble.js';

/**
 * A "*" stands for any part. Those with a `tab` are in the menu, but in report.html not if `inFile`
 * says that it lacks their data. The tab of one that is `ofRun` stays on the run in view.
 */
const VIEWS = [
  { path: [], draw: fleetView, tab: 'Fleet' },
  { path: ['node', '*'], draw: nodeView },
  { path: ['node', '*', 'gpu', '*'], draw: gpuView },
  { path: ['node', '*', 'port', '*'], draw: portView },
  { path: ['card', '*'], draw: cardView },
  {
    path: ['network'],
    draw: networkView,
    tab: 'Network',
    ofRun: true,
    inFile: embedded.ports?.length,
  },
  {
    path: ['burn-in'],
    draw: burnInView,
    tab: 'Burn-in',
    ofRun: true,
    inFile: embedded.report?.run?.burn_in,
  },
  { path: ['runs'], draw: runsView, tab: 'Runs', inFile: false },
  { path: ['compare'], draw: compareView, tab: 'Compare', inFile: false },
  { path: ['tests'], draw: testsView, tab: 'Tests', ofRun: true },
].map((view) =>
  isServed || !('inFile' in view) || view.inFile ? view : { ...view, tab: undefined },
);

const AGES_MS = 10000;

/** @param {typeof VIEWS[0] | undefined} view */
function drawMenu(view) {
  const run = isServed && setting('run');
  const tab = (
    /** @type {string} */ text,
    /** @type {string} */ href,
    /** @type {boolean} */ current,
  ) => el('a', { id: `tab-${text}`, href, 'aria-current': current && 'page' }, text);
  patch(byId('nav'), [
    VIEWS.map(
      (one) =>
        one.tab &&
        (one.ofRun
          ? tab(one.tab, viewAddress(...one.path), one === view)
          : tab(one.tab, address(one.path), one === view && !run)),
    ),
    run && tab(`Run ${run}`, address([], { run }), view?.draw === fleetView),
  ]);
}

const shown = { turn: 0, failed: false };

/** @param {Event} [event] That of a new address. */
async function showView(event) {
  takeTokenFromAddress();
  // Under `run --listen` the page opens on that run, and so ends on the terminal's verdict.
  const run = connection.status?.live_run?.run;
  if (run && !location.hash) history.replaceState(null, '', address([], { run }));
  const turn = ++shown.turn;
  const route = currentRoute();
  const view = VIEWS.find(
    ({ path }) =>
      path.length === route.path.length &&
      path.every((part, i) => part === '*' || part === route.path[i]),
  );
  const hash = location.hash;
  beginAsking();
  if (event || turn === 1) byId('main').setAttribute('aria-busy', 'true');
  let failed = false;
  const drawn = await (
    view?.draw(route) ?? Promise.reject(new ApiError(404, 'no view has this address'))
  ).catch((/** @type {unknown} */ error) => {
    failed = true;
    return troubleView(error, openAgain);
  });
  if (turn !== shown.turn || hash !== location.hash) return;
  shown.failed = failed;
  present(drawn, address(route.path, { run: setting('run') }));
  drawNotices();
  drawMenu(view);
  byId('main').removeAttribute('aria-busy');
}

async function openAgain() {
  byId('main').setAttribute('aria-busy', 'true');
  if (isServed) await connect(showView);
  await showView();
}

/**
 * The element that each key is meant for, wherever the focus is.
 * @type {Record<string, string | undefined>}
 */
const KEY_OWNERS = { '/': 'search', n: 'heat', p: 'heat' };

/** @param {KeyboardEvent} event */
function passKeyOn(event) {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  const owner = document.getElementById(KEY_OWNERS[key] ?? '');
  const isTyped = target instanceof Element && target.matches('input, select');
  if (!owner || owner === target || isTyped || altKey || ctrlKey || metaKey) return;
  event.preventDefault();
  owner.focus();
  owner.dispatchEvent(new KeyboardEvent('keydown', { key }));
}

takeTokenFromAddress();
offerThemes();
watchTips();
watchStage();
addEventListener('keydown', passKeyOn);
addEventListener('hashchange', showView);
setInterval(refreshAges, AGES_MS);
await openAgain();
if (isServed)
  keepCurrent(showView, () => ({
    failed: shown.failed,
    measuring: document.querySelector('progress, [data-provisional]') !== null,
  }));
