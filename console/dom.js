// Pages are built from nodes and never from markup, so what a host prints stays text.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {Made}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style" && element instanceof HTMLElement)
      element.style.cssText = String(value ?? "");
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(String(child));
  }
  return element;
}

/**
 * An attribute whose value is a function is a listener for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Replaces only the children that differ, and keeps the focus and the scrolling of those.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const wanted = [...fill(document.createElement("div"), {}, children).childNodes];
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
  wanted.forEach((node, position) => {
    const old = parent.childNodes[position];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (
      old instanceof Element &&
      node instanceof Element &&
      old.tagName === node.tagName &&
      old.tagName !== "BUTTON"
    )
      patch(old, node);
    else old.replaceWith(node);
  });
}

/** @type {(old: Element, next: Element) => void} */
function patch(old, next) {
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === "style" && old instanceof HTMLElement) old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  update(old, ...next.childNodes);
}

/**
 * Each option is a value and its words.
 * @type {(options: [string, string][], chosen?: string) => HTMLElement[]}
 */
export const optionsOf = (options, chosen) =>
  options.map(([value, words]) => html("option", { value, selected: value === chosen }, words));

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) =>
  html("section", { class: "card" }, html("h2", {}, title), ...children);

/**
 * @template Row
 * @param {[string, (row: Row) => Child, string?][]} columns Each has a head, a cell, and a class.
 * @param {Row[]} rows
 * @param {string} whenEmpty
 * @returns {HTMLElement}
 */
export function table(columns, rows, whenEmpty) {
  if (rows.length === 0) return html("p", { class: "quiet" }, whenEmpty);
  const head = html(
    "tr",
    {},
    ...columns.map(([name, , kind]) => html("th", { class: kind, scope: "col" }, name)),
  );
  const body = rows.map((row) =>
    html(
      "tr",
      {},
      ...columns.map(([name, cell, kind]) =>
        html("td", { class: kind, "data-head": name || undefined }, cell(row)),
      ),
    ),
  );
  return html(
    "div",
    { class: "scroll" },
    html("table", {}, html("thead", {}, head), html("tbody", {}, ...body)),
  );
}
