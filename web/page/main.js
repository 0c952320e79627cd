// Chooses the view that the address names, and draws it again when its data changes.
import { ApiError, beginAsking, isServed, refreshAnswers, rememberToken } from './core/api.js';
import { byId, el, nodesOf } from './core/dom.js';
import { address, currentRoute, setting, takeOverQuery } from './core/route.js';
import { banner } from './parts/banners.js';
import { refreshAges } from './parts/layout.js';
import { present, rememberPlaces } from './parts/stage.js';
import { offerThemes } from './parts/theme.js';
import { watchTips } from './parts/tip.js';
import { compareView } from './views/compare.js';
import { fleetView } from './views/fleet.js';
import { gpuView } from './views/gpu.js';
import { cardView } from './views/history.js';
import { nodeView } from './views/node.js';
import { runsView } from './views/runs.js';
import { testsView } from './views/tests.js';
import { troubleView } from './views/trouble.js';

/** A "*" stands for any part. Those with a `tab` are in the menu. */
const VIEWS = [
  { path: [], draw: fleetView, tab: 'Fleet' },
  { path: ['node', '*'], draw: nodeView },
  { path: ['node', '*', 'gpu', '*'], draw: gpuView },
  { path: ['card', '*'], draw: cardView },
  { path: ['runs'], draw: runsView, tab: 'Runs', needsServer: true },
  { path: ['compare'], draw: compareView, tab: 'Compare', needsServer: true },
  { path: ['tests'], draw: testsView, tab: 'Tests' },
].filter(({ needsServer }) => isServed || !needsServer);

const POLL_MS = { measuring: 2000, idle: 10000 };

/** @param {typeof VIEWS[0] | undefined} view */
function drawMenu(view) {
  const run = isServed && setting('run');
  const tab = (
    /** @type {string} */ text,
    /** @type {string} */ href,
    /** @type {boolean} */ current,
  ) => el('a', { id: `tab-${text}`, href, 'aria-current': current && 'page' }, text);
  byId('nav').replaceChildren(
    ...nodesOf([
      VIEWS.map((one) => one.tab && tab(one.tab, address(one.path), one === view && !run)),
      run && tab(`Run ${run}`, address([], { run }), view?.draw === fleetView),
    ]),
  );
}

const shown = { turn: 0, place: '', failed: false };

async function showView() {
  const turn = ++shown.turn;
  const route = currentRoute();
  const view = VIEWS.find(
    ({ path }) =>
      path.length === route.path.length &&
      path.every((part, i) => part === '*' || part === route.path[i]),
  );
  const hash = location.hash;
  beginAsking();
  byId('main').setAttribute('aria-busy', 'true');
  let failed = false;
  const drawn = await (
    view?.draw(route) ?? Promise.reject(new ApiError(404, 'No view has this address.'))
  ).catch((/** @type {unknown} */ error) => {
    failed = true;
    return troubleView(error, showView);
  });
  if (turn !== shown.turn || hash !== location.hash) return;
  const place = address(route.path, { run: setting('run') });
  const moved = place !== shown.place && shown.place !== '';
  Object.assign(shown, { place, failed });
  present(drawn, moved);
  drawMenu(view);
  byId('main').removeAttribute('aria-busy');
}

async function refreshView() {
  try {
    if (await refreshAnswers()) await showView();
    document.querySelector('.banner.offline')?.remove();
  } catch (error) {
    if (!document.querySelector('.banner.offline'))
      byId('main').prepend(
        banner('Offline', `This view is no longer kept current: ${Object(error).message}`),
      );
  }
}

async function poll() {
  refreshAges();
  if (isServed && !document.hidden && !shown.failed) await refreshView();
  setTimeout(poll, document.querySelector('progress') ? POLL_MS.measuring : POLL_MS.idle);
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const search = document.getElementById('search');
  if (event.key !== '/' || !search || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
}

const givenToken = isServed && takeOverQuery();
if (givenToken) rememberToken(givenToken);
offerThemes();
watchTips();
rememberPlaces();
addEventListener('keydown', focusSearch);
addEventListener('hashchange', showView);
await showView();
setTimeout(poll, POLL_MS.measuring);
