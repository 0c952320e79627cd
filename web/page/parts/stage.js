// Puts a view on screen without taking the reader's place, focus or typing away.
import { byId, el } from '../core/dom.js';
import { drawFitted, patch } from '../core/patch.js';
import { addTipStops, announce, hideTip, renewTip } from './tip.js';

const VIEWS_KEPT = 8;

/**
 * For each view that was left lately, what puts it back as it was.
 * @type {Map<string, Function>}
 */
const leftViews = new Map();

/** Notes what elements lose when they leave the document; the result gives it back to them. */
function keepView() {
  const main = byId('main');
  const [children, focused, top] = [[...main.childNodes], document.activeElement, scrollY];
  const scrolled = [...main.querySelectorAll('.overflow, .scroller')].map((box) => ({
    box,
    offset: { left: box.scrollLeft, top: box.scrollTop },
  }));
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = getSelection() ?? {};
  return () => {
    main.replaceChildren(...children);
    for (const { box, offset } of scrolled) box.scrollTo(offset);
    if (anchorNode?.isConnected && focusNode?.isConnected)
      getSelection()?.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
    if (focused instanceof HTMLElement || focused instanceof SVGElement)
      focused.focus({ preventScroll: true });
    scrollTo(0, top);
  };
}

/** The same view, with other settings or data. @param {Child} content */
function updateView(content) {
  const main = byId('main');
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  // A view that gets shorter must not pull the page up under the reader.
  main.style.minHeight = `${Math.ceil(innerHeight - main.getBoundingClientRect().top)}px`;
  patch(main, content);
  drawFitted();
  renewTip();
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

/** @param {View} view @param {string} place */
function enterView({ title, content, target }, place) {
  const main = byId('main');
  const from = main.dataset.place;
  // Only an entry of the history that was on screen before has a state: this is Back or a reload.
  const scroll = history.state?.scroll;
  const putBack = scroll !== undefined && leftViews.get(place);
  leftViews.delete(place);
  if (from) leftViews.set(from, keepView());
  if (leftViews.size > VIEWS_KEPT) leftViews.delete([...leftViews.keys()][0]);
  main.style.minHeight = '';
  hideTip();
  if (from) announce(title);
  if (putBack) {
    putBack();
    updateView(content);
    return;
  }
  main.replaceChildren();
  patch(main, content);
  drawFitted();
  scrollTo(0, scroll ?? 0);
  if (from) main.focus({ preventScroll: true });
  if (target && !scroll) document.getElementById(target)?.scrollIntoView({ block: 'center' });
}

function noteScroll() {
  if (byId('main').dataset.address === location.hash) history.replaceState({ scroll: scrollY }, '');
}

/** @param {View} view @param {string} place The address without its settings. */
export function present(view, place) {
  const main = byId('main');
  const built = el('div', '', view.content);
  addTipStops(built);
  const content = [...built.childNodes];
  if (place === main.dataset.place) updateView(content);
  else enterView({ ...view, content }, place);
  Object.assign(main.dataset, { place, address: location.hash });
  document.title = `${view.title} · fleetbw`;
  noteScroll();
}

export function watchStage() {
  let width = byId('main').clientWidth;
  history.scrollRestoration = 'manual';
  addEventListener('scrollend', noteScroll);
  addEventListener('resize', () => {
    if (width !== byId('main').clientWidth) drawFitted();
    width = byId('main').clientWidth;
  });
}
