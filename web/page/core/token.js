// The server's token, which is kept for the browser's tab and never stays in the address.

const TOKEN_KEY = `fleetbw token ${location.pathname}`;

/** What was last given and not accepted as it stood, for the form. */
export const doubtfulToken = { text: '' };

/** A token is one word of ASCII, and a header could carry nothing else. @param {string} text */
export function isToken(text) {
  return /^[!-~]+$/.test(text);
}

export function storedToken() {
  return sessionStorage.getItem(TOKEN_KEY);
}

/** @param {string} given */
export function rememberToken(given) {
  const text = given.trim();
  doubtfulToken.text = isToken(text) ? '' : text;
  if (isToken(text)) sessionStorage.setItem(TOKEN_KEY, text);
  else sessionStorage.removeItem(TOKEN_KEY);
}

/**
 * Takes a token out of the address, so that no copied link holds it. The server saw none that
 * follows the "#", so that one only fills in the form.
 */
export function takeTokenFromAddress() {
  const query = new URLSearchParams(location.search);
  const given = query.get('token');
  const misplaced = /[?&#/]token=([^&?#]*)/gi;
  for (const [, text] of location.hash.matchAll(misplaced))
    doubtfulToken.text = new URLSearchParams(`token=${text}`).get('token') ?? '';
  let hash = location.hash.replace(misplaced, '');
  if (query.has('run'))
    hash = `${hash || '#/'}&${new URLSearchParams({ run: query.get('run') ?? '' })}`;
  if (!hash.includes('?')) hash = hash.replace('&', '?');
  if (hash && !hash.startsWith('#')) hash = `#/${hash}`;
  if (location.search || hash !== location.hash)
    history.replaceState(null, '', location.href.split(/[?#]/)[0] + hash);
  if (given) rememberToken(given);
}
