// Talks to the server. docs/openapi.json has these shapes in full.
import { ask, html } from "./dom.js";

/**
 * @typedef {{uuid: string, state: string, model: string, users: string[], index?: number, watch?: string,
 *   level?: string, utilization_percent?: number, memory_used_mib?: number, memory_total_mib?: number,
 *   temperature_celsius?: number, power_watts?: number, why?: string, presence?: string}} Gpu
 * @typedef {{host: string, state: string, status: string, message?: string, time?: string,
 *   interval_seconds: number, labels: Record<string, string>, gpus: Gpu[]}} Host
 * @typedef {{hosts: Host[], has_history: boolean, problems: string[], version: string, only_changes: boolean,
 *   counts: {gpus: Record<string, number>, hosts: Record<string, number>}}} Fleet
 * @typedef {{host: string, watch: string, instance: string, level: string, since: string, stale: boolean,
 *   folded: boolean, message: string, action: string, silenced_until?: string, kind: string,
 *   parent?: string, forgettable?: boolean}} Alert
 * @typedef {Record<string, string | number | undefined>} Row
 * @typedef {{link: number, remote_address: string, remote_gpu?: string}} Link
 * @typedef {{id: string, presence: string, serial?: string, address?: string, firmware?: string,
 *   holders?: {user: string, program?: string, job?: string, memory_mib?: number, age_seconds?: number}[]}} Device
 * @typedef {Host & {notes: string[], result: {devices: Device[], collectors: Record<string, {outcome: string, instances: Record<string, Row>}>},
 *   inventory: {driver?: string, gpus?: {uuid: string, vbios?: string, nvlinks: Link[]}[]}}} HostDetail
 */

export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @type {(path: string, query?: Record<string, string>) => string} */
const address = (path, query = {}) => `api/v1/${path}?${new URLSearchParams(query)}`;

/** @type {(url: string, token: string | null, options?: {method: string, body?: string}) => Promise<Response>} */
async function send(url, token, options = undefined) {
  /** @type {Record<string, string>} */
  const headers = options ? { "Content-Type": "application/json" } : {};
  if (token) headers.Authorization = `Bearer ${token.replace(/[^!-~]/g, "")}`;
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), 30000);
  const response = await fetch(url, { ...options, headers, signal: stop.signal }).finally(() =>
    clearTimeout(timer),
  );
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.error ?? `The server answered ${response.status}.`, response.status);
}

/** @type {(path: string, query?: Record<string, string>) => Promise<Response>} */
export const request = (path, query) => send(address(path, query), localStorage.getItem("token"));

/** @type {(path: string, query?: Record<string, string>) => Promise<any>} */
export const get = async (path, query) => (await request(path, query)).json();

/**
 * Asks only for the hosts that have changed since the fleet that it is given.
 * @type {(known: Fleet | undefined) => Promise<Fleet>}
 */
export async function getFleet(known) {
  /** @type {Fleet} */
  const fleet = await get("hosts", known ? { since: known.version } : {});
  if (!known || !fleet.only_changes) return fleet;
  const changed = new Map(fleet.hosts.map((host) => [host.host, host]));
  return { ...fleet, hosts: known.hosts.map((host) => changed.get(host.host) ?? host) };
}

/** @type {(title: string, words: string) => Promise<string | null>} */
async function askForToken(title, words) {
  const field = html("input", {
    name: "token",
    type: "password",
    required: true,
    autocomplete: "off",
  });
  const form = await ask(title, "Continue", html("label", {}, words, field));
  return form && String(form.get("token"));
}

/** A screen on a wall must come back by itself, so the token for reading is kept. */
export async function signIn() {
  const token = await askForToken("This server needs a token", "Token");
  if (token !== null) localStorage.setItem("token", token);
  return token !== null;
}

/** @type {(error: unknown) => Promise<unknown>} */
const showFailure = (error) =>
  ask("That did not work", "OK", html("p", {}, error instanceof Error ? error.message : ""));

/**
 * Asks for the admin token until it is right, and keeps it only as long as the tab.
 * @type {(method: string, path: string, body?: object) => Promise<void>}
 */
export async function change(method, path, body = undefined) {
  for (;;) {
    try {
      await send(address(path), sessionStorage.getItem("admin"), {
        method,
        body: body && JSON.stringify(body),
      });
      dispatchEvent(new Event("changed"));
      return;
    } catch (error) {
      if (!(error instanceof Refusal) || error.status !== 401)
        return void (await showFailure(error));
      const token = await askForToken(
        "A change needs the admin token",
        "By default it is in the file admin-token in the server's data folder.",
      );
      if (token === null) return;
      sessionStorage.setItem("admin", token);
    }
  }
}

/**
 * A plain link could not carry the token.
 * @type {(path: string, query: () => Record<string, string>) => HTMLElement}
 */
export function csvButton(path, query) {
  const download = async () => {
    const file = URL.createObjectURL(
      await (await request(path, { ...query(), format: "csv" })).blob(),
    );
    html("a", { href: file, download: `gpusonde-${path}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(file), 60000);
  };
  return html(
    "button",
    { type: "button", click: () => void download().catch(showFailure) },
    "Download CSV",
  );
}
