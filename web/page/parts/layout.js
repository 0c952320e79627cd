// The boxes and labels that every view is made of.
import { el, joined } from '../core/dom.js';
import { testAddress } from '../core/route.js';

/**
 * A titled part of a view.
 * @param {string} title @param {Child} aside @param {...Child} children
 */
export function section(title, aside, ...children) {
  return el(
    'section',
    { class: 'section', 'data-key': title },
    el('header', '', el('h2', '', title), aside),
    children,
  );
}

/** A section in a box. @param {string} title @param {Child} aside @param {...Child} children */
export function panel(title, aside, ...children) {
  return el(
    'section',
    { class: 'card panel', 'data-key': title },
    el('header', '', el('h2', '', title), aside),
    children,
  );
}

/** A box within a section. @param {Child} title @param {Child} aside @param {...Child} children */
export function card(title, aside, ...children) {
  return el(
    'div',
    'card',
    el('header', '', el('h3', '', title), el('span', 'quiet aside', aside)),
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

/** @param {Test} test @param {string} text */
export function testLink({ name, explanation }, text = name) {
  return el('a', { class: 'test', href: testAddress(name), 'data-tip': explanation }, text);
}

/** A list that scrolls within its panel. @param {string} label @param {...Child} children */
export function overflowBox(label, ...children) {
  return el(
    'div',
    { class: 'overflow', tabindex: 0, role: 'group', 'aria-label': label },
    children,
  );
}

/** @param {[string, Child][]} entries The class of a key, and what it stands for. */
export function legend(entries) {
  return el(
    'ul',
    'legend',
    entries.map(([kind, meaning]) => el('li', '', kind && el('span', `key ${kind}`), meaning)),
  );
}
