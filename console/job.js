// One job: its hosts and times, its cards' alerts and charts, and what happened while it ran.
import { alertCards, groupsOf } from "./alert_cards.js";
import { get } from "./api.js";
import { Charts } from "./charts.js";
import { card, html, table, update } from "./dom.js";
import { EventList, signsOf } from "./events.js";
import { hostLink, linkWith, option } from "./place.js";
import { cardsByUuid } from "./search.js";
import { counted, duration, gpuName, moment, utc, withShortUuids } from "./words.js";

/** @typedef {{job: string, user: string, host: string, gpus?: number, start: string, end: string}} Part */

const MOST_CHARTED_HOSTS = 4;
const MEASURES_UP_TO_CLOCK = 6;

/** @type {(parts: Part[], running: Set<string>) => HTMLElement} */
const partTable = (parts, running) =>
  table(
    [
      ["Host", ({ host }) => html("a", { href: hostLink(host) }, host)],
      ["User", ({ user }) => (user === "?" ? "hidden" : user)],
      ["GPUs", ({ gpus }) => gpus ?? "–", "number"],
      ["First seen", ({ start }) => moment(start)],
      ["Last seen", ({ host, end }) => (running.has(host) ? "now" : moment(end))],
      ["", ({ host }) => html("a", { href: linkWith({ host }) }, "Chart this host")],
    ],
    parts,
    "",
  );

/** @type {(name: string) => import("./place.js").Page} */
export function jobPage(name) {
  const title = `Job ${name}`;
  const top = html("div", { class: "stack" }, html("h1", {}, title));
  const subject = { job: name, host: "" };
  const charts = new Charts(subject, MEASURES_UP_TO_CLOCK);
  const bottom = html("div", { class: "stack" });
  const events = new EventList("On its hosts while it ran", { job: name });

  /** @param {import("./place.js").Live} live */
  async function show({ fleet, alerts }) {
    /** @type {Part[]} */
    const parts = fleet.has_history ? await get("jobs", { job: name }) : [];
    if (parts.length === 0) {
      const words = fleet.has_history
        ? "The history has no such job."
        : "This server keeps no history.";
      return update(top, html("h1", {}, title), html("p", { class: "quiet" }, words));
    }
    parts.sort((a, b) => a.host.localeCompare(b.host, "en", { numeric: true }));
    const hasIt = (/** @type {import("./api.js").Gpu} */ gpu) => gpu.jobs?.includes(parts[0].job);
    const hosts = fleet.hosts.filter((host) => host.gpus.some(hasIt));
    // A card that is lost or cannot be read keeps its last job.
    const running = new Set(
      hosts
        .filter((host) => host.gpus.some((gpu) => hasIt(gpu) && !gpu.presence))
        .map(({ host }) => host),
    );
    const own = alerts.filter((alert) => hosts.some(({ host }) => host === alert.host));
    const start = Math.min(...parts.map((part) => Date.parse(part.start)));
    const end = Math.max(...parts.map((part) => Date.parse(part.end)));
    const names = [...new Set(parts.map(({ host }) => host))];
    const charted = option("host") ? [option("host")] : names.slice(0, MOST_CHARTED_HOSTS);
    const facts = [
      counted(names.length, "host"),
      `from ${moment(utc(start))}`,
      `for ${duration((end - start) / 1000)}`,
    ];
    update(
      top,
      html(
        "div",
        { class: "row" },
        html("h1", {}, title),
        html(
          "span",
          { class: `tag ${running.size > 0 ? "busy" : ""}` },
          running.size > 0 ? "running" : hosts.length > 0 ? "not known" : "ended",
        ),
        html("span", { class: "quiet" }, facts.join(" · ")),
      ),
      html("div", { class: "alerts stack" }, ...alertCards(groupsOf(own), hosts)),
      charted.length < names.length &&
        html(
          "p",
          { class: "quiet" },
          `The charts show ${charted.join(", ")}. Choose another host below.`,
        ),
    );
    update(bottom, card("Hosts", partTable(parts, running)));

    subject.host = charted.join(",");
    const intervals = fleet.hosts
      .filter(({ host }) => charted.includes(host))
      .map((host) => host.interval_seconds);
    charts.commonIntervalSeconds = Math.max(1, ...intervals);
    charts.whole =
      hosts.length > 0 ? { from: utc(start) } : { from: utc(start), to: utc(end + 1000) };
    const cards = cardsByUuid(fleet);
    /** @type {(row: import("./api.js").Row) => string} */
    const lineOf = (row) => {
      const id = String(row.uuid ?? row.instance);
      const gpu = cards.get(id);
      return `${row.host} ${gpu ? gpuName(gpu) : withShortUuids(id)}`;
    };
    await Promise.all([charts.show(true, undefined, lineOf), events.show(fleet, signsOf(own))]);
  }

  return {
    title,
    element: [top, charts.element, bottom, events.element],
    show,
    close: () => charts.close(),
  };
}
