// Findings: what is wrong, the evidence, and what to do.
import { el, joined } from '../core/dom.js';
import { counted, utc, valueText } from '../core/format.js';
import { foldHosts } from '../core/hosts.js';
import { groupBy } from '../core/lists.js';
import { addressWith, gpuAddress } from '../core/route.js';
import { ago, tag } from './layout.js';
import { badge } from './verdict.js';

/** @typedef {(host: string, index?: number) => string} Locate */

/** @param {Finding} finding @param {Locate} locate */
function findingPlace({ host, gpus }, locate) {
  const links = gpus.map((index, i) =>
    el(
      'a',
      { href: locate(host, index), 'aria-label': `${host} GPU ${index}` },
      i ? index : `GPU ${index}`,
    ),
  );
  return el('span', 'place', el('a', { href: locate(host) }, host), ' ', joined(links, ', '));
}

/** @param {Finding} finding */
function findingStanding({ state, since, waiver }) {
  if (waiver) return tag('waived');
  if (state === 'still_there')
    return el('span', 'quiet', since ? ['first seen ', ago(since)] : 'still there');
  return tag(state, state);
}

/** @param {Facts} figures */
function evidenceFigures(figures) {
  const entries = Object.entries(figures);
  return (
    entries.length > 0 &&
    el(
      'dl',
      'evidence',
      entries.map(([key, value]) =>
        el('div', '', el('dt', '', key), el('dd', '', valueText(value))),
      ),
    )
  );
}

/**
 * The worst GPU's figures; each GPU's and the explained symptoms unfold.
 * @param {Evidence} evidence
 */
function evidenceLines({ by_gpu: byGpu = {}, explains = [], pairs, ...figures }) {
  const more = [
    ...explains.map(({ code, summary }) => el('p', '', el('code', '', code), ' ', summary)),
    ...Object.entries(byGpu).map(([index, own]) => evidenceFigures({ GPU: index, ...own })),
  ];
  const explained = [...new Set(explains.map(({ code }) => code))].join(', ');
  return [
    evidenceFigures(pairs ? { ...figures, pairs: pairs.map((ends) => ends.join('–')) } : figures),
    more.length > 0 &&
      el(
        'details',
        '',
        el('summary', '', explained ? `Explains ${explained}` : 'GPU by GPU'),
        more,
      ),
  ];
}

/** @param {Finding} finding @param {Locate} locate */
function findingItem(finding, locate) {
  const { code, kind, severity, summary, action, waiver, evidence = {} } = finding;
  const cleared = finding.state === 'cleared';
  return el(
    'li',
    `finding ${waiver || cleared ? 'note' : severity}`,
    el(
      'div',
      'finding-head',
      badge(cleared ? 'ok' : severity, cleared ? `was ${severity}` : severity),
      findingPlace(finding, locate),
      el('code', '', code),
      el('span', 'quiet', kind),
      findingStanding(finding),
    ),
    el('p', '', summary),
    !cleared && action && el('p', 'action', el('strong', '', 'Do'), el('span', '', action)),
    waiver &&
      el(
        'p',
        'action',
        el('strong', '', 'Waived'),
        el('span', '', waiver.reason, waiver.expires && ` (until ${utc(waiver.expires)})`),
      ),
    el('div', 'proof', evidenceLines(evidence)),
  );
}

/** @param {Finding[]} findings @param {Locate} locate */
export function findingList(findings, locate = gpuAddress) {
  return el(
    'ul',
    'findings',
    findings.map((finding) => findingItem(finding, locate)),
  );
}

const FINDINGS_AT_ONCE = 50;

/** A long list, which grows on request. @param {Finding[]} findings @param {Locate} locate */
export function growingFindingList(findings, locate = gpuAddress) {
  const list = findingList(findings.slice(0, FINDINGS_AT_ONCE), locate);
  const grow = () => {
    const next = findings.slice(list.children.length, list.children.length + FINDINGS_AT_ONCE);
    const items = next.map((finding) => findingItem(finding, locate));
    list.append(...items);
    items[0].querySelector('a')?.focus();
    button.hidden = list.children.length === findings.length;
  };
  const button = el('button', { type: 'button', class: 'more', onclick: grow }, 'Show more');
  return [list, findings.length > FINDINGS_AT_ONCE && button];
}

/** @param {Finding[]} findings Of one code. */
function moreAlike(findings) {
  const [{ code }] = findings;
  const link = el(
    'a',
    { href: addressWith({ code }) },
    counted(findings.length, `more ${code} finding`),
  );
  return el(
    'li',
    'more',
    link,
    el('span', 'quiet', ` on ${foldHosts(findings.map(({ host }) => host))}`),
  );
}

const DIGEST_LENGTH = 8;

/**
 * A few findings of each sort, so that a fault on a thousand nodes cannot bury another.
 * @param {Finding[]} findings
 */
export function findingDigest(findings) {
  const sorts = [
    ...groupBy(findings, ({ code, severity, waiver }) => `${code} ${severity} ${!waiver}`).values(),
  ];
  if (findings.length <= DIGEST_LENGTH || new Set(findings.map(({ code }) => code)).size === 1)
    return growingFindingList(findings);
  const each = Math.ceil(DIGEST_LENGTH / 2 / sorts.length);
  return el(
    'ul',
    'findings',
    sorts.map((alike) => {
      const shown = alike.length > each + 1 ? each : alike.length;
      return [
        alike.slice(0, shown).map((finding) => findingItem(finding, gpuAddress)),
        alike.length > shown && moreAlike(alike.slice(shown)),
      ];
    }),
  );
}
