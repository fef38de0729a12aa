// What has happened, from the history: in pages, with alerts first.
import { get, wordsOf } from "./api.js";
import { html, table, update } from "./dom.js";
import { choices, gpuLink, hostLink, linkWith, option } from "./place.js";
import { cardsByUuid, search, searchWords } from "./search.js";
import { amount, counted, moment, withLocalTimes, withShortUuids } from "./words.js";

/** @typedef {{time: string, host: string, instance: string, kind: string, name: string, state: string, message: string}} Happening */

const PAGE_LENGTH = 50;
const REFRESH_MILLISECONDS = 30000;
const WRITING_MILLISECONDS = 2500; // The server writes its history every 2 s.

/** @type {(event: Happening) => number} */
function rankOf({ kind, name }) {
  if (["alert", "xid"].includes(kind)) return 0;
  return kind === "inventory" && name === "added" ? 2 : 1;
}

/** @type {(event: Happening) => string} */
function messageOf({ kind, message }) {
  // The history has a card's details as "pci-address=00000000:3B:00.0".
  const words = kind === "inventory" ? message.replace(/\b([a-z-]+)=/g, "$1 ") : message;
  return withLocalTimes(withShortUuids(words));
}

/** @type {(events: Happening[], cards: Map<string, unknown>, whenEmpty: string) => HTMLElement} */
const eventTable = (events, cards, whenEmpty) =>
  table(
    [
      ["Time", (event) => moment(event.time)],
      ["Host", ({ host }) => host !== "gpusonde" && html("a", { href: hostLink(host) }, host)],
      [
        "Card",
        ({ kind, instance }) =>
          (kind === "inventory" || cards.has(instance)) &&
          html("a", { href: gpuLink(instance) }, withShortUuids(instance)),
      ],
      ["Event", ({ kind, name }) => (kind === "inventory" ? `card ${name}` : name)],
      ["State", ({ state }) => state && html("span", { class: `tag ${state}` }, state)],
      ["Message", messageOf, "prose"],
    ],
    events,
    whenEmpty,
  );

/** @type {(page: number, pages: number) => HTMLElement} */
function pager(page, pages) {
  /** @type {(words: string, to: number) => HTMLElement} */
  const step = (words, to) =>
    html("a", { href: to >= 1 && to <= pages && linkWith({ page: String(to) }) }, words);
  return html(
    "span",
    { class: "choices pager push" },
    step("Previous", page - 1),
    step("Next", page + 1),
  );
}

export class EventList {
  /** @param {string} title @param {Record<string, string>} query */
  constructor(title, query) {
    this.title = title;
    this.query = query;
    this.element = html("section", { class: "card events", hidden: true });
    /** @type {Happening[]} */
    this.events = [];
    this.failure = "";
    this.signs = "";
    this.dueAt = 0;
    /** @type {Promise<void> | undefined} */
    this.loading = undefined;
  }

  /**
   * The history is asked seldom, since that can take long, and sooner when `signs` have changed.
   * @param {import("./api.js").Fleet} fleet
   * @param {string[]} signs Of the things whose change makes an event.
   */
  async show(fleet, signs) {
    this.element.hidden = !fleet.has_history;
    if (!fleet.has_history) return;
    const hasNews = signs.join() !== this.signs;
    this.signs = signs.join();
    if (Date.now() >= this.dueAt) this.loading = this.load();
    if (hasNews) this.dueAt = Math.min(this.dueAt, Date.now() + WRITING_MILLISECONDS);
    await this.loading;
    this.draw(cardsByUuid(fleet));
  }

  async load() {
    this.dueAt = Date.now() + REFRESH_MILLISECONDS;
    try {
      this.events = await get("events", this.query);
      this.failure = "";
    } catch (error) {
      this.failure = wordsOf(error);
      this.dueAt = Date.now() + WRITING_MILLISECONDS;
    }
  }

  /** @param {Map<string, import("./api.js").Gpu>} cards */
  draw(cards) {
    const order = option("order") === "time" ? "time" : "";
    const found = search(this.events, (event) => ({
      parts: [event.host, event.name, cards.get(event.instance)?.model],
      starts: [event.state],
      ids: [event.instance, cards.get(event.instance)?.serial, cards.get(event.instance)?.address],
      texts: [event.message],
    }));
    const sorted = order ? found : [...found].sort((a, b) => rankOf(a) - rankOf(b));
    const pages = Math.max(1, Math.ceil(sorted.length / PAGE_LENGTH));
    const page = Math.min(pages, Math.max(1, parseInt(option("page")) || 1));
    const first = (page - 1) * PAGE_LENGTH;
    const shown = sorted.slice(first, first + PAGE_LENGTH);
    const part = pages > 1 ? `${amount(first + 1)} to ${amount(first + shown.length)} of ` : "";
    const head = html(
      "div",
      { class: "row" },
      html("h2", {}, this.title),
      sorted.length > 0 && html("span", { class: "quiet" }, part + counted(sorted.length, "event")),
      sorted.length > 1 &&
        choices(
          "Order",
          "order",
          order,
          [
            ["", "Alerts first"],
            ["time", "Newest first"],
          ],
          { page: "" },
        ),
      pages > 1 && pager(page, pages),
    );
    const whenEmpty =
      searchWords().length > 0 ? "No event matches." : "Nothing has happened in that time.";
    update(
      this.element,
      head,
      this.failure
        ? html("p", { class: "complaint", role: "alert" }, this.failure)
        : eventTable(shown, cards, whenEmpty),
    );
  }
}

/** @type {(alerts: import("./api.js").Alert[]) => string[]} */
export const signsOf = (alerts) =>
  alerts.map(({ host, watch, instance, level }) => [host, watch, instance, level].join());
