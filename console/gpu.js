// One card, by its UUID, through every host that it has been in.
import { alertCards, eventTable } from "./alerts.js";
import { get } from "./api.js";
import { Charts } from "./charts.js";
import { vendorFacts } from "./compat.js";
import { card, html, update } from "./dom.js";
import { processCard } from "./host.js";
import { hostLink } from "./place.js";
import { topology } from "./topology.js";
import {
  amount,
  bookingsOf,
  deviceOf,
  gpuName,
  memoryOf,
  shortModel,
  stateWord,
  withShortUuids,
} from "./words.js";

/** @type {(host: import("./api.js").HostDetail, gpu: import("./api.js").Gpu) => HTMLElement} */
function facts(host, gpu) {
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
    ["UUID", gpu.uuid],
  ];
  const known = all.filter(([, value]) => value !== undefined && value !== "–");
  return html(
    "dl",
    { class: "card facts" },
    ...known.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );
}

/** @type {(uuid: string) => import("./place.js").Page} */
export function gpuPage(uuid) {
  const top = html("div", { class: "stack" }, html("h1", {}, uuid));
  const charts = new Charts({ gpu: uuid }, 7);
  const bottom = html("div", { class: "stack" });

  /** @param {import("./place.js").Live} live */
  async function show({ fleet, alerts }) {
    // A card that has moved may still be missed where it was.
    const homes = fleet.hosts.filter((host) => host.gpus.some((gpu) => gpu.uuid === uuid));
    const home =
      homes.find((host) => host.gpus.some((gpu) => gpu.uuid === uuid && !gpu.presence)) ??
      homes.at(0);
    /** @type {[import("./api.js").HostDetail | undefined, import("./api.js").Row[] | false]} */
    const [host, events] = await Promise.all([
      home && get(`hosts/${encodeURIComponent(home.host)}`),
      fleet.has_history && get("events", { gpu: uuid, from: "365d" }),
    ]);
    const gpu = host?.gpus.find((one) => one.uuid === uuid);
    const head =
      host && gpu
        ? [
            html(
              "h1",
              {},
              html("a", { class: "link", href: hostLink(host.host) }, host.host),
              ` / ${gpuName(gpu)}`,
            ),
            html("span", { class: `tag ${gpu.state} ${gpu.level ?? ""}` }, stateWord(gpu)),
            html("span", { class: "quiet" }, shortModel(gpu.model)),
          ]
        : [html("h1", {}, uuid), html("span", { class: "quiet" }, "No host lists this card now.")];
    update(
      top,
      html("div", { class: "row" }, ...head),
      html(
        "div",
        { class: "alerts stack" },
        ...alertCards(
          alerts.filter((alert) => [uuid, gpu?.parent ?? uuid].includes(deviceOf(alert) ?? "")),
        ),
      ),
      host && gpu && facts(host, gpu),
    );
    const links = host && topology(host);
    update(
      bottom,
      host && processCard(host, uuid),
      links && card("NVLink", links),
      events && card("Its history", eventTable(events)),
    );
    await charts.show(fleet.has_history, home?.interval_seconds ?? 300, (row) => String(row.host));
  }

  return {
    title: withShortUuids(uuid),
    element: [top, charts.element, bottom],
    show,
    close: () => charts.close(),
  };
}
