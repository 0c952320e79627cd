// What shows in place of a view that could not be drawn.
import { ApiError, hasToken, rememberToken } from '../core/api.js';
import { el } from '../core/dom.js';
import { heading, remark } from '../parts/layout.js';

/** @param {() => void} retry @returns {View} */
function tokenView(retry) {
  const field = el('input', {
    id: 'token',
    type: 'password',
    required: true,
    pattern: '\\s*[!-~]+\\s*',
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    rememberToken(field.value.trim());
    retry();
  };
  return {
    title: 'Token',
    content: [
      heading(
        undefined,
        hasToken() ? 'The server refused the token' : 'This server needs its token',
        ['The output of the job, or of “fleetbw serve”, names the file that holds it.'],
      ),
      el(
        'form',
        { class: 'filters', onsubmit: submit },
        el('label', 'menu', el('span', '', 'Token'), field),
        el('button', '', 'Open'),
      ),
    ],
  };
}

/** @param {unknown} error @param {() => void} retry @returns {View} */
export function troubleView(error, retry) {
  const status = error instanceof ApiError ? error.status : 0;
  if (status === 401) return tokenView(retry);
  const title = status === 404 ? 'Not found' : 'This view could not be shown';
  return {
    title,
    content: [
      heading(undefined, title, [error instanceof Error && error.message]),
      remark(
        el('a', { href: '#/' }, 'Back to the fleet'),
        ' ',
        status !== 404 && el('button', { type: 'button', onclick: retry }, 'Try again'),
      ),
    ],
  };
}
