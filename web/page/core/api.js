// Where the data comes from: the document itself in report.html, else the server's API.
import { byId } from './dom.js';
import { storedToken } from './token.js';

/** @type {Embedded} */
export const embedded = JSON.parse(byId('data').textContent ?? '');
export const isServed = !embedded.report;

export class ApiError extends Error {
  /** @param {number} status Zero if no answer came. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Whether the server, or a proxy before it, is out of order. @param {unknown} error */
export function isOutage(error) {
  return error instanceof ApiError && (error.status === 0 || error.status >= 500);
}

/** @param {string} url @param {string} [etag] */
async function exchange(url, etag) {
  const headers = new Headers(etag ? { 'If-None-Match': etag } : {});
  if (storedToken()) headers.set('Authorization', `Bearer ${storedToken()}`);
  const response = await fetch(url, {
    headers,
    cache: 'no-store',
    signal: AbortSignal.timeout(70000),
  });
  if (response.status === 304) return undefined;
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({}));
    throw new ApiError(response.status, refusal.error ?? `the server answered ${response.status}`);
  }
  const isText = response.headers.get('Content-Type')?.startsWith('text/plain');
  const body = await (isText ? response.text() : response.json());
  return { etag: response.headers.get('ETag') ?? '', body };
}

/** Nothing if the answer is unchanged. @param {string} url @param {string} [etag] */
function request(url, etag) {
  return exchange(url, etag).catch((error) => {
    throw error instanceof ApiError ? error : new ApiError(0, 'the server does not answer');
  });
}

/** @type {Map<string, ReturnType<typeof request>>} */
const answers = new Map();
/** @type {Set<string>} */
const onScreen = new Set();
let keepsAnswers = false;

/** @param {string} path @param {Record<string, string>} parameters @returns {Promise<any>} */
async function ask(path, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, text]) => text)));
  const url = `api/v1/${path}${query && `?${query}`}`;
  onScreen.add(url);
  if (!answers.has(url)) answers.set(url, request(url));
  try {
    return (await answers.get(url))?.body;
  } catch (error) {
    answers.delete(url);
    onScreen.delete(url);
    throw error;
  }
}

/**
 * Begins a view: what it asks for is kept fresh, and what the last one did not use is forgotten.
 */
export function beginAsking() {
  for (const url of answers.keys()) if (!onScreen.has(url) && !keepsAnswers) answers.delete(url);
  onScreen.clear();
}

/** Forgets every answer. Those to come are all kept if the server is about to end. */
export function forgetAnswers(serverEnds = false) {
  answers.clear();
  keepsAnswers = serverEnds;
}

/** Asks again for what is on screen, and tells whether any of it has changed or is now refused. */
export async function refreshAnswers() {
  const changes = await Promise.all(
    [...onScreen].map(async (url) => {
      try {
        const held = answers.get(url);
        const fresh = await request(url, (await held)?.etag);
        if (fresh && answers.get(url) === held) answers.set(url, Promise.resolve(fresh));
        return Boolean(fresh);
      } catch (error) {
        if (isOutage(error)) throw error;
        answers.delete(url);
        return true;
      }
    }),
  );
  return changes.includes(true);
}

/** @param {boolean} wait For a live run's end, or some seconds. @returns {Promise<Status>} */
export async function getStatus(wait) {
  return (await request(`api/v1/status${wait ? '?wait=true' : ''}`))?.body;
}

/** For what a view can do without. @param {unknown} error */
export function unlessAbsent(error) {
  if (error instanceof ApiError && error.status !== 401) return undefined;
  throw error;
}

/** @param {string} run Empty for the fleet. @returns {Promise<FleetReport>} */
export async function getReport(run) {
  return embedded.report ?? ask('report', { run });
}

/** @returns {Promise<Test[]>} */
export async function getTests() {
  return embedded.tests ?? ask('tests');
}

export const RUNS_AT_ONCE = 100;

/** Newest first, without their verdicts, which take time. @returns {Promise<Run[]>} */
export async function getRuns() {
  return isServed ? ask('runs', { verdicts: 'false' }) : [];
}

/** @param {string} offset @returns {Promise<Run[]>} */
export async function getJudgedRuns(offset) {
  return isServed ? ask('runs', { offset }) : [];
}

/**
 * Each side is a run, a date or an age.
 * @param {string} before @param {string} after @param {string} host @returns {Promise<Diff>}
 */
export async function getDiff(before, after, host) {
  return ask('diff', { before, after, host });
}

/** @param {string} host @param {string} run @returns {Promise<NodeDetail | undefined>} */
export async function getNode(host, run) {
  if (isServed) return ask(`nodes/${encodeURIComponent(host)}`, { run });
  return embedded.details?.find((node) => node.host === host);
}

/** @param {string | undefined} uuid @returns {Promise<CardHistory | undefined>} */
export async function getHistory(uuid) {
  return isServed && uuid ? ask(`gpus/${encodeURIComponent(uuid)}/history`) : undefined;
}

/** @param {string | undefined} uuid @param {string} run @returns {Promise<string | undefined>} */
export async function getTicket(uuid, run) {
  if (!uuid) return undefined;
  return isServed
    ? ask(`gpus/${encodeURIComponent(uuid)}/ticket`, { run })
    : embedded.tickets?.[uuid];
}

/** @param {string} run @returns {Promise<PortRow[]>} */
export async function getPorts(run) {
  return isServed ? ask('ports', { run }) : (embedded.ports ?? []);
}

/**
 * @param {string} host @param {string} port @returns {Promise<{ history: Sighting[] } | undefined>}
 */
export async function getPortHistory(host, port) {
  return isServed ? ask(`nodes/${encodeURIComponent(host)}/history`, { port }) : undefined;
}

/** @param {Record<string, string>} filter @returns {Promise<Card[]>} */
export async function getCards(filter) {
  if (isServed) return ask('cards', filter);
  return (embedded.details ?? []).flatMap(({ host, gpus }) =>
    gpus
      .map(({ uuid, facts }) => ({ uuid, host, serial: String(facts.serial), present: true }))
      .filter(({ serial }) => filter.serial && serial.toLowerCase().includes(filter.serial)),
  );
}
