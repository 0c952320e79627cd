// Host lists in Slurm's notation: n[01-16,20],login1.
import { groupBy } from './lists.js';

/** Whether a name can be pasted into a shell; as fbw_host_is_safe. @param {string} host */
export function isSafeHost(host) {
  return /^\w[\w.-]*$/.test(host);
}

/** @param {string[]} numbers Rising, as they are written. */
function foldNumbers(numbers) {
  /** @type {string[][]} */
  const ranges = [];
  for (const number of numbers) {
    const range = ranges.at(-1);
    const next = range && String(Number(range.at(-1)) + 1).padStart(range[0].length, '0');
    if (range && number === next) range[1] = number;
    else ranges.push([number]);
  }
  return ranges.map((range) => range.join('-')).join(',');
}

/** @param {string[]} hosts In the report's order. */
export function foldHosts(hosts) {
  const names = [...new Set(hosts)].map((host) => {
    const number = /\d{1,9}$/.exec(host)?.[0] ?? '';
    return { host, number, stem: host.slice(0, host.length - number.length) };
  });
  const groups = groupBy(names, ({ stem, number }) => (number ? `${stem}[` : stem));
  return [...groups.values()]
    .map((group) =>
      group.length === 1
        ? group[0].host
        : `${group[0].stem}[${foldNumbers(group.map(({ number }) => number))}]`,
    )
    .join(',');
}

/** Whether a host is in one entry of a list, such as r[1-2]n[01-16]. @param {string} entry */
export function hostMatcher(entry) {
  const parts = entry.split(/\[([\d,-]*)\]/);
  const literals = parts.filter((_, i) => i % 2 === 0).map((text) => text.replace(/\W/g, '\\$&'));
  const lists = parts
    .filter((_, i) => i % 2)
    .map((list) => list.split(',').map((range) => range.split('-')));
  const pattern = new RegExp(`^${literals.join('(\\d+)')}$`, 'i');
  return (/** @type {string} */ host) =>
    pattern
      .exec(host)
      ?.slice(1)
      .every((digits, i) =>
        lists[i].some(
          ([low, high = low]) =>
            Number(digits) >= Number(low) &&
            Number(digits) <= Number(high) &&
            digits === String(Number(digits)).padStart(low.length, '0'),
        ),
      ) ?? false;
}

/** A name as its words and numbers, each with the punctuation before it. @param {string} name */
function piecesOf(name) {
  return name.match(/[^a-z\d]*(?:[a-z]+|\d+|$)/gi)?.filter(Boolean) ?? [];
}

/** @param {string[]} pieces @param {boolean[]} kept */
function elided(pieces, kept) {
  return pieces
    .map((piece, i) => {
      if (!kept[i]) return i > 0 && !kept[i - 1] ? '' : '…';
      return i > 0 && !kept[i - 1] ? piece.replace(/^[^a-z\d]+/i, '') : piece;
    })
    .join('');
}

/**
 * Labels for names, of `most` characters where that can be done. What all like names share goes
 * first, so that the part that tells them apart stays.
 * @param {string[]} names @param {number} most
 */
export function shortNames(names, most) {
  const labels = new Map(names.map((name) => [name, name]));
  const long = [...labels.keys()].filter(({ length }) => length > most).map(piecesOf);
  for (const alike of groupBy(long, ({ length }) => length).values()) {
    const differs = alike[0].map((piece, i) => alike.some((other) => other[i] !== piece));
    const withWords = differs.map((one, i) => one || (differs[i + 1] && /\D$/.test(alike[0][i])));
    const fits = alike.every((pieces) => elided(pieces, withWords).length <= most + 4);
    for (const pieces of alike) {
      const name = pieces.join('');
      const label = elided(pieces, fits ? withWords : differs);
      labels.set(name, alike.length > 1 ? label : `${name.slice(0, most - 1)}…`);
    }
  }
  return labels;
}

/**
 * Of names that have one shape, just what differs: 0 and 3 of mlx5_0:1 and mlx5_3:1.
 * @param {string[]} names
 */
export function differingParts(names) {
  const all = names.map(piecesOf);
  return all.map((pieces) =>
    pieces
      .filter((piece, i) => all.some((other) => other[i] !== piece))
      .join('')
      .replace(/^[^a-z\d]+/i, ''),
  );
}

/** The entries of a list, whose commas may also stand within brackets. @param {string} list */
export function listEntries(list) {
  return list.match(/(?:\[[\d,-]+\]|[^,])+/g) ?? [];
}
