// Facts, with those that differ from the peers' marked.
import { embedded } from '../core/api.js';
import { el } from '../core/dom.js';
import { valueText } from '../core/format.js';

/** @param {Facts} facts @param {Facts} usual What most peers have. */
export function differingFacts(facts, usual = {}) {
  return Object.keys(facts).filter(
    (name) => name in usual && JSON.stringify(facts[name]) !== JSON.stringify(usual[name]),
  );
}

/**
 * Those that differ come first.
 * @param {Facts} facts @param {Facts} usual @param {string[]} names
 */
export function factList(facts, usual = {}, names = Object.keys(facts)) {
  const differing = differingFacts(facts, usual);
  const ordered = [...differing, ...names.filter((name) => !differing.includes(name))];
  return el(
    'dl',
    'facts',
    ordered.map((name) =>
      el(
        'div',
        differing.includes(name) ? 'differs' : '',
        el('dt', { 'data-tip': embedded.facts[name] }, name),
        el(
          'dd',
          '',
          valueText(facts[name]),
          differing.includes(name) && el('small', '', ` ≠ peers: ${valueText(usual[name])}`),
        ),
      ),
    ),
  );
}
