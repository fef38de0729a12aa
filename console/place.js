// All that a page shows is in its address, so a link shares it.
import { html } from "./dom.js";

/**
 * @typedef {{fleet: import("./api.js").Fleet, alerts: import("./api.js").Alert[]}} Live
 * @typedef {{element: HTMLElement[], title: string, show: (live: Live) => void | Promise<void>, close?: () => void}} Page
 */

/** @returns {{page: string, name: string, options: URLSearchParams}} */
export function place() {
  const [path, query] = location.hash.slice(2).split("?");
  const [page, name = ""] = path.split("/");
  const options = new URLSearchParams(query);
  try {
    return { page: page || "fleet", name: decodeURIComponent(name), options };
  } catch {
    return { page: "fleet", name: "", options };
  }
}

/** @type {(name: string, fallback?: string) => string} */
export const option = (name, fallback = "") => place().options.get(name) ?? fallback;

export const isWall = () => place().page === "fleet" && option("wall") !== "";

/**
 * This page with other options. An empty value removes one.
 * @type {(changes: Record<string, string>) => string}
 */
export function linkWith(changes) {
  const { options } = place();
  for (const [name, value] of Object.entries(changes))
    value ? options.set(name, value) : options.delete(name);
  const query = options.toString();
  return (location.hash.split("?")[0] || "#/") + (query && `?${query}`);
}

/** @type {(name: string) => string} */
export const hostLink = (name) => `#/host/${encodeURIComponent(name)}`;
/** @type {(uuid: string) => string} */
export const gpuLink = (uuid) => `#/gpu/${encodeURIComponent(uuid)}`;
/** @type {(job: string) => string} */
export const jobLink = (job) => `#/job/${encodeURIComponent(job)}`;

/**
 * Links that set one option.
 * @type {(label: string, name: string, chosen: string, values: [string, string][], also?: Record<string, string>) => HTMLElement}
 */
export function choices(label, name, chosen, values, also = {}) {
  const links = values.map(([value, words]) =>
    html(
      "a",
      { href: linkWith({ ...also, [name]: value }), "aria-current": value === chosen && "true" },
      words,
    ),
  );
  return html("span", { class: "choices", role: "group", "aria-label": label }, ...links);
}
