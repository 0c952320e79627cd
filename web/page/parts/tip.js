// The tooltip, for anything with a data-tip, and messages for screen readers.
import { byId } from '../core/dom.js';

/** The first line is set in bold. @param {string} text @param {DOMRect} near */
export function showTip(text, near) {
  const tip = byId('tip');
  tip.textContent = text;
  tip.hidden = false;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = near.top - tip.offsetHeight - 8;
  tip.style.left = `${Math.max(8, Math.min(room, near.left + (near.width - tip.offsetWidth) / 2))}px`;
  tip.style.top = `${above < 8 ? near.bottom + 8 : above}px`;
}

/** The element whose tooltip the keys have reached. @type {Element | undefined} */
let reachedByKeys;

export function hideTip() {
  byId('tip').hidden = true;
  reachedByKeys?.classList.remove('reached');
}

/** @param {Child[]} lines Those that are text. */
export function tipText(...lines) {
  return lines.filter((line) => line && typeof line === 'string').join('\n');
}

/** @param {string} text */
export function announce(text) {
  byId('announcer').textContent = text;
}

/** Links have a stop of the Tab key already. */
const TIPS_WITHOUT_STOP = '[data-tip]:not(a)';

/**
 * Gives each box with tooltips one stop of the Tab key, not one a tooltip.
 * @param {Element} view
 */
export function addTipStops(view) {
  for (const owner of view.querySelectorAll(`${TIPS_WITHOUT_STOP}, .fitted:not(.map)`)) {
    const box = owner.closest('.card, .heading, .section') ?? owner;
    box.setAttribute('tabindex', '0');
    box.setAttribute('data-tips', '');
  }
}

/** @param {Element} owner */
function showTipOf(owner) {
  showTip(owner.getAttribute('data-tip') ?? '', owner.getBoundingClientRect());
}

/** @param {Element} box @param {(at: number, count: number) => number} step */
function reachTip(box, step) {
  const owners = [...box.querySelectorAll(TIPS_WITHOUT_STOP)].filter(
    (owner) => owner.closest('[data-tips]') === box && owner.checkVisibility(),
  );
  const at = owners.findIndex((owner) => owner === reachedByKeys);
  hideTip();
  reachedByKeys = owners[Math.max(0, Math.min(owners.length - 1, step(at, owners.length)))];
  if (!reachedByKeys) return;
  reachedByKeys.classList.add('reached');
  reachedByKeys.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  showTipOf(reachedByKeys);
  announce(byId('tip').textContent ?? '');
}

/** @type {Record<string, Parameters<typeof reachTip>[1] | undefined>} */
const TIP_STEPS = {
  ArrowLeft: (at) => at - 1,
  ArrowRight: (at) => at + 1,
  Home: () => 0,
  End: (_, count) => count - 1,
};

/** @param {KeyboardEvent} event */
function stepTips(event) {
  const step = TIP_STEPS[event.key];
  const { target } = event;
  if (event.key === 'Escape') hideTip();
  if (!step || event.altKey || !(target instanceof Element && target.matches('[data-tips]')))
    return;
  event.preventDefault();
  reachTip(target, step);
}

/** @param {Event} event */
function followTips({ type, target }) {
  if (!(target instanceof Element) || target.matches('.heat')) return;
  const owner = target.closest('[data-tip]');
  hideTip();
  if (type === 'focusin' && target.matches('[data-tips]:focus-visible')) reachTip(target, () => 0);
  else if (owner) showTipOf(owner);
}

export function watchTips() {
  // Not pointerover, which also comes when the keys scroll the page under a resting pointer.
  addEventListener('pointermove', followTips, { capture: true });
  addEventListener('pointerdown', followTips);
  addEventListener('focusin', followTips);
  addEventListener('wheel', hideTip, { passive: true });
  addEventListener('touchmove', hideTip, { passive: true });
  addEventListener('keydown', stepTips);
}
