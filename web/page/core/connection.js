// Keeps the page current: follows the server through its outages, and a live run to its end.
import {
  forgetAnswers,
  getJudgedRuns,
  getNode,
  getPorts,
  getReport,
  getRuns,
  getStatus,
  getTests,
  getTicket,
  isOutage,
  refreshAnswers,
} from './api.js';

const POLL_MS = { busy: 2000, idle: 10000 };
const RECOVERY_SHOWN_MS = 20000;
const DETAILS_KEPT = 32;

/** @type {Connection} */
export const connection = {};

/** What is to be said of the connection, for telling whether that has changed. */
function connectionState() {
  return JSON.stringify(connection);
}

/** A run's server leaves soon after its end, so this fetches what the reader will want of it. */
async function keepLastAnswers(run = '') {
  forgetAnswers(true);
  const [{ nodes }] = await Promise.all([getReport(run), getTests(), getRuns()]);
  const flaggedFirst = nodes.toSorted(
    (a, b) => Number(a.verdict === 'ok') - Number(b.verdict === 'ok'),
  );
  const kept = flaggedFirst.slice(0, DETAILS_KEPT);
  const flagged = kept.flatMap(({ gpus }) => gpus.filter(({ verdict }) => verdict !== 'ok'));
  await Promise.all([
    ...kept.map(({ host }) => getNode(host, run)),
    getPorts(run),
    ...flagged.slice(0, DETAILS_KEPT).map(({ uuid }) => getTicket(uuid, run)),
    getReport(''),
    getPorts(''),
    getJudgedRuns(''),
  ]);
}

/** @param {Status} status */
function takeStatus(status) {
  const { live_run: live } = status;
  const hadEnded = connection.ended;
  if (hadEnded && live && live.run === hadEnded.run) return;
  connection.status = status;
  connection.ended = live && live.state !== 'running' ? live : undefined;
  if (connection.ended) keepLastAnswers(live?.run).catch(() => {});
  else if (hadEnded) forgetAnswers();
}

function isLive() {
  return connection.status?.live_run?.state === 'running';
}

let awaitsEnd = false;

/**
 * Holding this request tells a run's server that a page waits for the verdict.
 * @param {() => Promise<void>} draw
 */
async function awaitRunsEnd(draw) {
  if (awaitsEnd || !isLive()) return;
  awaitsEnd = true;
  try {
    while (isLive()) takeStatus(await getStatus(true));
    await draw();
  } catch {
    // The next poll finds the outage, and comes back here after it.
  }
  awaitsEnd = false;
}

/**
 * Asks once, before the first view. A refusal shows when that view asks for its data.
 * @param {() => Promise<void>} draw
 */
export async function connect(draw) {
  await getStatus(false).then(takeStatus, () => {});
  awaitRunsEnd(draw);
}

/** @param {unknown} error */
function noteOutage(error) {
  if (connection.ended || !isOutage(error)) return;
  const since = connection.outage?.since ?? new Date().toISOString();
  connection.outage = { since, reason: Object(error).message };
  connection.recoveredAt = undefined;
}

/** Tells whether the view must be drawn again. */
async function poll() {
  const before = connectionState();
  let changed = false;
  try {
    takeStatus(await getStatus(false));
    changed = !connection.ended && (await refreshAnswers());
    if (connection.outage) connection.recoveredAt = Date.now();
    connection.outage = undefined;
  } catch (error) {
    noteOutage(error);
    if (Object(error).status === 401) {
      forgetAnswers();
      changed = true;
    }
  }
  if (Date.now() - Number(connection.recoveredAt) > RECOVERY_SHOWN_MS)
    connection.recoveredAt = undefined;
  return changed || before !== connectionState();
}

/** Ends early when the reader returns to the page, or the network does. @param {number} ms */
function pause(ms) {
  const over = new AbortController();
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    for (const event of ['visibilitychange', 'online'])
      addEventListener(event, resolve, { signal: over.signal });
  }).then(() => over.abort());
}

/**
 * Never returns.
 * @param {() => Promise<void>} draw
 * @param {() => { failed: boolean, measuring: boolean }} viewState
 */
export async function keepCurrent(draw, viewState) {
  for (;;) {
    const { failed, measuring } = viewState();
    const busy = isLive() || measuring || failed || connection.outage;
    await pause(busy && !connection.ended ? POLL_MS.busy : POLL_MS.idle);
    if (document.hidden && !isLive()) continue;
    if ((await poll()) || (viewState().failed && !connection.outage)) await draw();
    if (!connection.outage) awaitRunsEnd(draw);
  }
}
