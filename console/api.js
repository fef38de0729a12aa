// Talks to the server. docs/openapi.json has these shapes in full.
import { withLocalTimes } from "./words.js";

/**
 * @typedef {{uuid: string, state: string, model: string, users: string[], index?: number, watch?: string,
 *   level?: string, utilization_percent?: number, memory_used_mib?: number, memory_total_mib?: number,
 *   temperature_celsius?: number, power_watts?: number, why?: string, presence?: string,
 *   doubt?: string, parent?: string, parent_index?: number, memory_sharing?: string,
 *   serial?: string, address?: string, jobs?: string[],
 *   reservations?: {user: string, state: string, from: string, until: string}[]}} Gpu
 * @typedef {{host: string, state: string, status: string, message?: string, time?: string,
 *   interval_seconds: number, labels: Record<string, string>, gpus: Gpu[]}} Host
 * @typedef {{hosts: Host[], has_history: boolean, problems: string[], version: string, only_changes: boolean,
 *   counts: {gpus: Record<string, number>, hosts: Record<string, number>}}} Fleet
 * @typedef {{host: string, watch: string, instance: string, level: string, since: string, stale: boolean,
 *   caused_by?: {watch: string, instance: string},
 *   folded: boolean, message: string, action: string, silenced_until?: string, kind: string,
 *   parent?: string, forgettable?: boolean, users?: string[]}} Alert
 * @typedef {Record<string, string | number | undefined>} Row
 * @typedef {{link: number, remote_address: string, remote_gpu?: string}} Link
 * @typedef {{id: string, presence: string, serial?: string, address?: string, firmware?: string, driver?: string,
 *   holders?: {user: string, program?: string, job?: string, memory_mib?: number, age_seconds?: number}[]}} Device
 * @typedef {{level: string, used_mib?: number, total_mib?: number}} Resource
 * @typedef {{watch: string, output: string, reading?: string, level: string, value: number,
 *   instances: string[]}} Threshold
 * @typedef {{rows: Row[], step: number, range: number[]}} Series
 * @typedef {Host & {notes: string[], thresholds: Threshold[], ram?: Resource, disks?: Record<string, Resource>,
 *   result: {devices: Device[], collectors: Record<string, {outcome: string, instances: Record<string, Row>}>},
 *   inventory: {driver?: string, gpus?: {uuid: string, vbios?: string, nvlinks: Link[]}[]}}} HostDetail
 */

const NO_ANSWER = "The server does not answer.";

// Its status is 0 if the server has not answered.
export class Refusal extends Error {
  /** @param {string} message @param {number} status @param {{earliest?: string, can_wait?: boolean}} ways */
  constructor(message, status, ways = {}) {
    super(message);
    this.status = status;
    this.ways = ways;
  }

  /** Whether the fault is in what was asked, so that asking again will not help. */
  isOfRequest() {
    return this.status === 400 || this.status === 404;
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
  setTimeout(() => stop.abort(), 30000); // Never cleared, since the body may stall too.
  const response = await fetch(url, { ...options, headers, signal: stop.signal }).catch(() => {
    const doubt = options ? " The change may not have been made." : "";
    const advice = `Check that it runs and that ${location.host} can be reached.`;
    throw new Refusal(`${NO_ANSWER}${doubt} ${advice}`, 0);
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const words = body.error ?? `The server answered ${response.status}.`;
  throw new Refusal(words, response.status, body);
}

export const savedToken = () => sessionStorage.getItem("token") ?? localStorage.getItem("token");

/** @type {(path: string, query?: Record<string, string>, token?: string | null) => Promise<Response>} */
export const request = (path, query, token = savedToken()) => send(address(path, query), token);

/** @type {(path: string, query?: Record<string, string>) => Promise<any>} */
export const get = async (path, query) => (await request(path, query)).json();

/**
 * Rows of the history, with their step and the range that the server took the question for.
 * @type {(path: string, query: Record<string, string>) => Promise<Series>}
 */
export async function getSeries(path, query) {
  const response = await request(path, query);
  return {
    rows: await response.json(),
    step: Number(response.headers.get("Gpusonde-Step-Seconds")),
    range: String(response.headers.get("Gpusonde-Range")).split("/").map(Date.parse),
  };
}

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

/** @type {(error: unknown) => string} */
export function wordsOf(error) {
  if (!(error instanceof Refusal)) return `The server's answer could not be shown (${error}).`;
  // An example of a time must stay as one would type it.
  return error.message.includes("such as") ? error.message : withLocalTimes(error.message);
}

/** @type {(method: string, path: string, body?: object, query?: Record<string, string>) => Promise<any>} */
export async function submit(method, path, body = undefined, query = {}) {
  const options = { method, body: body && JSON.stringify(body) };
  const response = await send(address(path, query), savedToken(), options);
  dispatchEvent(new Event("changed"));
  return response.status === 204 ? undefined : response.json();
}
