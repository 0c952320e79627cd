// Every ordered pair of a node's GPUs.
import { el } from '../core/dom.js';
import { amount, figure } from '../core/format.js';
import { groupBy, known, medianOf } from '../core/lists.js';
import { legend } from '../parts/layout.js';
import { tipText } from '../parts/tip.js';
import { SHADE_KEYS, shadeOf } from './scale.js';

/** @param {Link} link */
function linkKind({ path, nvlinks, direct }) {
  const way = nvlinks ? `NVLink ×${nvlinks}` : (path?.replace('_', ' ') ?? 'unknown path');
  return direct === false ? `${way}, staged` : way;
}

/**
 * @param {Link} link @param {Test} test @param {number | undefined} usual @param {boolean} showKind
 */
function pairCell(link, test, usual, showKind) {
  const { median, mismatches } = link.results[test.name] ?? {};
  const trouble = mismatches ? 'corrupt' : link.status !== 'ok' && link.status;
  const shade = shadeOf(median !== undefined && usual ? median / usual : undefined);
  return el(
    'td',
    {
      class: trouble && trouble !== 'skipped' ? 'shade0' : shade,
      'data-tip': tipText(
        `GPU ${link.from} → GPU ${link.to}`,
        amount(median, test.unit),
        linkKind(link),
        link.reason,
      ),
    },
    trouble || figure(median),
    showKind && el('small', '', linkKind(link)),
  );
}

/** @param {Link[]} links @param {Test} test */
export function pairMatrix(links, test) {
  const ends = [...new Set(links.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  const byEnds = new Map(links.map((link) => [`${link.from} ${link.to}`, link]));
  const usual = new Map(
    [...groupBy(links, ({ path }) => path)].map(([path, alike]) => [
      path,
      medianOf(known(alike.map(({ results }) => results[test.name]?.median))),
    ]),
  );
  const mixed = new Set(links.map(linkKind)).size > 1;
  const cell = (/** @type {Link | undefined} */ link) =>
    link ? pairCell(link, test, usual.get(link.path), mixed) : el('td', 'none', '·');
  return [
    el(
      'div',
      { class: 'scroller', tabindex: 0, role: 'group', 'aria-label': 'Pairs' },
      el(
        'table',
        { class: 'matrix', 'aria-label': `${test.name} in ${test.unit}` },
        el(
          'tr',
          '',
          el('th', { scope: 'col' }, test.unit),
          ends.map((to) => el('th', { scope: 'col' }, `to ${to}`)),
        ),
        ends.map((from) =>
          el(
            'tr',
            '',
            el('th', { scope: 'row' }, `from ${from}`),
            ends.map((to) => cell(byEnds.get(`${from} ${to}`))),
          ),
        ),
      ),
    ),
    legend([
      ...SHADE_KEYS,
      ['', `from the median ${mixed ? 'like' : linkKind(links[0])} pair on this node`],
    ]),
  ];
}
