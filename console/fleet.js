// The fleet as a grid of GPUs, with the hosts that have problems first.
import { csvButton, rowKey } from "./csv.js";
import { html, update } from "./dom.js";
import { choices, isWall, jobLink, linkWith, option } from "./place.js";
import { entryOfCard, search, searchWords } from "./search.js";
import { summaryOf } from "./summary.js";
import { drawTile, legend } from "./tiles.js";
import { wallLayout } from "./wall.js";
import { counted, isDown } from "./words.js";

/** @typedef {import("./api.js").Gpu} Gpu */
/** @typedef {import("./api.js").Host} Host */
/** @typedef {import("./tiles.js").Look} Look */

const MOST_ROOMY_HOSTS = 60;
const ROOMY_TILE_PIXELS = 282; // With the gap, as pages.css has it.
const SLICE_MILLISECONDS = 40;
const NO_PROBLEM = 4;

/**
 * The lower, the graver. A host that is down comes first, since none of its cards can be used.
 * @type {(host: Host) => number}
 */
function rankOf(host) {
  if (isDown(host)) return 0;
  // At a start every host waits, and the tiles would only be shuffled.
  if (host.state === "waiting" && !host.time) return NO_PROBLEM;
  return ["critical", "warning", "unknown"].indexOf(host.status) + 1 || NO_PROBLEM;
}

/**
 * The cards that the search and the chosen count find, and the hosts that they find by themselves.
 * @type {(hosts: Host[], show: string) => Set<Gpu | Host> | undefined}
 */
function findIn(hosts, show) {
  if (!show && searchWords().length === 0) return undefined;
  const places = hosts.flatMap((host) => [undefined, ...host.gpus].map((gpu) => ({ host, gpu })));
  const found = search(places, ({ host, gpu }) => entryOfCard(host, gpu)).filter(
    ({ host, gpu }) => !show || show === gpu?.state || show === host.state,
  );
  return new Set(found.map(({ host, gpu }) => gpu ?? host));
}

/** @type {(hosts: Host[], found: Set<Gpu | Host>) => string} */
function tallyOf(hosts, found) {
  // A card's partitions count in its place, as in the totals.
  const cards = hosts
    .flatMap((host) => host.gpus)
    .filter((gpu) => found.has(gpu) && gpu.why !== "partitioned");
  return hosts.length === 0
    ? "No host or card matches."
    : `Found ${counted(cards.length, "card")} in ${counted(hosts.length, "host")}`;
}

/**
 * The CSV has a row without a UUID for a host that is down or has a problem of its own.
 * @type {(hosts: Host[], found: Set<Gpu | Host>) => import("./csv.js").RowFilter}
 */
function csvFilter(hosts, found) {
  const keys = new Set(
    hosts.flatMap((host) => [
      ...(found.has(host) || host.state !== "up" ? [rowKey(host.host, "")] : []),
      ...host.gpus.filter((gpu) => found.has(gpu)).map((gpu) => rowKey(host.host, gpu.uuid)),
    ]),
  );
  return (row) => keys.has(rowKey(row.host, row.uuid));
}

/**
 * For a search that is the name of a running job. A number that finds nothing may be an earlier one.
 * @type {(fleet: import("./api.js").Fleet, hosts: Host[]) => (HTMLElement | string)[]}
 */
function jobLinks(fleet, hosts) {
  const typed = option("q").trim();
  if (!typed || !fleet.has_history) return [];
  const isNamed = (/** @type {string} */ job) =>
    job === typed || job.endsWith(`:${typed}`) || job.endsWith(`/${typed}`);
  const jobs = new Set(
    hosts.flatMap((host) => host.gpus.flatMap((gpu) => gpu.jobs ?? []).filter(isNamed)),
  );
  if (hosts.length === 0 && /^\d+$/.test(typed)) jobs.add(typed);
  return [...jobs].flatMap((job) => [
    " ",
    html("a", { class: "link", href: jobLink(job) }, `Open job ${job}`),
  ]);
}

/** A grid of tiles, which are kept from one update to the next. */
class TileGrid {
  /** @param {string} classes */
  constructor(classes) {
    this.element = html("div", { class: classes });
    /** @type {Map<string, import("./tiles.js").Tile>} */
    this.tiles = new Map();
    this.turn = 0;
  }

  /**
   * Draws in slices from the top, so that a large fleet does not hold up the keyboard.
   * @param {Host[]} hosts @param {Look} look
   */
  async show(hosts, look) {
    const turn = ++this.turn;
    const tiles = hosts.map(
      ({ host }) =>
        this.tiles.get(host) ?? { element: html("article", { class: "card host" }), drawn: "" },
    );
    this.tiles = new Map(hosts.map(({ host }, n) => [host, tiles[n]]));
    this.arrange(tiles.map((tile) => tile.element));
    let end = performance.now() + SLICE_MILLISECONDS;
    for (const [n, host] of hosts.entries()) {
      drawTile(tiles[n], host, look);
      if (performance.now() < end) continue;
      await new Promise((resolve) => setTimeout(resolve));
      if (turn !== this.turn) return;
      end = performance.now() + SLICE_MILLISECONDS;
    }
  }

  /**
   * Tiles that keep their order are not moved, so they keep the focus.
   * @param {HTMLElement[]} wanted
   */
  arrange(wanted) {
    /** @type {Set<Element>} */
    const kept = new Set(wanted);
    for (const child of [...this.element.children]) if (!kept.has(child)) child.remove();
    let next = this.element.firstElementChild;
    for (const element of wanted) {
      if (element === next) next = next.nextElementSibling;
      else this.element.insertBefore(element, next);
    }
  }
}

/** @returns {import("./place.js").Page} */
export function fleetPage() {
  const summary = html("div", { class: "stack summary" });
  const controls = html("div", { class: "row controls" });
  const tally = html("p", { class: "tally", role: "status", hidden: true });
  // Among small tiles, the gravest problems get large ones, which say what is wrong.
  const problems = new TileGrid("hosts");
  const grid = new TileGrid("hosts all");
  /** @type {Host[]} */
  let hosts = [];
  /** @type {Set<Gpu | Host> | undefined} */
  let found;

  /** @param {string} colour */
  function showControls(colour) {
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
        { class: "row push" },
        html("a", { class: "link", href: linkWith({ wall: "1" }) }, "Wall mode"),
        csvButton(
          "gpus",
          () => ({}),
          () => found && csvFilter(hosts, found),
        ),
      ),
    );
  }

  /** @param {import("./place.js").Live} live */
  async function show(live) {
    const colour = ["load", "temperature"].includes(option("colour")) ? option("colour") : "state";
    found = findIn(live.fleet.hosts, option("show"));
    hosts = live.fleet.hosts
      .filter((host) => !found || found.has(host) || host.gpus.some((gpu) => found?.has(gpu)))
      .sort((a, b) => rankOf(a) - rankOf(b));
    update(summary, ...summaryOf(live, option("show")));
    showControls(colour);
    tally.hidden = !found;
    update(tally, found && tallyOf(hosts, found), ...jobLinks(live.fleet, hosts));

    const isLarge = hosts.length > MOST_ROOMY_HOSTS;
    const perRow = Math.max(1, Math.floor(summary.clientWidth / ROOMY_TILE_PIXELS));
    const gravest = hosts
      .slice(0, isLarge ? perRow * (isWall() ? 1 : 2) : 0)
      .filter((host) => rankOf(host) < NO_PROBLEM);
    const rest = hosts.slice(gravest.length);
    problems.element.hidden = gravest.length === 0;
    const drawn = problems.show(gravest, { colour, found, isDense: false });

    const { style, size } = isWall()
      ? wallLayout(rest.length, grid.element.clientWidth, grid.element.clientHeight)
      : { style: "", size: isLarge ? "dense" : "roomy" };
    grid.element.className = `hosts all ${size}`;
    grid.element.style.cssText = style;
    await Promise.all([drawn, grid.show(rest, { colour, found, isDense: size !== "roomy" })]);
  }

  return {
    title: "Fleet",
    element: [summary, controls, tally, problems.element, grid.element],
    show,
  };
}
