// The fleet as a grid of GPUs.
import { csvButton } from "./api.js";
import { html, update } from "./dom.js";
import { choices, gpuLink, hostLink, linkWith, option } from "./place.js";
import {
  amount,
  bookingsOf,
  gibibytes,
  gpuName,
  reserversOf,
  shortModel,
  stateWord,
  usersOf,
  withShortUuids,
} from "./words.js";

/** @typedef {import("./api.js").Gpu} Gpu */
/** @typedef {import("./api.js").Host} Host */
/** @typedef {{colour: string, show: string, words: string[], isDense: boolean}} Look */
/** @typedef {{element: HTMLElement, drawn: string}} Tile */

const MOST_ROOMY_HOSTS = 60;
const MOST_HEADLINES = 3;
const SLICE_MILLISECONDS = 40;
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

/** @type {(host: Host, gpu: Gpu | undefined, look: Look) => boolean} */
function matches(host, gpu, look) {
  if (look.show && look.show !== (look.show === "unreachable" ? host.state : gpu?.state))
    return false;
  if (look.words.length === 0) return true;
  const labels = Object.entries(host.labels).map(([name, value]) => `${name}=${value}`);
  const text = [
    host.host,
    ...labels,
    gpu?.uuid,
    gpu?.model,
    gpu && stateWord(gpu),
    ...(gpu ? [...gpu.users, ...reserversOf(gpu)] : []),
  ]
    .join(" ")
    .toLowerCase();
  return look.words.every((word) => text.includes(word));
}

/** @type {(host: Host, gpu: Gpu, look: Look) => {class: string, style: string | undefined}} */
function paint(host, gpu, look) {
  const value = valueOf(gpu, look.colour);
  const isShaded = look.colour !== "state" && gpu.state !== "sick" && value !== undefined;
  const booked = reserversOf(gpu).length > 0 ? " is-booked" : "";
  const dim = matches(host, gpu, look) ? "" : " dim";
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

/** @type {(host: Host, gpu: Gpu, look: Look) => HTMLElement} */
function cell(host, gpu, look) {
  const attributes = { ...paint(host, gpu, look), href: gpuLink(gpu.uuid) };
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
function drawTile(tile, host, look) {
  const gpus = look.isDense
    ? host.gpus.map((gpu) => [gpu.uuid, stateWord(gpu), paint(host, gpu, look)])
    : [host.gpus, look];
  const drawn = JSON.stringify([host.state, host.status, host.message, gpus]);
  if (drawn === tile.drawn) return;
  tile.drawn = drawn;
  tile.element.className = `card host ${host.status === "ok" ? "" : `trouble ${host.status}`}`;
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
    parts.push(html("div", { class: "gpus" }, ...shown.map((gpu) => cell(host, gpu, look))));
  // A sick card says so itself.
  if (host.message && !host.gpus.some((gpu) => gpu.state === "sick"))
    parts.push(html("p", { title: host.message }, host.message));
  return parts;
}

/** @type {(fleet: import("./api.js").Fleet, show: string) => HTMLElement[]} */
function counts({ counts: { gpus, hosts }, hosts: all }, show) {
  /** @type {(state: string, count: number, words: string) => HTMLElement} */
  const tile = (state, count, words) =>
    html(
      "a",
      {
        class: `card count ${state} ${count ? "" : "none"}`,
        href: linkWith({ show: state === show ? "" : state }),
        "aria-current": state !== "" && state === show && "true",
      },
      html("b", {}, amount(count)),
      html("span", { class: "quiet" }, words),
    );
  const total = Object.values(gpus).reduce((sum, count) => sum + count, 0);
  const failed = hosts.failed > 0 ? `, ${amount(hosts.failed)} failed` : "";
  const waiting = hosts.waiting > 0 ? `, ${amount(hosts.waiting)} not yet heard from` : "";
  return [
    tile(
      "",
      total,
      `GPUs in ${amount(all.length)} ${all.length === 1 ? "host" : "hosts"}${failed}${waiting}`,
    ),
    tile("free", gpus.free, "Free"),
    tile("busy", gpus.busy, "Busy"),
    tile("idle", gpus.idle, "Idle"),
    ...(gpus.reserved > 0 ? [tile("reserved", gpus.reserved, "Reserved")] : []),
    tile("sick", gpus.sick, "Sick"),
    ...(gpus.unknown > 0 ? [tile("unknown", gpus.unknown, "Unknown")] : []),
    tile(
      "unreachable",
      hosts.unreachable,
      hosts.unreachable === 1 ? "Host unreachable" : "Hosts unreachable",
    ),
  ];
}

/**
 * The message without the brackets that hold the card's id and other names.
 * @type {(alert: import("./api.js").Alert) => string}
 */
function withoutNames({ message, instance }) {
  const open = message.indexOf(` (${instance}`);
  const close = open < 0 ? -1 : message.indexOf(")", open);
  return withShortUuids(close < 0 ? message : message.slice(0, open) + message.slice(close + 1));
}

/** @type {(alerts: import("./api.js").Alert[]) => HTMLElement | false} */
function headlines(alerts) {
  const loud = alerts.filter((alert) => !alert.folded && !alert.silenced_until);
  const lines = loud
    .slice(0, MOST_HEADLINES)
    .flatMap((alert) => [
      html("span", { class: `tag ${alert.level}` }, alert.level),
      html(
        "a",
        { href: `#/alerts?${new URLSearchParams({ q: alert.host })}` },
        html("b", {}, alert.host),
        ` ${alert.watch}`,
      ),
      html("span", { class: "words quiet" }, withoutNames(alert)),
    ]);
  const more =
    loud.length > MOST_HEADLINES &&
    html(
      "a",
      { class: "link more", href: "#/alerts" },
      `${loud.length - MOST_HEADLINES} more, and what to do`,
    );
  return (
    loud.length > 0 &&
    html("section", { class: "card headlines", "aria-label": "Alerts" }, ...lines, more)
  );
}

/** @type {(colour: string) => HTMLElement[]} */
function legend(colour) {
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

/** @returns {import("./place.js").Page} */
export function fleetPage() {
  const summary = html("div", { class: "stack" });
  const controls = html("div", { class: "row" });
  const grid = html("div");
  const nothing = html("p", { class: "quiet", hidden: true }, "No host matches.");
  /** @type {Map<string, Tile>} */
  let tiles = new Map();
  /** @type {(() => void)[]} */
  let undrawn = [];
  /** @type {unknown} */
  let shownFleet;

  // In slices from the top, so that a large fleet does not hold up the keyboard.
  /** @param {number} milliseconds */
  function drawFor(milliseconds) {
    const end = performance.now() + milliseconds;
    const own = undrawn;
    while (own.length > 0 && performance.now() < end) own.shift()?.();
    if (own.length > 0) setTimeout(() => own === undrawn && drawFor(milliseconds));
  }

  /** @type {(host: Host, look: Look) => Tile} */
  function tileOf(host, look) {
    const tile = tiles.get(host.host) ?? {
      element: html("article", { class: "card host" }),
      drawn: "",
    };
    const isHidden = !(host.gpus.length > 0 ? host.gpus : [undefined]).some((gpu) =>
      matches(host, gpu, look),
    );
    if (tile.element.hidden !== isHidden) tile.element.hidden = isHidden;
    if (!isHidden) undrawn.push(() => drawTile(tile, host, look));
    return tile;
  }

  /** @param {import("./place.js").Live} live */
  function show({ fleet, alerts }) {
    const colour = ["load", "temperature"].includes(option("colour")) ? option("colour") : "state";
    const look = {
      colour,
      show: option("show"),
      words: option("q").toLowerCase().split(/\s+/).filter(Boolean),
      isDense: fleet.hosts.length > MOST_ROOMY_HOSTS,
    };
    const shares = ["free", "busy", "idle", "reserved", "sick", "unknown"]
      .filter((state) => fleet.counts.gpus[state] > 0)
      .map((state) => html("i", { class: state, style: `flex: ${fleet.counts.gpus[state]}` }));
    update(
      summary,
      html("div", { class: "counts" }, ...counts(fleet, look.show)),
      html("div", { class: "share" }, ...shares),
      headlines(alerts),
    );
    update(
      controls,
      choices("Colour by", "colour", colour, [
        ["state", "State"],
        ["load", "Load"],
        ["temperature", "Temperature"],
      ]),
      html("span", { class: "legend" }, ...legend(colour)),
      html(
        "span",
        { class: "push" },
        csvButton("gpus", () => ({})),
      ),
    );

    grid.className = `hosts ${look.isDense ? "dense" : ""}`;
    // The last tiles must not wait behind each new answer for ever.
    const isBehind = undrawn.length > 0 && fleet !== shownFleet;
    shownFleet = fleet;
    undrawn = [];
    tiles = new Map(fleet.hosts.map((host) => [host.host, tileOf(host, look)]));
    drawFor(isBehind ? Infinity : SLICE_MILLISECONDS);
    const elements = [...tiles.values()].map((tile) => tile.element);
    const placed = [...grid.children];
    if (
      elements.length !== placed.length ||
      elements.some((element, position) => element !== placed[position])
    )
      grid.replaceChildren(...elements);
    nothing.hidden = elements.some((element) => !element.hidden);
  }

  return { title: "Fleet", element: [summary, controls, grid, nothing], show };
}
