// Findings: what is wrong, the evidence, and what to do.
import { el, joined } from '../core/dom.js';
import { TOGETHER_MS } from '../core/fleet.js';
import { counted, secondsSince, utc, valueText } from '../core/format.js';
import { foldHosts } from '../core/hosts.js';
import { groupBy } from '../core/lists.js';
import { address, addressWith, setting, testAddress } from '../core/route.js';
import { ago } from './ages.js';
import { tag } from './layout.js';
import { badge } from './verdict.js';

/**
 * @typedef {object} Listing
 * @property {string} [run] That the links lead to; by default the one in view.
 * @property {string} [key] Of the setting that says how many of a long list are shown.
 * @property {boolean} [cleared] They have ended.
 */

/** @param {Finding} finding @param {string} run */
function findingPlace({ host, gpus = [], ports = [], hosts = [], switch: leaf }, run) {
  const link = (/** @type {Child} */ text, /** @type {(string | number)[]} */ path, name = '') =>
    el('a', { href: address(path, { run }), 'aria-label': name }, text);
  if (host === undefined) {
    const folded = foldHosts(hosts);
    const text = leaf
      ? `switch ${leaf}`
      : folded.length > 40
        ? counted(hosts.length, 'node')
        : folded;
    const href = address(['network'], { run, q: leaf ?? (folded.length > 400 ? null : folded) });
    return el(
      'span',
      'place',
      el('a', { href }, text || 'the network'),
      ports.length > 0 &&
        ` on ${ports.length > 2 ? counted(ports.length, 'rail') : ports.join(', ')}`,
    );
  }
  const parts = [
    ...gpus.map((index, i) =>
      link(i ? index : `GPU ${index}`, ['node', host, 'gpu', index], `${host} GPU ${index}`),
    ),
    ...ports.map((name) => link(name, ['node', host, 'port', name], `${host} port ${name}`)),
  ];
  return el('span', 'place', link(host, ['node', host]), ' ', joined(parts, ', '));
}

/** @param {Finding} finding */
function findingStanding({ state, since, measured_at: time }) {
  if (time && secondsSince(time) * 1000 > TOGETHER_MS)
    return el('span', 'quiet standing', 'measured ', ago(time));
  if (state === 'still_there')
    return el('span', 'quiet standing', since ? ['first seen ', ago(since)] : 'still there');
  return tag(state === 'new' ? state : undefined, 'new standing');
}

/** A card's UUID leads to the card, and a test's name to its explanation. @param {string} text */
function withLinks(text) {
  return text
    .split(/(GPU-[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})/)
    .map((part, i) => (i % 2 ? el('a', { href: address(['card', part]) }, part) : part));
}

/** @param {string} name */
function namedTest(name) {
  return el('a', { class: 'test', href: testAddress(name) }, name);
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
        el(
          'div',
          '',
          el('dt', '', key.includes('.') ? namedTest(key) : key),
          el('dd', '', key === 'test' ? namedTest(String(value)) : withLinks(valueText(value))),
        ),
      ),
    )
  );
}

/**
 * The worst GPU's or port's figures; each one's and the explained symptoms unfold.
 * @param {Evidence} evidence
 */
function evidenceLines({ by_gpu: byGpu = {}, by_port: byPort, explains = [], pairs, ...figures }) {
  const more = [
    ...explains.map(({ code, summary }) => el('p', '', el('code', '', code), ' ', summary)),
    ...Object.entries(byGpu).map(([index, own]) => evidenceFigures({ GPU: index, ...own })),
    ...Object.entries(byPort ?? {}).map(([port, own]) => evidenceFigures({ port, ...own })),
  ];
  const explained = [...new Set(explains.map(({ code }) => code))].join(', ');
  const each = byPort ? 'Port by port' : 'GPU by GPU';
  return [
    evidenceFigures(pairs ? { ...figures, pairs: pairs.map((ends) => ends.join('–')) } : figures),
    more.length > 0 &&
      el(
        'details',
        '',
        el('summary', '', explained ? `Also accounts for ${explained}` : each),
        more,
      ),
  ];
}

/**
 * Sets apart the command that an action ends with.
 * @param {string} action @param {unknown} command
 */
function withCommand(action, command) {
  const ends = typeof command === 'string' && command && action.endsWith(command);
  return ends ? [action.slice(0, -command.length), el('code', '', command)] : action;
}

/** @param {string} label @param {...Child} text */
function actionLine(label, ...text) {
  return el('p', 'action', el('strong', '', label), el('span', '', text));
}

/** @param {Finding} finding @param {Listing} listing */
function findingItem(finding, { run = setting('run'), cleared }) {
  const {
    code,
    kind,
    severity,
    summary,
    action,
    waiver,
    evidence: { retest, ...evidence } = {},
  } = finding;
  const calm = cleared ? 'cleared' : waiver && 'waived';
  const key = [code, finding.host, finding.gpus, finding.ports, finding.switch].join(' ');
  return el(
    'li',
    { class: `finding ${calm ?? severity}`, 'data-key': key },
    el(
      'div',
      'finding-head',
      badge(cleared ? 'ok' : waiver ? 'waived' : severity, calm),
      findingPlace(finding, run),
      el('code', '', code),
      el('span', 'quiet', calm ? `${cleared ? 'was' : 'otherwise'} ${severity}` : kind),
      !calm && findingStanding(finding),
    ),
    el('p', '', cleared && 'Before: ', withLinks(summary)),
    !calm && action && actionLine('Do', withCommand(action, retest)),
    waiver &&
      actionLine('Waived', waiver.reason, waiver.expires && ` (until ${utc(waiver.expires)})`),
    !cleared && el('div', 'proof', evidenceLines(evidence)),
  );
}

const FINDINGS_AT_ONCE = 50;

/** A long list grows on request. @param {Finding[]} findings @param {Listing} listing */
export function findingList(findings, listing = {}) {
  const { key = 'findings' } = listing;
  const count = Math.max(FINDINGS_AT_ONCE, parseInt(setting(key), 10) || 0);
  const more = { [key]: String(count + FINDINGS_AT_ONCE), page: setting('page') };
  const grow = (/** @type {Event & { currentTarget: HTMLElement }} */ { currentTarget }) => {
    // The button moves on or goes, so the focus stays with the last finding that was read.
    const last = currentTarget.previousElementSibling?.lastElementChild;
    last?.querySelector('a')?.focus({ preventScroll: true });
    location.replace(addressWith(more));
  };
  return [
    el(
      'ul',
      'findings',
      findings.slice(0, count).map((finding) => findingItem(finding, listing)),
    ),
    findings.length > count &&
      el('button', { type: 'button', class: 'more', onclick: grow }, 'Show more'),
  ];
}

/** @param {Finding[]} findings Of one code. */
function moreAlike(findings) {
  const [{ code }] = findings;
  const link = el(
    'a',
    { href: addressWith({ code }) },
    counted(findings.length, `more ${code} finding`),
  );
  const places = foldHosts(findings.flatMap(({ host, switch: leaf }) => host ?? leaf ?? []));
  return el('li', 'more', link, places.length <= 60 && el('span', 'quiet', ` on ${places}`));
}

const DIGEST_LENGTH = 8;

/**
 * A few findings of each sort, so that a fault on a thousand nodes cannot bury another. They keep
 * their order.
 * @param {Finding[]} findings
 */
export function findingDigest(findings) {
  if (findings.length <= DIGEST_LENGTH || new Set(findings.map(({ code }) => code)).size === 1)
    return findingList(findings);
  const sorts = groupBy(findings, ({ code, severity, waiver }) => `${code} ${severity} ${!waiver}`);
  const each = Math.ceil(DIGEST_LENGTH / 2 / sorts.size);
  /** Each finding that is shown, with those that it stands for. @type {Map<Finding, Finding[]>} */
  const shown = new Map();
  for (const alike of sorts.values()) {
    const count = alike.length > each + 1 ? each : alike.length;
    for (let i = 0; i < count; i++) shown.set(alike[i], i === count - 1 ? alike.slice(count) : []);
  }
  return el(
    'ul',
    'findings',
    findings.map((finding) => {
      const rest = shown.get(finding);
      return rest && [findingItem(finding, {}), rest.length > 0 && moreAlike(rest)];
    }),
  );
}

/** A finding in a line, for a tooltip. @param {Finding} finding */
export function findingText({ code, summary, waiver }) {
  return `${code}${waiver ? ' (waived)' : ''}: ${summary}`;
}
