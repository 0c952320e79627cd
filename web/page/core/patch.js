// Makes the elements on screen look like newly built ones, by changing only what differs. Those
// that stay keep their focus, selection, scrolling, open folds and half-composed input.
import { drawingOf, el, listen, listenersOf } from './dom.js';
import { groupBy } from './lists.js';

/** Siblings with the same identity are paired off in order. @param {Node} node */
function identityOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.id || node.getAttribute('data-key') || node.classList[0]}`;
}

/** @param {HTMLElement} shown @param {HTMLElement} wanted */
function patchAttributes(shown, wanted) {
  for (const name of shown.getAttributeNames())
    if (!wanted.hasAttribute(name) && name !== 'open') shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) === value) continue;
    // The content security policy admits no style that is set as an attribute.
    if (name === 'style') shown.style.cssText = value;
    else shown.setAttribute(name, value);
  }
}

/**
 * The value that a control must be given. What the reader typed stays unless the view changes it.
 * @param {Node} shown @param {Node} wanted
 */
function newValue(shown, wanted) {
  if (wanted instanceof HTMLSelectElement) return wanted.value;
  if (!(shown instanceof HTMLInputElement && wanted instanceof HTMLInputElement)) return undefined;
  return shown.defaultValue === wanted.defaultValue ? undefined : wanted.value;
}

/** @param {any} shown @param {any} wanted Both are text, or elements of one kind. */
function patchNode(shown, wanted) {
  if (shown instanceof Text) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return;
  }
  const value = newValue(shown, wanted);
  const drawing = drawingOf.get(wanted);
  patchAttributes(shown, wanted);
  if (listenersOf.has(shown) || listenersOf.has(wanted))
    listen(shown, listenersOf.get(wanted) ?? {});
  if (drawing) drawingOf.set(shown, drawing);
  else patchChildren(shown, wanted);
  if (value !== undefined && shown.value !== value) shown.value = value;
}

/** @param {Element} shown @param {Element} wanted */
function patchChildren(shown, wanted) {
  const spare = groupBy([...shown.childNodes].reverse(), identityOf);
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(identityOf(child))?.pop();
    if (kept) patchNode(kept, child);
    return kept ?? child;
  });
  for (const unwanted of spare.values()) for (const child of unwanted) child.remove();
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/** Gives the element this content. @param {Element} element @param {Child} content */
export function patch(element, content) {
  patchChildren(element, el('div', '', content));
}

/** Draws the fitted boxes. All are measured first, so that the page is laid out once. */
export function drawFitted() {
  const boxes = [...document.querySelectorAll('.fitted')];
  const widths = boxes.map(({ clientWidth }) => Math.max(clientWidth, 200));
  boxes.forEach((box, i) => patch(box, drawingOf.get(box)?.(widths[i])));
}
