// GPU-hours and energy by user, job, host or card.
import { csvButton, get } from "./api.js";
import { html, table, update } from "./dom.js";
import { choices, gpuLink, hostLink, option } from "./place.js";
import { amount, shortModel, withShortUuids } from "./words.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {[string, (row: Row) => import("./dom.js").Child, string?]} Column */

const MOST_SHOWN = 300;
const REFRESH_MILLISECONDS = 30000;

/** @type {Column} */
const USER = [
  "User",
  (row) =>
    row.user === "?"
      ? "hidden"
      : html("a", { href: `#/?${new URLSearchParams({ q: String(row.user) })}` }, row.user),
];
/** @type {Column} */
const HOST = ["Host", (row) => html("a", { href: hostLink(String(row.host)) }, row.host)];
/** @type {Record<string, Column[]>} */
const NAMES = {
  user: [USER],
  job: [["Job", (row) => row.job || "none"], USER],
  host: [HOST],
  gpu: [
    [
      "GPU",
      (row) => html("a", { href: gpuLink(String(row.uuid)) }, withShortUuids(String(row.uuid))),
    ],
    HOST,
    ["Model", (row) => shortModel(String(row.model))],
  ],
};

/** @type {(rows: Row[], by: string) => Column[]} */
function figures(rows, by) {
  const most = Number(rows[0]?.[by === "gpu" ? "energy_kwh" : "gpu_hours"]) || 1;
  const digits = most < 10 ? 2 : 1;
  /** @type {(state: string, value: unknown) => HTMLElement} */
  const bar = (state, value) =>
    html("i", { class: state, style: `width: ${(100 * Number(value ?? 0)) / most}%` });
  /** @type {Column} */
  const energy = ["Energy", (row) => amount(row.energy_kwh, " kWh", digits), "number"];
  if (by === "gpu") {
    return [
      ["", (row) => html("span", { class: "meter" }, bar("busy", row.energy_kwh))],
      energy,
      ["Mean load", (row) => amount(row.utilization_percent, " %"), "number"],
    ];
  }
  return [
    [
      "",
      (row) =>
        html(
          "span",
          { class: "meter" },
          bar("busy", Number(row.gpu_hours) - Number(row.idle_hours)),
          bar("idle", row.idle_hours),
        ),
    ],
    ["GPU-hours", (row) => amount(row.gpu_hours, "", digits), "number"],
    ["Of those at no load", (row) => amount(row.idle_hours, "", digits), "number"],
    energy,
  ];
}

/** @returns {import("./place.js").Page} */
export function usagePage() {
  const controls = html("div", { class: "row" });
  const body = html("section", { class: "card" });
  const query = () => ({ by: option("by", "user"), from: option("from", "7d") });
  let shown = "";
  let dueAt = 0;

  /** @param {import("./place.js").Live} live */
  async function show({ fleet }) {
    const asked = query();
    update(
      controls,
      html("h1", {}, "Usage"),
      choices("By", "by", asked.by, [
        ["user", "User"],
        ["job", "Job"],
        ["host", "Host"],
        ["gpu", "GPU"],
      ]),
      choices("Range", "from", asked.from, [
        ["24h", "24 h"],
        ["7d", "7 d"],
        ["30d", "30 d"],
        ["365d", "1 year"],
      ]),
      fleet.has_history && html("span", { class: "push" }, csvButton("usage", query)),
    );
    if (!fleet.has_history)
      return update(body, "This server keeps no history, so it does not know the usage.");
    if (shown === JSON.stringify(asked) && Date.now() < dueAt) return;
    shown = JSON.stringify(asked);
    dueAt = 0;
    /** @type {Row[]} */
    const rows = await get("usage", asked);
    if (shown !== JSON.stringify(asked)) return;
    dueAt = rows.length > 0 ? Date.now() + REFRESH_MILLISECONDS : 0;
    update(
      body,
      table(
        [...NAMES[asked.by], ...figures(rows, asked.by)],
        rows.slice(0, MOST_SHOWN),
        "Nobody has used a GPU in that time.",
      ),
      rows.length > MOST_SHOWN &&
        html("p", { class: "quiet" }, `The CSV has ${amount(rows.length - MOST_SHOWN)} more.`),
    );
  }

  return { title: "Usage", element: [controls, body], show };
}
