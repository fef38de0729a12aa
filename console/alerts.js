// Alerts with their actions, silences, and what has happened.
import { change, csvButton, get } from "./api.js";
import { ask, card, html, table, update } from "./dom.js";
import { gpuLink, hostLink, option } from "./place.js";
import { may } from "./session.js";
import { age, deviceOf, moment, withLocalTimes, withShortUuids } from "./words.js";

/** @typedef {import("./api.js").Alert} Alert */
/** @typedef {import("./api.js").Row} Row */

const MOST_SHOWN = 200;

/** @param {Alert} alert */
async function silence(alert) {
  const times = [
    ["1h", "1 hour"],
    ["8h", "8 hours"],
    ["1d", "1 day"],
    ["7d", "1 week"],
  ].map(([value, words]) => html("option", { value }, words));
  const scopes = [
    html("option", { value: "alert" }, `This ${alert.watch} alert`),
    html("option", { value: "host" }, `All of ${alert.host}`),
  ];
  const form = await ask(
    "Silence",
    "Silence",
    html("p", { class: "quiet" }, "No receiver is told of it, or of a new one like it."),
    html("label", {}, "What", html("select", { name: "scope" }, ...scopes)),
    html("label", {}, "For", html("select", { name: "duration" }, ...times)),
    html("label", {}, "Comment", html("input", { name: "comment", maxlength: 200 })),
  );
  if (!form) return;
  const narrow =
    form.get("scope") === "alert" ? { watch: alert.watch, instance: alert.instance } : {};
  await change("POST", "silences", {
    host: alert.host,
    ...narrow,
    duration: form.get("duration"),
    comment: form.get("comment"),
  });
}

/** @param {Alert} alert */
async function forget(alert) {
  const words = `Accept ${withShortUuids(alert.instance)} on ${alert.host} as it is now? Its "${alert.watch}" alert will end, unless the next run finds that fault again.`;
  if (await ask("Forget", "Forget", html("p", {}, words)))
    await change("POST", `hosts/${encodeURIComponent(alert.host)}/forget`, {
      instance: alert.instance,
    });
}

/** @type {(alerts: Alert[]) => HTMLElement[]} */
export function alertCards(alerts) {
  const hasHeadline = alerts.some((alert) => !alert.folded);
  // On a card's own page, the alert that one of its own folds under may be missing.
  return alerts
    .filter((alert) => !alert.folded || !hasHeadline)
    .slice(0, MOST_SHOWN)
    .map((alert) => {
      const folded = alerts.filter(
        (other) =>
          hasHeadline &&
          other.folded &&
          other.host === alert.host &&
          other.instance === alert.instance,
      );
      // The label makes each button differ, so that an update never leaves one with another's action.
      const about = `${alert.watch} of ${alert.instance} on ${alert.host}`;
      const device = deviceOf(alert);
      const head = html(
        "div",
        { class: "row" },
        html("span", { class: "tag" }, alert.level),
        alert.kind === "fleet"
          ? html("b", {}, alert.host)
          : html("a", { class: "link", href: hostLink(alert.host) }, html("b", {}, alert.host)),
        html("b", {}, alert.watch),
        device && html("a", { class: "link", href: gpuLink(device) }, withShortUuids(device)),
        html("span", { class: "quiet", title: moment(alert.since) }, `for ${age(alert.since)}`),
        alert.stale && html("span", { class: "quiet" }, "not checked in the last run"),
        alert.silenced_until &&
          html("span", { class: "quiet" }, `silenced until ${moment(alert.silenced_until)}`),
        html(
          "span",
          { class: "row push" },
          may("admin") &&
            alert.forgettable &&
            html(
              "button",
              { "aria-label": `Forget ${about}`, click: () => void forget(alert) },
              "Forget",
            ),
          may("admin") &&
            !alert.silenced_until &&
            html(
              "button",
              { "aria-label": `Silence ${about}`, click: () => void silence(alert) },
              "Silence",
            ),
        ),
      );
      const others =
        folded.length > 0 &&
        html(
          "span",
          { class: "quiet" },
          ` With it: ${folded.map((other) => other.watch).join(", ")}.`,
        );
      return html(
        "article",
        { class: `card alert ${alert.level} ${alert.silenced_until ? "hushed" : ""}` },
        head,
        html("p", {}, `${withLocalTimes(alert.message).replace(/\.$/, "")}.`, others),
        html("p", {}, html("b", {}, "What to do: "), alert.action),
      );
    });
}

/** @type {(events: Row[]) => HTMLElement} */
export const eventTable = (events) =>
  table(
    [
      ["Time", (event) => moment(String(event.time))],
      [
        "Host",
        (event) =>
          event.host !== "gpusonde" &&
          html("a", { href: hostLink(String(event.host)) }, event.host),
      ],
      ["Event", (event) => event.name],
      [
        "State",
        (event) => event.state && html("span", { class: `tag ${event.state}` }, event.state),
      ],
      ["Message", (event) => withLocalTimes(withShortUuids(String(event.message))), "prose"],
    ],
    events.slice(0, 50),
    "Nothing has happened in that time.",
  );

/** @type {(silences: Row[]) => HTMLElement} */
const silenceTable = (silences) =>
  table(
    [
      ["Host", (one) => one.host || "any"],
      ["Watch", (one) => one.watch || "any"],
      ["Instance", (one) => withShortUuids(String(one.instance || "any"))],
      ["Until", (one) => moment(String(one.until))],
      ["Comment", (one) => one.comment, "prose"],
      [
        "",
        (one) =>
          may("admin") &&
          html(
            "button",
            {
              "aria-label": `End the silence ${one.id}`,
              click: () => void change("DELETE", `silences/${one.id}`),
            },
            "End",
          ),
      ],
    ],
    silences,
    "There are none.",
  );

/** @returns {import("./place.js").Page} */
export function alertsPage() {
  const list = html("div", { class: "alerts" });
  const rest = html("div", { class: "stack" });
  const head = html(
    "div",
    { class: "row" },
    html("h1", {}, "Alerts"),
    html(
      "span",
      { class: "push" },
      csvButton("alerts", () => ({})),
    ),
  );

  /** @param {import("./place.js").Live} live */
  async function show({ fleet, alerts }) {
    const words = option("q").toLowerCase().split(/\s+/);
    /** @type {(item: object) => boolean} */
    const isFound = (item) =>
      words.every((word) => Object.values(item).join(" ").toLowerCase().includes(word));
    const found = alerts.filter((alert) => alert.folded || isFound(alert));
    const count = found.filter((alert) => !alert.folded).length;
    const note =
      count === 0
        ? alerts.length > 0
          ? "No alert matches."
          : "There is no alert."
        : count > MOST_SHOWN && `And ${count - MOST_SHOWN} more: search, or download them all.`;
    update(list, ...alertCards(found), note && html("p", { class: "card quiet" }, note));
    const [silences, events] = await Promise.all([
      get("silences"),
      fleet.has_history && get("events", { from: "24h" }),
    ]);
    update(
      rest,
      card("Silences", silenceTable(silences)),
      events && card("The last 24 hours", eventTable(events.filter(isFound))),
    );
  }

  return { title: "Alerts", element: [head, list, rest], show };
}
