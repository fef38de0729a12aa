// An alert as a card, with what can be done about it.
import { submit } from "./api.js";
import { isOfLastCards } from "./compat.js";
import { ticketButton } from "./copy.js";
import { ask } from "./dialog.js";
import { html } from "./dom.js";
import { gpuLink, hostLink } from "./place.js";
import { may } from "./session.js";
import { silenceAlert } from "./silences.js";
import { age, deviceOf, gpuName, moment, withLocalTimes, withShortUuids } from "./words.js";

/** @typedef {import("./api.js").Alert} Alert */
/** @typedef {import("./api.js").Host} Host */
/** @typedef {{alert: Alert, folded: Alert[]}} Group */
/** @typedef {{instance?: string, question: string}} Offer Without an instance, all is forgotten. */

/**
 * Names the alert's group: by the alert that it is folded under, or else by itself.
 * @type {(alert: Alert) => string}
 */
export function groupKeyOf(alert) {
  const { watch, instance } = alert.caused_by ?? alert;
  return [alert.host, watch, instance].join("\n");
}

/**
 * Each alert with those that are folded under it. If the list lacks that alert, as on the page of
 * another card, the first of the folded ones takes its place.
 * @type {(alerts: Alert[]) => Group[]}
 */
export function groupsOf(alerts) {
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const alert of [...alerts].sort((a, b) => Number(a.folded) - Number(b.folded))) {
    const group = groups.get(groupKeyOf(alert));
    if (group) group.folded.push(alert);
    else groups.set(groupKeyOf(alert), { alert, folded: [] });
  }
  return [...groups.values()];
}

/** @type {(host: string, offer: Offer) => void} */
const forget = (host, { instance, question }) =>
  ask("Forget", "Forget", [html("p", {}, question)], () =>
    submit("POST", `hosts/${encodeURIComponent(host)}/forget`, { instance }),
  );

/** @type {(group: Group, host: Host | undefined) => Offer | undefined} */
function offerToForget({ alert, folded }, host) {
  if (host && isOfLastCards(alert, host)) {
    const cards = host.gpus.filter((gpu) => !gpu.parent).map(gpuName);
    const verb = cards.length === 1 ? "was" : "were";
    return {
      question: `Accept that ${cards.join(", ")} of ${host.host} ${verb} taken out? All that is remembered of the host will be forgotten, except its history. If only its driver is down, repair that instead.`,
    };
  }
  const past = [alert, ...folded].find((one) => one.forgettable);
  if (!past) return undefined;
  return {
    instance: past.instance,
    question: `Accept ${withShortUuids(past.instance)} on ${past.host} as it is now? Its "${past.watch}" alert will end, unless the next run finds that fault again.`,
  };
}

/** @type {(alert: Alert) => [string, string][]} */
export const ticketLinesOf = (alert) => [
  ["Alert", `${alert.watch}, ${alert.level} since ${moment(alert.since)}`],
  ["Message", alert.message],
  ["What to do", alert.action],
];

/** @type {(group: Group, host: Host | undefined) => HTMLElement} */
function buttonsFor(group, host) {
  const { alert } = group;
  const gpu = host?.gpus.find((one) => one.uuid === deviceOf(alert));
  const offer = may("admin") && offerToForget(group, host);
  // The label makes each button differ, so that an update never leaves one with another's action.
  const about = `${alert.watch} of ${alert.instance} on ${alert.host}`;
  /** @type {(verb: string, what: string, click: () => void) => HTMLElement} */
  const button = (verb, what, click) =>
    html("button", { "aria-label": `${verb} ${what}`, click }, verb);
  return html(
    "span",
    { class: "row push" },
    ticketButton(about, [
      ["Host", alert.host],
      ["Card", gpu && [gpuName(gpu), gpu.model].filter(Boolean).join(", ")],
      ["UUID", deviceOf(alert)],
      ["Serial number", gpu?.serial],
      ["PCI address", gpu?.address],
      ...[alert, ...group.folded].flatMap(ticketLinesOf),
    ]),
    offer &&
      button("Forget", `${offer.instance ?? "all"} for ${about}`, () => forget(alert.host, offer)),
    may("admin") && !alert.silenced_until && button("Silence", about, () => silenceAlert(alert)),
  );
}

/** @type {(group: Group, host: Host | undefined) => HTMLElement} */
function alertCard(group, host) {
  const { alert, folded } = group;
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
    buttonsFor(group, host),
  );
  const watches = [...new Set(folded.map((one) => one.watch))].join(", ");
  const others = watches !== "" && html("span", { class: "quiet" }, ` With it: ${watches}.`);
  return html(
    "article",
    { class: `card alert ${alert.level} ${alert.silenced_until ? "hushed" : ""}` },
    head,
    html("p", {}, `${withLocalTimes(alert.message).replace(/\.$/, "")}.`, others),
    html("p", {}, html("b", {}, "What to do: "), alert.action),
  );
}

/** @type {(groups: Group[], hosts: Host[]) => HTMLElement[]} */
export function alertCards(groups, hosts) {
  const byName = new Map(hosts.map((host) => [host.host, host]));
  return groups.map((group) => alertCard(group, byName.get(group.alert.host)));
}
