// The top of the fleet's page: the counts, and the gravest alerts.
import { html } from "./dom.js";
import { linkWith } from "./place.js";
import { amount, counted, withShortUuids } from "./words.js";

const MOST_HEADLINES = 3;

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
  const waiting = hosts.waiting > 0 ? `, ${amount(hosts.waiting)} not yet heard from` : "";
  return [
    tile("", total, `GPUs in ${counted(all.length, "host")}${waiting}`),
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
    ...(hosts.failed > 0
      ? [tile("failed", hosts.failed, hosts.failed === 1 ? "Host failed" : "Hosts failed")]
      : []),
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

/** @type {(live: import("./place.js").Live, show: string) => (HTMLElement | false)[]} */
export function summaryOf({ fleet, alerts }, show) {
  const shares = ["free", "busy", "idle", "reserved", "sick", "unknown"]
    .filter((state) => fleet.counts.gpus[state] > 0)
    .map((state) => html("i", { class: state, style: `flex: ${fleet.counts.gpus[state]}` }));
  return [
    html("div", { class: "counts" }, ...counts(fleet, show)),
    html("div", { class: "share" }, ...shares),
    headlines(alerts),
  ];
}
