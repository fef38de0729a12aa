// All that the console knows of the shipped collectors and outputs.
import { amount } from "./words.js";

/** @typedef {import("./api.js").HostDetail} HostDetail */

/** @type {(host: HostDetail, uuid: string) => import("./api.js").Row} */
const healthOf = ({ result: { collectors } }, uuid) =>
  collectors.health?.instances[uuid] ?? collectors.amdgpu?.instances[uuid] ?? {};

/** @type {(host: HostDetail, uuid: string) => unknown} */
export const powerLimitOf = (host, uuid) => healthOf(host, uuid)["power-limit"];

/**
 * A host whose last card was taken out has no "vanished" alert, but a fault of its own.
 * @type {(alert: import("./api.js").Alert, host: import("./api.js").Host) => boolean}
 */
export const isOfLastCards = (alert, host) =>
  alert.watch === "fault" &&
  alert.kind === "host" &&
  host.state === "failed" &&
  host.gpus.length > 0;

/** @type {(host: HostDetail, uuid: string) => [string, string | number | undefined][]} */
export function vendorFacts(host, uuid) {
  const amd = host.result.collectors.amdgpu?.instances[uuid];
  const health = healthOf(host, uuid);
  return [
    ["Power limit", amount(powerLimitOf(host, uuid), " W")],
    ["Distance to slowdown", amount(health["thermal-margin"], " °C")],
    [
      "PCIe",
      health["pcie-width"] &&
        `generation ${health["pcie-generation"] ?? "?"}, ${health["pcie-width"]} lanes`,
    ],
    [
      "Uncorrected ECC errors",
      (host.result.collectors.gpus?.instances[uuid] ?? amd)?.["ecc-errors"],
    ],
    ["Rows remapped for them", health["remapped-rows-uncorrectable"]],
  ];
}

/**
 * Whether each of a card's links is up, by its number. A link that was not read is absent.
 * @type {(host: HostDetail, uuid: string) => Map<number, boolean>}
 */
export function linkStates(host, uuid) {
  const links = Object.entries(host.result.collectors.nvlink?.instances ?? {});
  return new Map(
    links
      .filter(([, link]) => link.gpu === uuid)
      .map(([id, link]) => [Number(id.slice(uuid.length + 1)), link.state !== "down"]),
  );
}

/** @param {HostDetail} host */
export const processesOf = (host) => host.result.collectors.processes;

/** @param {HostDetail} host */
export const knowsProcesses = ({ result: { collectors } }) =>
  [collectors.processes, collectors["amdgpu-processes"]].some((one) => one?.outcome === "ok") &&
  [collectors.processes, collectors["amdgpu-processes"]].every(
    (one) => !one || ["ok", "skipped"].includes(one.outcome),
  );

/** @type {(process: import("./api.js").Row) => string} */
export const deviceHeldBy = (process) => String(process.partition ?? process.gpu);

/** @type {(host: HostDetail, uuid: string) => import("./api.js").Link[]} */
export const linksOf = (host, uuid) =>
  host.inventory.gpus?.find((one) => one.uuid === uuid)?.nvlinks ?? [];
