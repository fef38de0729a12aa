// Dialogs: a question, a notice, and a form that changes something on the server.
import { submit, wordsOf } from "./api.js";
import { html } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {(title: string, children: Child[], buttons: Child[]) => {dialog: HTMLDialogElement, form: HTMLFormElement, closed: Promise<void>}} */
function openDialog(title, children, buttons) {
  const form = html(
    "form",
    { method: "dialog" },
    html("h2", {}, title),
    ...children,
    html("div", { class: "row buttons" }, ...buttons),
  );
  const dialog = html("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  /** @type {Promise<void>} */
  const closed = new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.remove())),
  );
  return { dialog, form, closed };
}

/** @type {(title: string, ...children: Child[]) => Promise<void>} */
export const tell = (title, ...children) =>
  openDialog(title, children, [html("button", { class: "primary" }, "OK")]).closed;

/**
 * The dialog stays open until `act` has succeeded, so a failure loses nothing that was typed.
 * @param {string} title
 * @param {string} verb
 * @param {Child[]} children
 * @param {(fields: Record<string, string>) => Promise<unknown>} act
 */
export function ask(title, verb, children, act) {
  const complaint = html("p", { class: "complaint", role: "alert", hidden: true });
  const cancel = html("button", { type: "button", click: () => dialog.close() }, "Cancel");
  const confirm = html("button", { class: "primary" }, verb);
  const { dialog, form } = openDialog(title, [...children, complaint], [cancel, confirm]);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true");
    complaint.hidden = true;
    try {
      await act(Object.fromEntries([...new FormData(form)].map(([k, v]) => [k, String(v)])));
      dialog.close();
    } catch (error) {
      if (!dialog.open) void showFailure(error);
      complaint.textContent = wordsOf(error);
      complaint.hidden = false;
    }
    form.removeAttribute("aria-busy");
  });
}

/** @type {(error: unknown) => Promise<void>} */
export const showFailure = (error) => tell("That did not work", html("p", {}, wordsOf(error)));

/**
 * As submit(), for a change that needs no form. A failure is shown in a dialog.
 * @type {(method: string, path: string, body?: object) => Promise<any>}
 */
export const change = (method, path, body) =>
  submit(method, path, body).catch((error) => void showFailure(error));
