// Addresses. All of a view's state stands after the "#": #/node/n1/gpu/3?run=ID.

/** @param {string} part */
function decodePart(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @returns {Route} */
export function currentRoute() {
  const [, path, query] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return {
    path: path.split('/').filter(Boolean).map(decodePart),
    query: new URLSearchParams(query),
  };
}

/**
 * @param {(string | number)[]} path
 * @param {Record<string, string | null>} query Empty ones are left out.
 */
export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return `#/${path.map(encodeURIComponent).join('/')}${pairs.length ? '?' : ''}${new URLSearchParams(pairs)}`;
}

/** Another view of the same run, or of the fleet. @param {...(string | number)} path */
export function viewAddress(...path) {
  return address(path, { run: currentRoute().query.get('run') });
}

/** @param {string} host @param {number} [index] */
export function gpuAddress(host, index) {
  return index === undefined ? viewAddress('node', host) : viewAddress('node', host, 'gpu', index);
}

/** @param {string} host @param {string} name */
export function portAddress(host, name) {
  return viewAddress('node', host, 'port', name);
}

/**
 * This view with other settings, back on its first page.
 * @param {Record<string, string | null>} changes
 */
export function addressWith(changes) {
  const { path, query } = currentRoute();
  return address(path, { ...Object.fromEntries(query), page: null, ...changes });
}

/** @param {string} key */
export function setting(key) {
  return currentRoute().query.get(key) ?? '';
}

/** A test's explanation. @param {string} test */
export function testAddress(test) {
  return address(['tests'], { run: setting('run'), test });
}
