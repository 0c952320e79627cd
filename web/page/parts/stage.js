// Puts a view on screen without taking the reader's place, focus or typing away.
import { byId, nodesOf } from '../core/dom.js';
import { announce, hideTip } from './tip.js';

/** Notes the state of the controls that have an ID; the result gives it to their successors. */
function rememberControls() {
  const focused = document.activeElement;
  const sameSettings = byId('main').dataset.address === location.hash;
  const opened = [...document.querySelectorAll('details[id][open]')].map(({ id }) => id);
  const offsets = [...document.querySelectorAll('.overflow')].map(({ scrollTop }) => scrollTop);
  return () => {
    for (const id of opened) document.getElementById(id)?.setAttribute('open', '');
    document
      .querySelectorAll('.overflow')
      .forEach((box, i) => offsets[i] && sameSettings && box.scrollTo(0, offsets[i]));
    const successor = focused?.id ? document.getElementById(focused.id) : null;
    if (focused instanceof HTMLInputElement && successor instanceof HTMLInputElement)
      successor.setSelectionRange(focused.selectionStart, focused.selectionEnd);
    successor?.focus({ preventScroll: true });
  };
}

/**
 * @param {View} view
 * @param {boolean} moved It is another view, not the same one with other settings or data.
 */
export function present({ title, content }, moved) {
  const main = byId('main');
  const restoreControls = rememberControls();
  // Charts are drawn once they know their width; until then the old height keeps the scroll
  // position.
  main.style.minHeight = `${main.offsetHeight}px`;
  main.replaceChildren(...nodesOf(content));
  main.dataset.address = location.hash;
  document.title = `${title} · fleetbw`;
  hideTip();
  if (moved) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
    announce(title);
  } else {
    restoreControls();
  }
  const place = moved && history.state?.scroll;
  requestAnimationFrame(() =>
    setTimeout(() => {
      main.style.minHeight = '';
      if (place) scrollTo(0, place);
      if (!moved && document.activeElement === document.body) restoreControls();
    }),
  );
}

/** Lets the Back button return to where a link was clicked. */
export function rememberPlaces() {
  history.scrollRestoration = 'manual';
  addEventListener('click', () => history.replaceState({ scroll: scrollY }, ''), { capture: true });
}
