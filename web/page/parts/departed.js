// Cards that no node lists any more.
import { el } from '../core/dom.js';
import { exact } from '../core/format.js';
import { address } from '../core/route.js';
import { ago } from './ages.js';
import { panel } from './layout.js';

const DEPARTED_SHOWN = 20;

/** @param {Card[]} cards */
export function departedPanel(cards) {
  const item = (/** @type {Card} */ { uuid = '', serial, host, measured_at: time }) =>
    el(
      'li',
      '',
      el('a', { href: address(['card', uuid]) }, serial ? `Serial ${serial}` : uuid),
      el('span', 'quiet', ` · last seen in ${host} `, time && ago(time)),
    );
  const aside = el('span', 'quiet', exact(cards.length));
  const list = el('ul', '', cards.slice(0, DEPARTED_SHOWN).map(item));
  return cards.length > 0 && el('div', 'departed', panel('Cards that have left', aside, list));
}
