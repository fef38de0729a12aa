// The page of alerts, silences, and what has happened.
import { alertCards, groupKeyOf, groupsOf } from "./alert_cards.js";
import { get } from "./api.js";
import { csvButton, rowKey } from "./csv.js";
import { html, update } from "./dom.js";
import { EventList, signsOf } from "./events.js";
import { entryOfCard, search, searchWords } from "./search.js";
import { silenceHostButton, silenceTable } from "./silences.js";
import { counted, deviceOf } from "./words.js";

/** @typedef {import("./api.js").Alert} Alert */

const MOST_SHOWN = 200;

/**
 * The alerts that match, with those that are folded under them or that they are folded under.
 * @type {(live: import("./place.js").Live) => Alert[]}
 */
function alertsFound({ fleet, alerts }) {
  const hosts = new Map(fleet.hosts.map((host) => [host.host, host]));
  const found = search(alerts, (alert) => {
    const host = hosts.get(alert.host);
    const gpu = host?.gpus.find((one) => one.uuid === deviceOf(alert));
    const card = host && entryOfCard(host, gpu);
    return {
      parts: card?.parts ?? [alert.host],
      starts: [
        alert.watch,
        alert.level,
        gpu?.state,
        host?.state,
        ...(alert.users ?? []),
        ...(gpu?.jobs ?? []),
      ],
      ids: [alert.instance, ...(card?.ids ?? [])],
      texts: [alert.message],
    };
  });
  /** @type {(alert: Alert, isFolded: boolean) => string} */
  const keyOf = (alert, isFolded) => `${groupKeyOf(alert)}\n${isFolded}`;
  const own = new Set(found);
  const keys = new Set(found.map((one) => keyOf(one, one.folded)));
  return alerts.filter((one) => own.has(one) || keys.has(keyOf(one, !one.folded)));
}

/** @returns {import("./place.js").Page} */
export function alertsPage() {
  /** @type {Alert[]} */
  let found = [];
  const tally = html("span", { class: "quiet tally", role: "status" });
  const list = html("div", { class: "alerts" });
  const silenceCard = html("section", { class: "card silences", hidden: true });
  const events = new EventList("The last 24 hours", { from: "24h" });

  /** @returns {import("./csv.js").RowFilter | undefined} */
  function csvFilter() {
    if (searchWords().length === 0) return undefined;
    const keys = new Set(found.map((one) => rowKey(one.host, one.watch, one.instance)));
    return (row) => keys.has(rowKey(row.host, row.watch, row.instance));
  }

  /** @param {import("./silences.js").Silence[]} silences */
  function showSilences(silences) {
    const shown = search(silences, (one) => ({
      parts: [one.host],
      starts: [one.watch],
      ids: [one.instance],
      texts: [one.comment],
    }));
    const add = html("span", { class: "push" }, silenceHostButton("Silence a host", ""));
    silenceCard.hidden = false;
    update(
      silenceCard,
      html("div", { class: "row" }, html("h2", {}, "Silences"), add),
      silenceTable(shown, silences.length > 0 ? "No silence matches." : "There are none."),
    );
  }

  /** @param {import("./place.js").Live} live */
  async function show(live) {
    found = alertsFound(live);
    const groups = groupsOf(found);
    const more = groups.length - MOST_SHOWN;
    const note =
      groups.length === 0
        ? live.alerts.length > 0
          ? "No alert matches."
          : "There is no alert."
        : more > 0 && `And ${more} more: search, or download them all.`;
    update(tally, searchWords().length > 0 && `Found ${counted(groups.length, "alert")}`);
    update(
      list,
      ...alertCards(groups.slice(0, MOST_SHOWN), live.fleet.hosts),
      note && html("p", { class: "card quiet" }, note),
    );
    /** @type {import("./silences.js").Silence[]} */
    const silences = await get("silences");
    showSilences(silences);
    await events.show(live.fleet, [...signsOf(live.alerts), ...silences.map((one) => one.id)]);
  }

  const head = html(
    "div",
    { class: "row" },
    html("h1", {}, "Alerts"),
    tally,
    csvButton("alerts", () => ({}), csvFilter),
  );
  return { title: "Alerts", element: [head, list, silenceCard, events.element], show };
}
