// The boxes and small controls that every view is made of.
import { el, joined } from '../core/dom.js';
import { age, utc } from '../core/format.js';
import { known } from '../core/lists.js';
import { addressWith, setting, testAddress } from '../core/route.js';
import { announce } from './tip.js';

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

/** An age, which refreshAges keeps current. @param {string} time */
export function ago(time) {
  return el('time', { datetime: time, 'data-tip': utc(time) }, age(time));
}

/**
 * The age of a time before `last`, or "earlier" where both ages would read the same.
 * @param {string} time @param {string} [last]
 */
export function agoBefore(time, last) {
  return last && age(time) === age(last)
    ? el('span', { 'data-tip': utc(time) }, 'earlier')
    : ago(time);
}

export function refreshAges() {
  for (const time of document.querySelectorAll('time'))
    if (time.textContent !== age(time.dateTime)) time.textContent = age(time.dateTime);
}

/**
 * Marks and dates what comes from an earlier run than its node's last, by the oldest of its parts.
 * @param {(string | undefined)[]} times Of each part; unknown for those of the last run.
 */
export function earlierTag(times) {
  const earlier = known(times);
  const [kind, words] =
    earlier.length < times.length ? ['partly', 'partly earlier'] : ['', 'earlier run'];
  return (
    earlier.length > 0 &&
    el('span', `tag earlier ${kind}`, words, ' · ', ago(earlier.reduce((a, b) => (b < a ? b : a))))
  );
}

/** The same for a tooltip. @param {string | undefined} time */
export function earlierText(time) {
  return time && `From an earlier run: ${utc(time)}, ${age(time)}`;
}

/** @param {Test} test @param {string} text */
export function testLink({ name, explanation }, text = name) {
  return el('a', { class: 'test', href: testAddress(name), 'data-tip': explanation }, text);
}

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
