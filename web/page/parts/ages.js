// Ages, and the marks on what comes from an earlier run.
import { el } from '../core/dom.js';
import { TOGETHER_MS, lastFiguresDate } from '../core/fleet.js';
import { age, utc } from '../core/format.js';
import { known } from '../core/lists.js';

/** An age, which refreshAges keeps current. @param {string} time */
export function ago(time) {
  return el('time', { datetime: time, 'data-tip': utc(time) }, age(time));
}

/**
 * The age of a time before `last`, or "earlier" where both ages would read the same.
 * @param {string} time @param {string} [last]
 */
export function agoBefore(time, last) {
  return last && age(time) === age(last)
    ? el('span', { 'data-tip': utc(time) }, 'earlier')
    : ago(time);
}

export function refreshAges() {
  for (const time of document.querySelectorAll('time'))
    if (time.textContent !== age(time.dateTime)) time.textContent = age(time.dateTime);
}

/**
 * Marks and dates what comes from an earlier run than its node's last, by the oldest of its parts.
 * @param {(string | undefined)[]} times Of each part; unknown for those of the last run.
 */
export function earlierTag(times) {
  const earlier = known(times);
  const [kind, words] =
    earlier.length < times.length ? ['partly', 'partly earlier'] : ['', 'earlier run'];
  return (
    earlier.length > 0 &&
    el('span', `tag earlier ${kind}`, words, ' · ', ago(earlier.reduce((a, b) => (b < a ? b : a))))
  );
}

/** The same for a tooltip. @param {string | undefined} time */
export function earlierText(time) {
  return time && `From an earlier run: ${utc(time)}, ${age(time)}`;
}

/** @param {{ oldest_at?: string, newest_at?: string }} dates */
export function dataAge({ oldest_at: oldest, newest_at: newest }) {
  if (!oldest || !newest) return undefined;
  const apart = Date.parse(newest) - Date.parse(oldest) > TOGETHER_MS;
  return ['measured ', ago(newest), apart && [', the oldest ', ago(oldest)]];
}

/**
 * When a node was last measured, unless that gave none of the figures in view.
 * @param {Host} node
 * @param {(string | undefined)[]} dates Of the figures; unknown for the node's own.
 */
export function measuredText({ measured_at: last }, dates) {
  const earlier = known(dates)
    .filter((time) => time !== last)
    .sort();
  if (!last) return undefined;
  if (earlier.length === 0) return ['measured ', ago(last)];
  if (earlier.length < dates.length)
    return ['measured ', ago(last), ', some figures ', agoBefore(earlier[0], last)];
  return [
    'last visited ',
    ago(last),
    ', but its figures were measured ',
    agoBefore(earlier.at(-1) ?? '', last),
  ];
}

/**
 * When a row was measured, and its oldest figure.
 * @param {string} [time] @param {Figured} [owner]
 */
export function measuredCell(time, owner) {
  const [oldest] = known(Object.values(owner?.figures_measured_at ?? {})).sort();
  const which = lastFiguresDate(owner) ? 'figures ' : 'some ';
  return [
    time ? ago(time) : 'never',
    oldest && el('small', 'earlier', which, agoBefore(oldest, time)),
  ];
}
