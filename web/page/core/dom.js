// Builds elements. A string child always becomes a text node, so data can never become markup.

/** @param {Child} child @returns {(Node | string)[]} */
export function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child == null || child === false) return [];
  return [typeof child === 'number' ? String(child) : child];
}

/**
 * Each element's listeners by event. An element on screen takes over those of its successor, so a
 * listener must reach its element through the event.
 * @type {WeakMap<Element, Listeners>}
 */
export const listenersOf = new WeakMap();

/** @param {Event} event */
function callListener(event) {
  listenersOf.get(/** @type {Element} */ (event.currentTarget))?.[event.type]?.(event);
}

/**
 * Replaces all of the element's listeners.
 * @param {Element} element @param {Listeners} listeners
 */
export function listen(element, listeners) {
  listenersOf.set(element, listeners);
  for (const type of Object.keys(listeners)) element.addEventListener(type, callListener);
}

/**
 * @template {HTMLElement | SVGElement} E @param {E} element @param {string | Attributes} attributes
 * @param {Child} children
 */
function furnish(element, attributes, children) {
  const entries = Object.entries(
    typeof attributes === 'string' ? { class: attributes } : attributes,
  );
  for (const [name, value] of entries) {
    if (value === undefined || value === false || value === '') continue;
    if (typeof value === 'function')
      listen(element, { ...listenersOf.get(element), [name.slice('on'.length)]: value });
    else if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * An HTML element. A string stands for the class; `onEVENT` adds a listener and `--name` a CSS
 * variable.
 * @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {string | Attributes} attributes
 * @param {...Child} children
 */
export function el(tag, attributes = '', ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T @param {T} tag @param {string | Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes = '', ...children) {
  return furnish(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** An element of index.html. @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {WeakMap<Element, (width: number) => Child>} */
export const drawingOf = new WeakMap();

/**
 * A box that is drawn anew for each width it gets, so that a chart's text keeps its size.
 * @param {(width: number) => Child} draw
 */
export function fitted(draw, kind = '') {
  const box = el('div', `fitted ${kind}`);
  drawingOf.set(box, draw);
  return box;
}

/** The children that are present, with a separator between them. @param {Child[]} children */
export function joined(children, separator = ' · ') {
  return children.filter(Boolean).map((child, i) => [i > 0 && separator, child]);
}
