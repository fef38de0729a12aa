// Who is signed in, and what they may do.
import { Refusal, request, savedToken } from "./api.js";
import { copyable } from "./copy.js";
import { ask, change, tell } from "./dialog.js";
import { html } from "./dom.js";

/** @typedef {{role: string, name?: string, has_token?: boolean}} Me */

const ROLES = ["nobody", "reader", "user", "admin"];

/** @type {Me} */
export let me = { role: "reader" };
let complaint = "";

/** @type {(role: string) => boolean} */
export const may = (role) => ROLES.indexOf(me.role) >= ROLES.indexOf(role);

/** @type {(error: unknown) => boolean} */
const isUnauthorized = (error) => error instanceof Refusal && error.status === 401;

/** @type {(token?: string | null) => Promise<Me>} */
const identify = async (token) => (await request("me", {}, token)).json();

/**
 * A screen on a wall must come back by itself, but an admin's token lasts only as long as the tab.
 * @type {(token: string, role: string) => void}
 */
function keep(token, role) {
  sessionStorage.removeItem("token");
  if (localStorage.getItem("token") === token) localStorage.removeItem("token");
  (role === "admin" ? sessionStorage : localStorage).setItem("token", token);
}

/** Asks the server, since a token may have been revoked. */
export async function refreshMe() {
  const token = savedToken();
  try {
    const found = await identify(token);
    if (token !== savedToken()) return;
    me = found;
    if (token && me.role === "admin" && me.has_token) keep(token, me.role);
  } catch (error) {
    if (!isUnauthorized(error)) throw error;
    if (token !== savedToken()) return;
    me = { role: "nobody" };
    if (token === null) return;
    complaint = "Your token is no longer valid.";
    (sessionStorage.getItem("token") === null ? localStorage : sessionStorage).removeItem("token");
    await refreshMe();
  }
}

/** Only a token that the server knows is kept. */
export function signIn() {
  const field = html("input", { name: "token", type: "password", required: true });
  const parts = [
    complaint && html("p", { class: "complaint", role: "alert" }, complaint),
    html("label", {}, "Token", field),
    html(
      "p",
      { class: "quiet" },
      "An admin makes yours with 'gpusonde user add'. The admin token is in the server's data folder.",
    ),
  ];
  complaint = "";
  ask("Sign in", "Sign in", parts, async (fields) => {
    const token = fields.token.trim();
    const found = await identify(token).catch((error) => {
      if (!isUnauthorized(error)) throw error;
    });
    if (!found?.has_token) {
      field.select();
      throw new Refusal("This server does not know that token.", 401);
    }
    me = found;
    keep(token, me.role);
    dispatchEvent(new Event("changed"));
  });
}

function signOut() {
  sessionStorage.removeItem("token");
  localStorage.removeItem("token");
  dispatchEvent(new Event("changed"));
}

async function makeToken() {
  const made = await change("POST", `users/${encodeURIComponent(me.name ?? "")}/tokens`, {});
  if (!made) return;
  const words = `Give it to 'gpusonde login ${location.origin}'. It is shown only now.`;
  await tell("Your new token", html("p", {}, words), copyable("the token", made.token));
}

export const identityWords = () =>
  me.name ? `${me.name} (${me.role})` : me.has_token ? `Signed in (${me.role})` : "Sign in";

export async function showAccount() {
  if (!me.name && !me.has_token) return signIn();
  /** @type {(words: string, act: () => unknown) => HTMLElement} */
  const button = (words, act) => html("button", { click: () => void act() }, words);
  await tell(
    identityWords(),
    me.has_token && button("Sign out", signOut),
    button("Use another token", signIn),
    me.name && may("user") && button("Make a token for the command line", makeToken),
  );
}
