// Every ordered pair of a node's GPUs, shaded against the fleet's like pairs.
import { el } from '../core/dom.js';
import { usualFigure, verdictOf } from '../core/fleet.js';
import { amount, change, figure } from '../core/format.js';
import { earlierText } from '../parts/ages.js';
import { findingText } from '../parts/findings.js';
import { legend } from '../parts/layout.js';
import { tipText } from '../parts/tip.js';
import { icon } from '../parts/verdict.js';
import { SHADE_KEYS, shadeOf } from './scale.js';

/** @param {Link} link */
function linkKind({ path, nvlinks, direct }) {
  const way = nvlinks ? `NVLink ×${nvlinks}` : (path?.replace('_', ' ') ?? 'unknown path');
  return direct === false ? `${way}, staged` : way;
}

/**
 * Itself, or among the symptoms that it accounts for.
 * @param {Finding} finding @param {Link} link
 */
function namesPair({ evidence: { pairs = [], explains = [] } = {} }, { from, to }) {
  return [...pairs, ...explains.map(({ gpus = [] }) => gpus)].some(
    (ends) => ends.length === 2 && ends.includes(from) && ends.includes(to),
  );
}

/** @param {Link} link @param {Test} test @param {Finding[]} findings @param {boolean} showKind */
function pairCell(link, test, findings, showKind) {
  const { median, mismatches, measured_at: earlier } = link.results[test.name] ?? {};
  const usual = usualFigure(link, test);
  const ratio = median !== undefined && usual ? median / usual : undefined;
  const trouble = mismatches ? 'corrupt' : link.status !== 'ok' && link.status;
  const naming = findings.filter((finding) => namesPair(finding, link));
  const verdict = naming.map(verdictOf).find((one) => one !== 'ok');
  return el(
    'td',
    {
      class: `${trouble && trouble !== 'skipped' ? 'loss60' : shadeOf(ratio)} ${earlier ? 'corner' : ''}`,
      'data-tip': tipText(
        `GPU ${link.from} → GPU ${link.to}`,
        `${amount(median, test.unit)}${ratio ? `, ${change(ratio)} from ${figure(usual)}` : ''}`,
        linkKind(link),
        link.reason,
        earlierText(earlier),
        ...naming.map(findingText),
      ),
    },
    verdict && icon(verdict, true),
    trouble || figure(median),
    showKind && el('small', '', linkKind(link)),
  );
}

/** @param {Link[]} links @param {Test} test @param {Finding[]} findings The node's. */
export function pairMatrix(links, test, findings) {
  const ends = [...new Set(links.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  const byEnds = new Map(links.map((link) => [`${link.from} ${link.to}`, link]));
  const mixed = new Set(links.map(linkKind)).size > 1;
  const cell = (/** @type {Link | undefined} */ link) =>
    link ? pairCell(link, test, findings, mixed) : el('td', 'none', '·');
  const matrix = el(
    'table',
    { class: 'matrix', 'aria-label': `${test.name} in ${test.unit}`, '--columns': ends.length + 1 },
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
  );
  /** @type {[string, Child][]} */
  const keys = links.some((link) => usualFigure(link, test))
    ? [...SHADE_KEYS, ['', `from the fleet’s ${mixed ? 'like' : linkKind(links[0])} pairs`]]
    : [['blank', 'no like pairs to compare with']];
  const mark = matrix.querySelector('.icon');
  if (mark) keys.push(['', [mark.cloneNode(true), 'a finding names it']]);
  if (matrix.querySelector('.corner')) keys.push(['corner', 'from an earlier run']);
  return [
    el('div', { class: 'scroller', tabindex: 0, role: 'group', 'aria-label': 'Pairs' }, matrix),
    legend(keys),
  ];
}
