// Builds elements. A string child always becomes a text node, so data can never become markup.

/** @param {Child} child @returns {(Node | string)[]} */
export function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child == null || child === false) return [];
  return [typeof child === 'number' ? String(child) : child];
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
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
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

/**
 * A box that is drawn anew for each width it gets, so that a chart's text keeps its size.
 * @param {(width: number) => Child} draw
 */
export function fitted(draw) {
  const box = el('div', 'fitted');
  const ruler = box.appendChild(el('div')); // Has no height, so drawing does not resize it.
  const observer = new ResizeObserver(() => {
    if (box.isConnected)
      box.replaceChildren(ruler, ...nodesOf(draw(Math.max(ruler.clientWidth, 200))));
    else observer.disconnect();
  });
  observer.observe(ruler);
  return box;
}

/** The children that are present, with a separator between them. @param {Child[]} children */
export function joined(children, separator = ' · ') {
  return children.filter(Boolean).map((child, i) => [i > 0 && separator, child]);
}
