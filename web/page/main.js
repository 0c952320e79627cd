// Shows the report's text.
const fallback = document.querySelector('noscript')?.textContent ?? '';
document.getElementById('main')?.append(...new DOMParser().parseFromString(fallback, 'text/html').body.children);
