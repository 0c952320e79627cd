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

export function hideTip() {
  byId('tip').hidden = true;
}

/** @param {Child[]} lines Those that are text. */
export function tipText(...lines) {
  return lines.filter((line) => line && typeof line === 'string').join('\n');
}

/** @param {string} text */
export function announce(text) {
  byId('announcer').textContent = text;
}

export function watchTips() {
  const follow = (/** @type {Event} */ { target }) => {
    const owner = target instanceof Element && target.closest('[data-tip]');
    if (owner) showTip(owner.getAttribute('data-tip') ?? '', owner.getBoundingClientRect());
    else hideTip();
  };
  addEventListener('pointerover', follow);
  addEventListener('focusin', follow);
  addEventListener('wheel', hideTip, { passive: true });
  addEventListener('touchmove', hideTip, { passive: true });
  addEventListener('keydown', ({ key }) => key === 'Escape' && hideTip());
}
