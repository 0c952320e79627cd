// What shows in place of a view that could not be drawn.
import { ApiError, isOutage } from '../core/api.js';
import { connection } from '../core/connection.js';
import { el } from '../core/dom.js';
import { address } from '../core/route.js';
import { doubtfulToken, isToken, rememberToken, storedToken } from '../core/token.js';
import { heading, remark } from '../parts/layout.js';

function tokenTitle() {
  if (doubtfulToken.text && !isToken(doubtfulToken.text))
    return 'The token holds a stray character';
  if (doubtfulToken.text) return 'Open with the token that was in the address?';
  return storedToken() ? 'The server refused the token' : 'This server needs its token';
}

/** @param {() => void} retry @returns {View} */
function tokenView(retry) {
  const submit = (/** @type {SubmitEvent & { target: HTMLFormElement }} */ event) => {
    event.preventDefault();
    rememberToken(event.target.token.value);
    retry();
  };
  const value = isToken(doubtfulToken.text) && doubtfulToken.text;
  return {
    title: 'Token',
    content: [
      heading(undefined, tokenTitle(), [
        'The output of the job, or of “fleetbw serve”, names the file that holds it. ' +
          'A new job may have a new one.',
      ]),
      el(
        'form',
        { class: 'filters', onsubmit: submit },
        el(
          'label',
          'menu',
          el('span', '', 'Token'),
          el('input', { id: 'token', type: 'password', required: true, autofocus: true, value }),
        ),
        el('button', '', 'Open'),
      ),
    ],
  };
}

/** @param {unknown} error */
function troubleWords(error) {
  const message = String(Object(error).message);
  const sentence = `${message[0].toUpperCase()}${message.slice(1)}.`;
  if (isOutage(error) && connection.ended)
    return ['The run’s server has stopped', 'For this view, run “fleetbw serve” on the store.'];
  if (isOutage(error))
    return ['Waiting for the server', `${sentence} This view will appear by itself.`];
  return [Object(error).status === 404 ? 'Not found' : 'This view could not be shown', sentence];
}

/** @param {unknown} error @param {() => void} retry @returns {View} */
export function troubleView(error, retry) {
  if (error instanceof ApiError && error.status === 401) return tokenView(retry);
  const [title, reason] = troubleWords(error);
  const run = connection.ended?.run ?? null;
  return {
    title,
    content: [
      heading(undefined, title, [reason]),
      remark(el('a', { href: address([], { run }) }, `Back to the ${run ? 'run' : 'fleet'}`)),
    ],
  };
}
