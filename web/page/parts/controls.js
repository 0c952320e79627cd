// The buttons, fields and menus that several views have.
import { el } from '../core/dom.js';
import { addressWith, setting } from '../core/route.js';
import { announce } from './tip.js';

/**
 * Copies a text, and says for a moment whether that worked.
 * @param {string} id @param {string} label @param {string} text
 */
export function copyButton(id, label, text) {
  const copy = (/** @type {Event & { currentTarget: HTMLElement }} */ { currentTarget }) => {
    // navigator.clipboard does not exist over plain HTTP, which is how a job serves the page.
    let copied = false;
    const fill = (/** @type {ClipboardEvent} */ event) => {
      event.clipboardData?.setData('text/plain', text);
      event.preventDefault();
      copied = true;
    };
    document.addEventListener('copy', fill);
    document.execCommand('copy');
    document.removeEventListener('copy', fill);
    currentTarget.textContent = copied ? 'Copied' : 'The browser refused';
    announce(currentTarget.textContent);
    setTimeout(() => (currentTarget.textContent = label), 3000);
  };
  return el('button', { type: 'button', id, disabled: !text, onclick: copy }, label);
}

/** A field for the address's `q`. @param {string} placeholder */
export function searchField(placeholder) {
  return el('input', {
    id: 'search',
    type: 'search',
    value: setting('q'),
    autocomplete: 'off',
    'aria-label': 'Search',
    placeholder,
    oninput: ({ currentTarget }) => location.replace(addressWith({ q: currentTarget.value })),
  });
}

/**
 * A menu that sets one key of the address.
 * @param {string} key @param {string} label @param {string[][]} options Each a value and its text.
 * @param {Record<string, string>} others Settings that are made along with it.
 */
export function menu(key, label, options, chosen = setting(key), others = {}) {
  const select = el(
    'select',
    {
      id: `menu-${key}`,
      onchange: ({ currentTarget }) =>
        location.assign(addressWith({ ...others, [key]: currentTarget.value })),
    },
    options.map(([value, text]) => new Option(text, value, false, value === chosen)),
  );
  return el('label', { class: 'menu', 'data-key': key }, el('span', '', label), select);
}

/** @param {string | undefined} ticket The text of `fleetbw report --gpu`. */
export function ticketButton(ticket) {
  return ticket && copyButton('ticket', 'Copy ticket', ticket);
}
