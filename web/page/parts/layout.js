// The boxes and small controls that every view is made of.
import { el, joined } from '../core/dom.js';
import { age, utc } from '../core/format.js';
import { addressWith, setting } from '../core/route.js';

/**
 * A titled part of a view.
 * @param {string} title @param {Child} aside @param {...Child} children
 */
export function section(title, aside, ...children) {
  return el('section', 'section', el('header', '', el('h2', '', title), aside), children);
}

/** A section in a box. @param {string} title @param {Child} aside @param {...Child} children */
export function panel(title, aside, ...children) {
  return el('section', 'card panel', el('header', '', el('h2', '', title), aside), children);
}

/** A box within a section. @param {string} title @param {Child} aside @param {...Child} children */
export function card(title, aside, ...children) {
  return el(
    'div',
    'card',
    el('header', '', el('h3', '', title), el('span', 'quiet', aside)),
    children,
  );
}

/** @param {Child} mark @param {Child} title @param {Child[]} details @param {Child} [aside] */
export function heading(mark, title, details, aside) {
  return el(
    'div',
    'heading',
    mark,
    el('div', 'heading-text', el('h1', '', title), el('p', 'quiet', joined(details))),
    aside,
  );
}

/** @param {...Child} children */
export function remark(...children) {
  return el('p', 'remark', children);
}

/** @param {string | undefined} text */
export function tag(text, kind = '') {
  return Boolean(text) && el('span', `tag ${kind}`, text);
}

/** An age, which refreshAges keeps current. @param {string} time */
export function ago(time) {
  return el('time', { datetime: time, 'data-tip': utc(time) }, age(time));
}

export function refreshAges() {
  for (const time of document.querySelectorAll('time')) time.textContent = age(time.dateTime);
}

/** @param {[string, Child][]} entries The class of a key, and what it stands for. */
export function legend(entries) {
  return el(
    'ul',
    'legend',
    entries.map(([kind, meaning]) => el('li', '', kind && el('span', `key ${kind}`), meaning)),
  );
}

/**
 * A menu that sets one key of the address.
 * @param {string} key @param {string} label @param {string[][]} options Each a value and its text.
 */
export function menu(key, label, options, chosen = setting(key)) {
  const select = el(
    'select',
    { id: `menu-${key}`, onchange: () => location.assign(addressWith({ [key]: select.value })) },
    options.map(([value, text]) => new Option(text, value, false, value === chosen)),
  );
  return el('label', 'menu', el('span', '', label), select);
}
