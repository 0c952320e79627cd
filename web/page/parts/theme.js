// Light or dark: the system's choice until the reader makes one.
import { byId } from '../core/dom.js';

const THEME_KEY = 'fleetbw theme';

export function offerThemes() {
  const button = byId('theme');
  let dark = matchMedia('(prefers-color-scheme: dark)').matches;
  const apply = (/** @type {string | null} */ theme) => {
    if (theme) {
      document.documentElement.dataset.theme = theme;
      dark = theme === 'dark';
    }
    button.textContent = dark ? 'Light' : 'Dark';
    button.setAttribute('aria-label', `${button.textContent} theme`);
  };
  button.hidden = false;
  button.addEventListener('click', () => {
    const theme = dark ? 'light' : 'dark';
    apply(theme);
    localStorage.setItem(THEME_KEY, theme);
  });
  try {
    apply(localStorage.getItem(THEME_KEY));
  } catch {
    apply(null); // A ticket system shows attachments in a sandbox, which has no storage.
  }
}
