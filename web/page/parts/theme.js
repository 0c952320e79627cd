// Light or dark: the system's choice until the reader makes one.
import { byId } from '../core/dom.js';

const THEME_KEY = 'fleetbw theme';

export function offerThemes() {
  const button = byId('theme');
  const system = matchMedia('(prefers-color-scheme: dark)');
  let dark = system.matches;
  const apply = (/** @type {string | null} */ theme) => {
    if (theme) document.documentElement.dataset.theme = theme;
    dark = theme ? theme === 'dark' : system.matches;
    button.textContent = dark ? 'Light' : 'Dark';
    button.setAttribute('aria-label', `${button.textContent} theme`);
  };
  button.hidden = false;
  system.addEventListener('change', () => apply(document.documentElement.dataset.theme ?? null));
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
