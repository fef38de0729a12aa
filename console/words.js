// Numbers, times and names for people. What is absent is a dash, and never zero.

/** @type {Intl.DateTimeFormatOptions} */
const MINUTE = {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  timeZoneName: "short",
};
const SHORT_MOMENT = new Intl.DateTimeFormat(undefined, MINUTE);
const MOMENT = new Intl.DateTimeFormat(undefined, {
  ...MINUTE,
  year: "numeric",
  second: "2-digit",
});

/** @type {(value: unknown, unit?: string, digits?: number) => string} */
export const amount = (value, unit = "", digits = 0) =>
  typeof value === "number"
    ? value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) +
      unit
    : "–";

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(mebibytes: unknown) => string} */
export const gibibytes = (mebibytes) =>
  amount(typeof mebibytes === "number" ? mebibytes / 1024 : undefined, " GiB", 1);

/** @type {(seconds: unknown) => string} */
export function duration(seconds) {
  if (typeof seconds !== "number") return "–";
  if (seconds < 90) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

/** @type {(time: string) => string} */
export const age = (time) => duration((Date.now() - Date.parse(time)) / 1000);

/** @type {(time: string | number) => string} */
export const moment = (time) => MOMENT.format(new Date(time));

/** @type {(time: string | number) => string} */
export const shortMoment = (time) => SHORT_MOMENT.format(new Date(time));

/** The browser's time zone, in which all times are shown and typed. */
export const zone = () => MOMENT.resolvedOptions().timeZone;

/** @type {(text: string) => string} */
export const withLocalTimes = (text) =>
  text.replace(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, (time) =>
    Number.isNaN(Date.parse(time)) ? time : shortMoment(time),
  );

/** @type {(time: string | number) => string} */
export const utc = (time) => new Date(time).toISOString().replace(/\.\d+/, "");

/**
 * As a field of the type datetime-local has it.
 * @type {(time: string | number) => string}
 */
export const fieldTime = (time) =>
  utc(new Date(time).getTime() - 60000 * new Date(time).getTimezoneOffset()).slice(0, 16);

/** @type {(gpu: import("./api.js").Gpu) => string[]} */
export const reserversOf = (gpu) =>
  (gpu.reservations ?? []).filter((one) => one.state === "active").map((one) => one.user);

/** @type {(gpu: import("./api.js").Gpu) => string} */
export const bookingsOf = (gpu) =>
  (gpu.reservations ?? [])
    .map(({ user, state, from, until }) =>
      state === "active"
        ? `${user} until ${shortMoment(until)}`
        : `${user} from ${shortMoment(from)}`,
    )
    .join(", ");

/** @type {(model: string) => string} */
export const shortModel = (model) =>
  model.replace(/^(NVIDIA|AMD) /, "").replace(/^(GeForce|Tesla) /, "");

/** @type {(text: string) => string} */
export const withShortUuids = (text) =>
  text.replace(/([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, "$1");

/** @type {(gpu: import("./api.js").Gpu) => string} */
export const stateWord = (gpu) =>
  gpu.watch ??
  { partitioned: "partitioned", "out-of-service": "withheld" }[gpu.why ?? ""] ??
  gpu.state;

/** @type {(gpu: import("./api.js").Gpu) => string} */
export const usersOf = (gpu) =>
  (gpu.presence && gpu.users.length > 0 ? "was " : "") + gpu.users.join(", ");

/** @type {(host: import("./api.js").Host) => boolean} */
export const isDown = (host) => ["unreachable", "failed"].includes(host.state);

/** @type {(alert: import("./api.js").Alert) => string | undefined} */
export const deviceOf = (alert) =>
  ["gpu", "partition"].includes(alert.kind) ? alert.instance : alert.parent;

/** @type {(gpu: import("./api.js").Gpu) => string} */
export const gpuName = (gpu) =>
  gpu.index === undefined
    ? withShortUuids(gpu.uuid)
    : `GPU ${gpu.parent_index === undefined ? "" : `${gpu.parent_index}.`}${gpu.index}`;

/** @type {(gpu: import("./api.js").Gpu) => string} */
export const memoryOf = (gpu) =>
  `${gibibytes(gpu.memory_used_mib)} of ${gibibytes(gpu.memory_total_mib)}` +
  (gpu.memory_sharing === "host" ? ", shared with the host" : "");
