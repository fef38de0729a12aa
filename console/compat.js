// All that the console knows of the shipped collectors and outputs.
import { amount } from "./words.js";

/** @typedef {import("./api.js").HostDetail} HostDetail */

/** @type {(host: HostDetail, uuid: string) => [string, string | number | undefined][]} */
export function vendorFacts(host, uuid) {
  const amd = host.result.collectors.amdgpu?.instances[uuid];
  const health = host.result.collectors.health?.instances[uuid] ?? amd ?? {};
  return [
    ["Power limit", amount(health["power-limit"], " W")],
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
