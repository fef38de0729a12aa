// Buttons that copy text.
import { html } from "./dom.js";

const TOAST_MILLISECONDS = 2000;

/** @param {boolean} isCopied */
function showToast(isCopied) {
  const words = isCopied ? "Copied" : "The browser did not allow copying.";
  const toast = html("p", { class: "toast", role: "status" }, words);
  (document.querySelector("dialog[open]") ?? document.body).append(toast);
  setTimeout(() => toast.remove(), TOAST_MILLISECONDS);
}

/**
 * The clipboard's own API needs HTTPS, which many labs lack.
 * @param {Node} node
 */
function copyTextOf(node) {
  getSelection()?.selectAllChildren(node);
  showToast(document.execCommand("copy"));
}

/**
 * A line that is shown, with its button.
 * @type {(what: string, text: string) => HTMLElement}
 */
export function copyable(what, text) {
  /** @param {Event} event */
  function copy({ currentTarget }) {
    const line = /** @type {HTMLElement} */ (currentTarget).previousSibling;
    if (line) copyTextOf(line);
  }
  return html(
    "div",
    { class: "copyable" },
    html("code", {}, text),
    html("button", { type: "button", "aria-label": `Copy ${what}`, click: copy }, "Copy"),
  );
}

/**
 * Copies lines of "NAME: VALUE", without those that have no value.
 * @type {(what: string, facts: [string, string | number | undefined][]) => HTMLElement}
 */
export function ticketButton(what, facts) {
  const text = facts
    .filter(([, value]) => value !== undefined && value !== "" && value !== "–")
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
  /** @param {Event} event */
  function copy({ currentTarget }) {
    // Read at the click, since an update keeps this listener and changes only the attribute.
    const holder = /** @type {HTMLElement} */ (currentTarget).parentElement;
    const lines = html("pre", { class: "offscreen" }, holder?.dataset.ticket);
    document.body.append(lines);
    copyTextOf(lines);
    lines.remove();
  }
  const label = `Copy for a ticket: ${what}`;
  return html(
    "span",
    { "data-ticket": text },
    html("button", { type: "button", "aria-label": label, click: copy }, "Copy for a ticket"),
  );
}
