// A host list to copy into scontrol, pdsh or sbatch.
import { el } from '../core/dom.js';
import { counted } from '../core/format.js';
import { foldHosts, isSafeHost } from '../core/hosts.js';
import { announce } from './tip.js';

/** Names that a shell would act on are left out. @param {string} label @param {string[]} hosts */
export function hostList(label, hosts) {
  const unsafe = new Set(hosts.filter((host) => !isSafeHost(host))).size;
  const field = el('input', {
    id: 'hosts',
    readonly: true,
    value: foldHosts(hosts.filter(isSafeHost)),
  });
  const copy = () => {
    // navigator.clipboard does not exist over plain HTTP, which is how a job serves the page.
    field.select();
    button.textContent = document.execCommand('copy') ? 'Copied' : 'Press Ctrl+C';
    announce(button.textContent);
  };
  const button = el('button', { type: 'button', id: 'copy', onclick: copy }, 'Copy');
  return el(
    'div',
    'host-list',
    el('label', 'menu', el('span', '', label), field),
    button,
    unsafe > 0 && el('span', 'quiet', `less ${counted(unsafe, 'unsafe name')}`),
  );
}
