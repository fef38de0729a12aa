// A host as a tile, with a cell for each of its cards.
import { html, update } from "./dom.js";
import { gpuLink, hostLink } from "./place.js";
import {
  amount,
  bookingsOf,
  gibibytes,
  gpuName,
  isDown,
  reserversOf,
  shortModel,
  stateWord,
  usersOf,
} from "./words.js";

/** @typedef {import("./api.js").Gpu} Gpu */
/** @typedef {import("./api.js").Host} Host */
/** @typedef {{colour: string, isDense: boolean, found?: Set<Gpu | Host>}} Look */
/** @typedef {{element: HTMLElement, drawn: string}} Tile */

// A small cell has no room for a word, and colour must not be all that tells.
/** @type {Record<string, string>} */
const MARKS = { sick: "!", unknown: "?", idle: "z", reserved: "r" };

/** @type {(gpu: Gpu, colour: string) => number | undefined} */
const valueOf = (gpu, colour) =>
  colour === "temperature" ? gpu.temperature_celsius : gpu.utilization_percent;

/** @type {(colour: string, value: number) => string} */
function shade(colour, value) {
  if (colour === "load") return `--tone: var(--busy); --fill: ${6 + Math.round(value / 10) * 6}%`;
  const heat = Math.min(10, Math.max(0, Math.round((value - 35) / 5.5)));
  return `--tone: hsl(${[215, 200, 185, 165, 130, 80, 50, 38, 24, 10, 0][heat]} 85% 50%); --fill: ${22 + heat * 5}%`;
}

/** @type {(gpu: Gpu, look: Look) => {class: string, style: string | undefined}} */
function paint(gpu, look) {
  const value = valueOf(gpu, look.colour);
  const isShaded = look.colour !== "state" && gpu.state !== "sick" && value !== undefined;
  const booked = reserversOf(gpu).length > 0 ? " is-booked" : "";
  const dim = (look.found?.has(gpu) ?? true) ? "" : " dim";
  return {
    class: `gpu ${isShaded ? "shaded" : `${gpu.state} ${gpu.level ?? ""}`}${booked}${dim}`,
    style: isShaded ? shade(look.colour, value) : undefined,
  };
}

/** @type {(gpu: Gpu) => string} */
const describe = (gpu) =>
  [
    gpuName(gpu),
    stateWord(gpu) + (gpu.doubt ? ` (${gpu.doubt})` : ""),
    amount(gpu.utilization_percent, " %"),
    gibibytes(gpu.memory_used_mib),
    amount(gpu.temperature_celsius, " °C"),
    ...gpu.users,
    ...(gpu.reservations ? [`reserved: ${bookingsOf(gpu)}`] : []),
  ].join(", ");

/** @type {(gpu: Gpu, look: Look) => HTMLElement} */
function cell(gpu, look) {
  const attributes = { ...paint(gpu, look), href: gpuLink(gpu.uuid) };
  // By keyboard, the cards of a large fleet are reached through their host.
  if (look.isDense)
    return html(
      "a",
      {
        ...attributes,
        tabindex: -1,
        "aria-label": `${gpuName(gpu)}, ${stateWord(gpu)}`,
        title: `${gpuName(gpu)}, ${stateWord(gpu)}`,
      },
      MARKS[gpu.state],
    );
  const isNumber =
    gpu.state !== "sick" && (look.colour !== "state" || gpu.state === "busy") && !gpu.parent;
  const main = isNumber
    ? amount(valueOf(gpu, look.colour), look.colour === "temperature" ? "°" : "%")
    : stateWord(gpu);
  const title = describe(gpu);
  const partition = gpu.parent && gpuName(gpu);
  const detail = usersOf(gpu) || reserversOf(gpu).join(", ") || gpu.doubt || partition;
  return html(
    "a",
    { ...attributes, title, "aria-label": title },
    html("span", {}, gpu.doubt && !isNumber ? MARKS.unknown : main),
    detail && html("small", {}, detail),
  );
}

// Only a tile that looks different is touched.
/** @type {(tile: Tile, host: Host, look: Look) => void} */
export function drawTile(tile, host, look) {
  const gpus = host.gpus.map((gpu) => [
    look.isDense ? [gpu.uuid, stateWord(gpu)] : gpu,
    paint(gpu, look),
  ]);
  const drawn = JSON.stringify([look.colour, host.state, host.status, host.message, gpus]);
  if (drawn === tile.drawn) return;
  tile.drawn = drawn;
  const trouble = isDown(host)
    ? "trouble down"
    : host.status === "ok"
      ? ""
      : `trouble ${host.status}`;
  // Only a tile of the usual height may be left out of the layout, or the page would jump.
  const isUsual = host.status === "ok" && host.gpus.length > 0 && host.gpus.length <= 8;
  tile.element.className = `card host ${trouble} ${isUsual ? "usual" : ""}`;
  tile.element.title = look.isDense ? host.host : "";
  update(tile.element, ...tileParts(host, look));
}

/** @type {(host: Host, look: Look) => HTMLElement[]} */
function tileParts(host, look) {
  const models = [
    ...new Set(host.gpus.map((gpu) => !gpu.parent && shortModel(gpu.model)).filter(Boolean)),
  ].join(", ");
  const aside =
    host.state === "up"
      ? html("span", { class: "quiet" }, look.isDense ? "" : models)
      : html("b", {}, html("span", {}, host.state));
  const parts = [html("header", {}, html("a", { href: hostLink(host.host) }, host.host), aside)];
  // A card's partitions stand in its place, as in the totals.
  const shown = host.gpus.filter((gpu) => gpu.why !== "partitioned");
  if (shown.length > 0)
    parts.push(html("div", { class: "gpus" }, ...shown.map((gpu) => cell(gpu, look))));
  // A sick card says so itself.
  if (host.message && !host.gpus.some((gpu) => gpu.state === "sick"))
    parts.push(html("p", { title: host.message }, host.message));
  return parts;
}

/** @type {(colour: string) => HTMLElement[]} */
export function legend(colour) {
  if (colour === "state") {
    return [
      ["free", "free"],
      ["busy", "busy"],
      ["idle", "idle"],
      ["reserved", "reserved"],
      ["sick warning", "warning"],
      ["sick", "critical"],
      ["unknown", "unknown"],
    ].map(([state, words]) => html("span", {}, html("i", { class: `gpu ${state}` }), words));
  }
  return (colour === "load" ? [0, 25, 50, 75, 100] : [35, 50, 65, 80, 90]).map((value) =>
    html(
      "span",
      {},
      html("i", { class: "gpu", style: shade(colour, value) }),
      amount(value, colour === "load" ? " %" : " °C"),
    ),
  );
}
