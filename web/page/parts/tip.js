// The tooltip, for anything with a data-tip, and messages for screen readers.
import { byId } from '../core/dom.js';

/** Whose tooltip is open, and which attribute holds it. @type {[Element, string] | undefined} */
let open;

/** The element whose tooltip the keys have reached. @type {Element | undefined} */
let reachedByKeys;

export function hideTip() {
  byId('tip').hidden = true;
  open = undefined;
  reachedByKeys?.classList.remove('reached');
}

/** The first line is set in bold. @param {Element} owner */
export function showTip(owner, attribute = 'data-tip') {
  const text = owner.isConnected && owner.getAttribute(attribute);
  if (!text) return hideTip();
  const [tip, near] = [byId('tip'), owner.getBoundingClientRect()];
  open = [owner, attribute];
  if (owner === reachedByKeys) owner.classList.add('reached');
  tip.textContent = text;
  tip.hidden = false;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = near.top - tip.offsetHeight - 8;
  tip.style.left = `${Math.max(8, Math.min(room, near.left + (near.width - tip.offsetWidth) / 2))}px`;
  tip.style.top = `${above < 8 ? near.bottom + 8 : above}px`;
}

/** Keeps an open tooltip true to its owner, whose text or place may have changed. */
export function renewTip() {
  if (open) showTip(...open);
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

/** @param {Element} box @param {(at: number, count: number) => number} step */
function reachTip(box, step) {
  const owners = [...box.querySelectorAll(TIPS_WITHOUT_STOP)].filter(
    (owner) => owner.closest('[data-tips]') === box && owner.checkVisibility(),
  );
  const at = owners.findIndex((owner) => owner === reachedByKeys);
  hideTip();
  reachedByKeys = owners[Math.max(0, Math.min(owners.length - 1, step(at, owners.length)))];
  if (!reachedByKeys) return;
  reachedByKeys.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  showTip(reachedByKeys);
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
  if (type === 'focusin' && !target.matches(':focus-visible')) return;
  const owner = target.closest('[data-tip]');
  if (type === 'pointermove' && owner === open?.[0] && !reachedByKeys) return;
  hideTip();
  reachedByKeys = undefined;
  if (type === 'focusin' && target.matches('[data-tips]')) reachTip(target, () => 0);
  else if (owner) showTip(owner);
}

export function watchTips() {
  // Not pointerover, which also comes when the keys scroll the page under a resting pointer.
  addEventListener('pointermove', followTips, { capture: true });
  addEventListener('pointerdown', followTips);
  addEventListener('focusin', followTips);
  document.documentElement.addEventListener('mouseleave', hideTip);
  addEventListener('scroll', renewTip, { capture: true });
  addEventListener('wheel', hideTip, { passive: true });
  addEventListener('touchmove', hideTip, { passive: true });
  addEventListener('keydown', stepTips);
}
