// A host list to copy into scontrol, pdsh or sbatch.
import { el } from '../core/dom.js';
import { counted, exact } from '../core/format.js';
import { foldHosts, isSafeHost } from '../core/hosts.js';
import { copyButton } from './controls.js';

/** @param {string} label @param {string} folded @param {Child} note */
function hostField(label, folded, note) {
  const field = el('input', { id: 'hosts', readonly: true, value: folded, placeholder: 'none' });
  return [
    el(
      'div',
      'host-list',
      el('label', 'menu', el('span', '', label), field),
      copyButton('copy', 'Copy', folded),
    ),
    note && el('p', 'host-note quiet', note),
  ];
}

/** Names that a shell would act on are left out. @param {string} label @param {string[]} hosts */
export function hostList(label, hosts) {
  const unsafe = new Set(hosts.filter((host) => !isSafeHost(host))).size;
  return hostField(
    label,
    foldHosts(hosts.filter(isSafeHost)),
    unsafe > 0 && `It leaves out ${counted(unsafe, 'unsafe name')}.`,
  );
}

/** The hosts that `fleetbw drain` names. @param {Drain} drain */
export function drainList({ hosts, count, limit, refused }) {
  const notes = [
    count > limit && `That is over the limit of ${exact(limit)}, so “fleetbw drain” would refuse.`,
    refused &&
      `Critical on simulated or old evidence, and so not listed: ${refused.length > 60 ? `${refused.slice(0, 60)}…` : refused}`,
  ];
  return hostField('Hosts to drain', hosts, notes.filter(Boolean).join(' '));
}
