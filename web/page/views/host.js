// What the views of a node, of its GPUs and of its ports have in common.
import { ApiError, getNode, isOutage, isServed } from '../core/api.js';
import { connection } from '../core/connection.js';
import { el } from '../core/dom.js';
import { earlierDate, getFleet, standingOf } from '../core/fleet.js';
import { known } from '../core/lists.js';
import { gpuAddress, portAddress, setting } from '../core/route.js';
import { abridgedNote, banner, reportBanners } from '../parts/banners.js';
import { icon } from '../parts/verdict.js';

/** A copy in which no result lacks a date. @param {NodeDetail} detail @param {string} time */
function datedAt(detail, time) {
  const copy = structuredClone(detail);
  for (const { results = {} } of [copy, ...copy.gpus, ...copy.links, ...(copy.ports ?? [])])
    for (const result of known(Object.values(results))) result.measured_at ??= time;
  return copy;
}

/** report.html may lack the detail, and so may a page whose run has ended. @param {string} host */
export async function getHost(host) {
  const [fleet, detail] = await Promise.all([
    getFleet(setting('run')),
    getNode(host, setting('run')).catch((error) => {
      if (!connection.ended || !isOutage(error)) throw error;
      return undefined;
    }),
  ]);
  const rows = fleet.rowsByHost.get(host);
  if (!rows) throw new ApiError(404, `this report has no host named ${host}`);
  const { node } = rows[0];
  const why = isServed
    ? 'The run’s server stopped before this node’s detail was fetched.'
    : abridgedNote(fleet.report);
  const banners = [reportBanners(fleet, [node]), !detail && banner('Abridged', why)];
  const behind = earlierDate(fleet, node.measured_at);
  return {
    fleet,
    detail: detail && behind ? datedAt(detail, behind) : detail,
    rows,
    node,
    banners,
  };
}

/**
 * Links to the node, its GPUs and, from a port, its other ports.
 * @param {Row[]} rows @param {NodeDetail | undefined} detail
 * @param {number | string} [current] A GPU's index or a port's name.
 */
export function nodeTabs(rows, detail, current) {
  const [{ node, hostStanding }] = rows;
  /**
   * @param {string} text @param {Standing} given @param {string} href @param {typeof current} at
   */
  const tab = (text, given, href, at) =>
    el('a', { href, 'aria-current': at === current && 'page' }, icon(given, true), text);
  const ports = (detail?.ports ?? []).filter(
    ({ in_use: used, name }) => used !== false || name === current,
  );
  return el(
    'nav',
    { class: 'tabs', 'aria-label': 'This node and its parts' },
    tab(node.host, hostStanding, gpuAddress(node.host), undefined),
    typeof current === 'string'
      ? ports.map(({ name, verdict }) =>
          tab(
            name,
            standingOf(verdict, hostStanding === 'pending'),
            portAddress(node.host, name),
            name,
          ),
        )
      : rows.map(
          ({ gpu, verdict }) =>
            gpu && tab(`GPU ${gpu.index}`, verdict, gpuAddress(node.host, gpu.index), gpu.index),
        ),
  );
}

/** @param {{ status: string, reason?: string }} subject A node or a GPU. */
export function statusText({ status, reason }) {
  return status !== 'ok' && el('strong', '', status, reason && `: ${reason}`);
}
