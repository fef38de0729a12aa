// One card, by its UUID, through every host that it has been in.
import { alertCards, groupsOf, ticketLinesOf } from "./alert_cards.js";
import { get } from "./api.js";
import { Charts } from "./charts.js";
import { vendorFacts } from "./compat.js";
import { ticketButton } from "./copy.js";
import { card, html, update } from "./dom.js";
import { EventList, signsOf } from "./events.js";
import { processCard } from "./host.js";
import { gpuLink, hostLink } from "./place.js";
import { topology } from "./topology.js";
import {
  amount,
  bookingsOf,
  deviceOf,
  gpuName,
  memoryOf,
  moment,
  shortModel,
  stateWord,
  withShortUuids,
} from "./words.js";

/** @typedef {import("./api.js").Gpu} Gpu */
/** @typedef {import("./api.js").HostDetail} HostDetail */
/** @typedef {{host: import("./api.js").Host, gpu: Gpu}} Home */

const SHORTEST_PART_OF_UUID = 8; // As in the history.

/** @type {(host: HostDetail, gpu: Gpu) => [string, string | number | undefined][]} */
function factsOf(host, gpu) {
  const device = host.result.devices.find((one) => one.id === gpu.uuid);
  /** @type {[string, string | number | undefined][]} */
  const all = [
    ["Unknown because", gpu.doubt],
    ["Load", amount(gpu.utilization_percent, " %")],
    ["Memory", gpu.memory_total_mib && memoryOf(gpu)],
    ["Temperature", amount(gpu.temperature_celsius, " °C")],
    ["Power", amount(gpu.power_watts, " W")],
    ["Reserved", bookingsOf(gpu) || undefined],
    ...vendorFacts(host, gpu.uuid),
    ["PCI address", device?.address],
    ["Serial number", device?.serial],
    ["VBIOS", device?.firmware],
    ["Driver", device?.driver],
    ["UUID", gpu.uuid],
  ];
  return all.filter(([, value]) => value !== undefined && value !== "–");
}

/**
 * The cards that a name stands for: a UUID, a part of one, or a serial number.
 * @type {(hosts: import("./api.js").Host[], name: string) => Home[]}
 */
function homesOf(hosts, name) {
  const all = hosts.flatMap((host) => host.gpus.map((gpu) => ({ host, gpu })));
  const whole = all.filter(({ gpu }) => gpu.uuid === name);
  const part = name.length >= SHORTEST_PART_OF_UUID && name.toLowerCase();
  const isNamed = (/** @type {Home} */ { gpu }) =>
    (gpu.serial === name && !gpu.parent) || (part && gpu.uuid.toLowerCase().includes(part));
  /** @type {Map<string, Home>} */
  const byUuid = new Map();
  for (const home of whole.length > 0 ? whole : all.filter(isNamed)) {
    // A card that has moved may still be missed where it was.
    if (!byUuid.has(home.gpu.uuid) || !home.gpu.presence) byUuid.set(home.gpu.uuid, home);
  }
  return [...byUuid.values()];
}

/** @type {(host: HostDetail, gpu: Gpu, alerts: import("./api.js").Alert[]) => HTMLElement[]} */
function description(host, gpu, alerts) {
  const facts = factsOf(host, gpu);
  const ticket = ticketButton(`${gpuName(gpu)} on ${host.host}`, [
    ["Host", host.host],
    ["Card", [gpuName(gpu), gpu.model].filter(Boolean).join(", ")],
    ["State", stateWord(gpu)],
    ["Checked", host.time && moment(host.time)],
    ...facts,
    ...alerts.flatMap(ticketLinesOf),
  ]);
  return [
    html(
      "div",
      { class: "row" },
      html(
        "h1",
        {},
        html("a", { class: "link", href: hostLink(host.host) }, host.host),
        ` / ${gpuName(gpu)}`,
      ),
      html("span", { class: `tag ${gpu.state} ${gpu.level ?? ""}` }, stateWord(gpu)),
      html("span", { class: "quiet" }, shortModel(gpu.model)),
      html("span", { class: "push" }, ticket),
    ),
    html("div", { class: "alerts stack" }, ...alertCards(groupsOf(alerts), [host])),
    html(
      "dl",
      { class: "card facts" },
      ...facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
    ),
  ];
}

/** @type {(name: string, homes: Home[]) => HTMLElement[]} */
const choiceAmong = (name, homes) => [
  html("h1", {}, name),
  card(
    "Several cards have that in their UUID",
    ...homes.map(({ host, gpu }) =>
      html(
        "p",
        {},
        html("a", { class: "link", href: gpuLink(gpu.uuid) }, gpu.uuid),
        ` in ${host.host}`,
      ),
    ),
  ),
];

/** @type {(name: string) => import("./place.js").Page} */
export function gpuPage(name) {
  const top = html("div", { class: "stack" }, html("h1", {}, name));
  // The history is asked for the whole UUID, once that is known.
  const subject = { gpu: name };
  const query = { gpu: name, from: "365d" };
  const charts = new Charts(subject, 7);
  const bottom = html("div", { class: "stack" });
  const events = new EventList("Its history", query);

  /** @param {import("./place.js").Live} live */
  async function show({ fleet, alerts }) {
    const homes = homesOf(fleet.hosts, subject.gpu);
    if (homes.length > 1) return update(top, ...choiceAmong(name, homes));
    const home = homes.at(0);
    const uuid = (subject.gpu = query.gpu = home?.gpu.uuid ?? subject.gpu);
    /** @type {HostDetail | undefined} */
    const host = home && (await get(`hosts/${encodeURIComponent(home.host.host)}`));
    const gpu = host?.gpus.find((one) => one.uuid === uuid);
    const own = alerts.filter((alert) =>
      [uuid, gpu?.parent ?? uuid].includes(deviceOf(alert) ?? ""),
    );
    if (host && gpu) update(top, ...description(host, gpu, own));
    else
      update(
        top,
        html(
          "div",
          { class: "row" },
          html("h1", {}, uuid),
          html("span", { class: "quiet" }, "No host lists this card now."),
        ),
      );
    const links = host && topology(host);
    update(bottom, host && processCard(host, uuid), links && card("NVLink", links));
    await Promise.all([
      charts.show(fleet.has_history, host, (row) => String(row.host)),
      events.show(fleet, [...signsOf(own), home?.host.host ?? ""]),
    ]);
  }

  return {
    title: withShortUuids(name),
    element: [top, charts.element, bottom, events.element],
    show,
    close: () => charts.close(),
  };
}
