// One host: its cards, alerts, charts, processes and links.
import { alertCards, groupsOf, ticketLinesOf } from "./alert_cards.js";
import { get } from "./api.js";
import { Charts } from "./charts.js";
import { deviceHeldBy, knowsProcesses, processesOf } from "./compat.js";
import { ticketButton } from "./copy.js";
import { card, html, table, update } from "./dom.js";
import { EventList, signsOf } from "./events.js";
import { gpuLink, jobLink } from "./place.js";
import { silenceHostButton, silenceTable } from "./silences.js";
import { topology } from "./topology.js";
import {
  age,
  amount,
  bookingsOf,
  duration,
  gibibytes,
  gpuName,
  isDown,
  memoryOf,
  moment,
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

/**
 * The history has a pod under its name, which only the card's holders tell.
 * @type {(host: HostDetail, process: import("./api.js").Row) => HTMLElement | string}
 */
function jobOf(host, process) {
  const jobs = host.gpus.find((gpu) => gpu.uuid === deviceHeldBy(process))?.jobs ?? [];
  const own = process.job ?? process.pod ?? process.container;
  if (own === undefined) return "–";
  return html("a", { href: jobLink(jobs.length === 1 ? jobs[0] : String(own)) }, own);
}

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
        ["Job or pod", (one) => jobOf(host, one)],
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
      [
        "Users",
        (gpu) => usersOf(gpu) || (gpu.doubt && html("span", { class: "quiet" }, gpu.doubt)),
      ],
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

/** @type {(host: HostDetail, alerts: import("./api.js").Alert[]) => HTMLElement} */
function ticketFor(host, alerts) {
  /** @type {[string, string][]} */
  const cards = host.gpus.map((gpu) => [
    gpuName(gpu),
    [gpu.model, gpu.uuid, gpu.serial && `serial ${gpu.serial}`, gpu.address, stateWord(gpu)]
      .filter(Boolean)
      .join(", "),
  ]);
  return ticketButton(host.host, [
    ["Host", host.host],
    ["State", host.state === "up" ? host.status : host.state],
    ["Checked", host.time && moment(host.time)],
    ["Driver", host.inventory.driver],
    ...cards,
    ...alerts.flatMap(ticketLinesOf),
  ]);
}

/** @type {(name: string) => import("./place.js").Page} */
export function hostPage(name) {
  const top = html("div", { class: "stack" }, html("h1", {}, name));
  const charts = new Charts({ host: name }, 4);
  const bottom = html("div", { class: "stack" });
  const events = new EventList("The last 7 days", { host: name });

  /** @param {import("./place.js").Live} live */
  async function show({ fleet, alerts }) {
    /** @type {[HostDetail, import("./silences.js").Silence[]]} */
    const [host, silences] = await Promise.all([
      get(`hosts/${encodeURIComponent(name)}`),
      get("silences", { host: name }),
    ]);
    const own = alerts.filter((alert) => alert.host === name);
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
      html(
        "span",
        { class: `tag ${isDown(host) ? host.state : host.status}` },
        host.state === "up" ? host.status : host.state,
      ),
      html("span", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
      html(
        "span",
        { class: "row push" },
        ticketFor(host, own),
        silenceHostButton("Silence this host", name),
      ),
    );
    update(
      top,
      head,
      html("div", { class: "alerts stack" }, ...alertCards(groupsOf(own), [host])),
      silences.length > 0 && card("Silences", silenceTable(silences, "")),
      card(
        "GPUs",
        gpuTable(host),
        ...host.notes.map((note) => html("p", { class: "quiet" }, withShortUuids(note))),
      ),
      resourceCard(host),
    );
    const links = topology(host);
    update(bottom, processCard(host), links && card("NVLink", links));
    await Promise.all([
      charts.show(fleet.has_history, host, (row) => nameOf(host, row.uuid ?? row.instance)),
      events.show(fleet, [...signsOf(own), ...silences.map((one) => one.id)]),
    ]);
  }

  return {
    title: name,
    element: [top, charts.element, bottom, events.element],
    show,
    close: () => charts.close(),
  };
}
