// One host: its cards, alerts, charts, processes and links.
import { alertCards, eventTable } from "./alerts.js";
import { get } from "./api.js";
import { Charts } from "./charts.js";
import { deviceHeldBy, knowsProcesses, processesOf } from "./compat.js";
import { card, html, table, update } from "./dom.js";
import { gpuLink } from "./place.js";
import { topology } from "./topology.js";
import {
  age,
  amount,
  bookingsOf,
  duration,
  gibibytes,
  gpuName,
  memoryOf,
  shortModel,
  stateWord,
  usersOf,
  withShortUuids,
} from "./words.js";

/** @typedef {import("./api.js").HostDetail} HostDetail */

/** @type {(host: HostDetail, uuid: unknown) => string} */
function nameOf(host, uuid) {
  const gpu = host.gpus.find((one) => one.uuid === uuid);
  return gpu ? gpuName(gpu) : withShortUuids(String(uuid));
}

/**
 * The holders of another vendor's devices, and the last ones of a device that is lost.
 * @type {(host: HostDetail, listed: import("./api.js").Row[]) => import("./api.js").Row[]}
 */
const otherHolders = (host, listed) =>
  host.result.devices
    .filter((device) => !listed.some((one) => deviceHeldBy(one) === device.id))
    .flatMap((device) =>
      (device.holders ?? []).map((holder) => ({
        gpu: device.id,
        user: holder.user + (device.presence === "listed" ? "" : " (last seen)"),
        program: holder.program,
        job: holder.job,
        "memory-used": holder.memory_mib,
        age: holder.age_seconds,
      })),
    );

/** @type {(host: HostDetail, uuid?: string) => HTMLElement} */
export function processCard(host, uuid = undefined) {
  const collector = processesOf(host);
  const listed = Object.values(collector?.instances ?? {});
  const processes = [...listed, ...otherHolders(host, listed)].filter(
    (one) => !uuid || one.gpu === uuid || deviceHeldBy(one) === uuid,
  );
  return card(
    "Processes",
    table(
      [
        [
          "GPU",
          (one) => html("a", { href: gpuLink(deviceHeldBy(one)) }, nameOf(host, deviceHeldBy(one))),
        ],
        ["User", (one) => one.user ?? "hidden"],
        ["Program", (one) => one.command ?? one.program, "prose"],
        ["Job or pod", (one) => one.job ?? one.pod ?? one.container ?? "–"],
        ["PID", (one) => one.pid, "number"],
        ["Memory", (one) => gibibytes(one["memory-used"]), "number"],
        ["Age", (one) => duration(one.age), "number"],
      ],
      processes.slice(0, 500),
      knowsProcesses(host) ? "There are none." : "They are not known.",
    ),
  );
}

/** @type {(host: HostDetail) => HTMLElement} */
const gpuTable = (host) =>
  table(
    [
      ["GPU", (gpu) => html("a", { href: gpuLink(gpu.uuid) }, gpuName(gpu))],
      [
        "State",
        (gpu) => html("span", { class: `tag ${gpu.state} ${gpu.level ?? ""}` }, stateWord(gpu)),
      ],
      ["Model", (gpu) => shortModel(gpu.model) || "–"],
      [
        "",
        (gpu) =>
          html(
            "span",
            { class: "meter busy" },
            html("i", { style: `width: ${gpu.utilization_percent ?? 0}%` }),
          ),
      ],
      ["Load", (gpu) => amount(gpu.utilization_percent, " %"), "number"],
      ["Memory", memoryOf, "number"],
      ["Temperature", (gpu) => amount(gpu.temperature_celsius, " °C"), "number"],
      ["Power", (gpu) => amount(gpu.power_watts, " W"), "number"],
      ["Users", (gpu) => usersOf(gpu) || html("span", { class: "quiet" }, gpu.doubt)],
      ["Reserved", bookingsOf],
    ],
    host.gpus,
    "No GPU is known now.",
  );

/** @type {(host: HostDetail) => HTMLElement | false} */
function resourceCard({ ram, disks = {} }) {
  const rows = Object.entries({ ...(ram && { RAM: ram }), ...disks }).map(([name, one]) => ({
    ...one,
    name,
    percent: one.total_mib ? (100 * (one.used_mib ?? 0)) / one.total_mib : undefined,
  }));
  return (
    rows.length > 0 &&
    card(
      "RAM and disks",
      table(
        [
          ["Name", (one) => one.name],
          ["State", (one) => html("span", { class: `tag ${one.level}` }, one.level)],
          [
            "",
            (one) =>
              html(
                "span",
                { class: "meter busy" },
                html("i", { style: `width: ${one.percent ?? 0}%` }),
              ),
          ],
          ["Used", (one) => amount(one.percent, " %"), "number"],
          ["Size", (one) => gibibytes(one.total_mib), "number"],
        ],
        rows,
        "",
      ),
    )
  );
}

/** @type {(name: string) => import("./place.js").Page} */
export function hostPage(name) {
  const top = html("div", { class: "stack" }, html("h1", {}, name));
  const charts = new Charts({ host: name }, 4);
  const bottom = html("div", { class: "stack" });

  /** @param {import("./place.js").Live} live */
  async function show({ fleet, alerts }) {
    /** @type {[HostDetail, import("./api.js").Row[] | false]} */
    const [host, events] = await Promise.all([
      get(`hosts/${encodeURIComponent(name)}`),
      fleet.has_history && get("events", { host: name }),
    ]);
    const facts = [
      host.time && `checked ${age(host.time)} ago`,
      `every ${duration(host.interval_seconds)}`,
      host.inventory.driver && `driver ${host.inventory.driver}`,
      ...Object.entries(host.labels).map(([key, value]) => `${key}=${value}`),
    ];
    const head = html(
      "div",
      { class: "row" },
      html("h1", {}, name),
      html("span", { class: `tag ${host.status}` }, host.state === "up" ? host.status : host.state),
      html("span", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    );
    update(
      top,
      head,
      html(
        "div",
        { class: "alerts stack" },
        ...alertCards(alerts.filter((alert) => alert.host === name)),
      ),
      card(
        "GPUs",
        gpuTable(host),
        ...host.notes.map((note) => html("p", { class: "quiet" }, withShortUuids(note))),
      ),
      resourceCard(host),
    );
    const links = topology(host);
    update(
      bottom,
      processCard(host),
      links && card("NVLink", links),
      events && card("The last 7 days", eventTable(events)),
    );
    await charts.show(fleet.has_history, host.interval_seconds, (row) =>
      nameOf(host, row.uuid ?? row.instance),
    );
  }

  return { title: name, element: [top, charts.element, bottom], show, close: () => charts.close() };
}
