// Where the data comes from: the document itself in report.html, else the server's API.
import { byId } from './dom.js';

/** @type {Embedded} */
export const embedded = JSON.parse(byId('data').textContent ?? '');
export const isServed = !embedded.report;

export class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const TOKEN_KEY = `fleetbw token ${location.pathname}`;

/** Keeps the token for this tab. @param {string} token */
export function rememberToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** @param {string} url @param {string} [etag] */
async function request(url, etag) {
  const headers = new Headers(etag ? { 'If-None-Match': etag } : {});
  if (hasToken()) headers.set('Authorization', `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`);
  const response = await fetch(url, {
    headers,
    cache: 'no-store',
    signal: AbortSignal.timeout(60000),
  });
  if (response.status === 304) return undefined;
  if (response.ok) return { etag: response.headers.get('ETag') ?? '', body: await response.json() };
  const refusal = await response.json().catch(() => ({}));
  throw new ApiError(response.status, refusal.error ?? `The server answered ${response.status}.`);
}

/** @type {Map<string, ReturnType<typeof request>>} */
const answers = new Map();
/** @type {Set<string>} */
const onScreen = new Set();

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
    throw error;
  }
}

/**
 * Begins a view: what it asks for is kept fresh, and what the last one did not use is forgotten.
 */
export function beginAsking() {
  for (const url of answers.keys()) if (!onScreen.has(url)) answers.delete(url);
  onScreen.clear();
}

/** Asks again for what is on screen, and tells whether any of it has changed. */
export async function refreshAnswers() {
  const changes = await Promise.all(
    [...onScreen].map(async (url) => {
      const fresh = await request(url, (await answers.get(url))?.etag);
      if (fresh) answers.set(url, Promise.resolve(fresh));
      return Boolean(fresh);
    }),
  );
  return changes.includes(true);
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

/** Newest first. @returns {Promise<Run[]>} */
export async function getRuns(offset = '') {
  return isServed ? ask('runs', { offset }) : [];
}

/** Each side is a run, a date or an age. @param {string} before @param {string} after
 * @returns {Promise<Diff>} */
export async function getDiff(before, after) {
  return ask('diff', { before, after });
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
