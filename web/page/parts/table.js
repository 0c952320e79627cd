// Tables, sorted and paged by the address.
import { el } from '../core/dom.js';
import { exact } from '../core/format.js';
import { NATURAL } from '../core/lists.js';
import { addressWith, setting } from '../core/route.js';

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Child} cell
 * @property {(item: T) => number | string | undefined} [order] Makes it sortable.
 * @property {string} [unit]
 * @property {string} [kind] A class: "number" aligns right, "prose" wraps, "name" may wrap.
 */

const PAGE_ROWS = 25;

/** @template T @param {Column<T>} column @param {string} sort */
function columnHead({ title, unit, kind, order }, sort) {
  const direction = { [title]: 'ascending', [`-${title}`]: 'descending' }[sort];
  const href = order && addressWith({ sort: sort === title ? `-${title}` : title });
  const breakable = title.split(/(?<=\.)/).map((part, i) => [i > 0 && el('wbr'), part]);
  return el(
    'th',
    { scope: 'col', class: kind, 'aria-sort': direction },
    href ? el('a', { href, id: `sort-${title}` }, breakable) : breakable,
    unit && el('small', '', unit),
  );
}

/**
 * @template T @param {string} label @param {Column<T>[]} columns @param {T[]} items
 * @param {(item: T) => Attributes} [marks] Of an item's row.
 */
export function table(label, columns, items, marks, sort = '') {
  return el(
    'div',
    { class: 'scroller', tabindex: 0, role: 'group', 'aria-label': label },
    el(
      'table',
      { 'aria-label': label },
      el(
        'thead',
        '',
        el(
          'tr',
          '',
          columns.map((column) => columnHead(column, sort)),
        ),
      ),
      el(
        'tbody',
        '',
        items.map((item) =>
          el(
            'tr',
            marks?.(item),
            columns.map(({ title, cell, kind }) =>
              el('td', { class: kind, 'data-title': title }, cell(item)),
            ),
          ),
        ),
      ),
    ),
  );
}

/**
 * Items without a value come last either way.
 * @template T @param {Column<T>[]} columns @param {T[]} items @param {string} sort
 */
function sortedBy(columns, items, sort) {
  const order = columns.find(({ title }) => title === sort.replace(/^-/, ''))?.order;
  if (!order) return items;
  const sign = sort.startsWith('-') ? -1 : 1;
  return items
    .map((item) => ({ item, key: order(item) }))
    .sort(({ key: a }, { key: b }) => {
      if (a === undefined || b === undefined)
        return Number(a === undefined) - Number(b === undefined);
      return sign * (typeof a === 'number' ? a - Number(b) : NATURAL.compare(a, String(b)));
    })
    .map(({ item }) => item);
}

/**
 * One that leads nowhere stays, with its focus.
 * @param {string} text @param {string | false} href
 */
export function pageButton(text, href) {
  const link = href ? { href } : { role: 'link', 'aria-disabled': 'true' };
  return el('a', { class: 'button', id: `page-${text}`, tabindex: 0, ...link }, text);
}

/** @param {number} page @param {number} pages @param {number} count */
function pager(page, pages, count) {
  const step = (/** @type {string} */ text, /** @type {number} */ to) =>
    pageButton(text, to >= 1 && to <= pages && addressWith({ page: String(to) }));
  const first = (page - 1) * PAGE_ROWS;
  return el(
    'div',
    'pager',
    el(
      'span',
      'quiet',
      `${exact(first + 1)}–${exact(Math.min(count, first + PAGE_ROWS))} of ${exact(count)}`,
    ),
    step('Previous', page - 1),
    step('Next', page + 1),
  );
}

/**
 * A view's one sorted and paged table.
 * @template T @param {string} label @param {Column<T>[]} columns @param {T[]} items
 * @param {(item: T) => string} keyOf Tells a row from the others, also when the data changes.
 */
export function mainTable(label, columns, items, keyOf, usualSort = '') {
  const sort = setting('sort') || usualSort;
  const pages = Math.ceil(items.length / PAGE_ROWS);
  const page = Math.max(1, Math.min(pages, parseInt(setting('page'), 10) || 1));
  const shown = sortedBy(columns, items, sort).slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
  return [
    table(label, columns, shown, (item) => ({ 'data-key': keyOf(item) }), sort),
    pages > 1 && pager(page, pages, items.length),
  ];
}
