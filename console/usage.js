// Reserved, used and idle hours against capacity, and the states of the cards over time.
import { csvButton, get, request } from "./api.js";
import { Chart, pointsOf } from "./charts.js";
import { html, table, update } from "./dom.js";
import { choices, gpuLink, hostLink, linkWith, option } from "./place.js";
import { amount, fieldTime, moment, shortModel, utc, withShortUuids } from "./words.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {[string, (row: Row) => import("./dom.js").Child, string?]} Column */

const STATES = ["free", "busy", "reserved", "sick", "quarantined", "unknown"];
/** @type {[string, string][]} */
const RANGES = [
  ["24h", "24 h"],
  ["7d", "7 d"],
  ["30d", "30 d"],
  ["365d", "1 year"],
];
const MOST_SHOWN = 400;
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
  model: [["Model", (row) => shortModel(String(row.model ?? "")) || "not recorded"]],
  day: [["Day (UTC)", (row) => row.day]],
  month: [["Month (UTC)", (row) => row.month]],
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
  const most =
    Math.max(
      0,
      ...rows.map((row) => Number(row[by === "gpu" ? "energy_kwh" : "gpu_hours"]) || 0),
    ) || 1;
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
    ["Reserved", (row) => amount(row.reserved_hours, "", digits), "number"],
    ["Of those unused", (row) => amount(row.reserved_unused_hours, "", digits), "number"],
    ["Used of capacity", (row) => amount(row.used_percent, " %", 1), "number"],
    energy,
  ];
}

/** @type {(total: Row) => HTMLElement[]} */
function totalTiles(total) {
  const digits = Number(total.capacity_hours) < 100 ? 1 : 0;
  /** @type {[string, unknown, string][]} */
  const tiles = [
    ["", total.capacity_hours, "GPU-hours of capacity"],
    ["busy", total.gpu_hours, `Used, ${amount(total.used_percent, " %", 1)}`],
    ["idle", total.idle_hours, "Of those at no load"],
    ["reserved", total.reserved_hours, `Reserved, ${amount(total.reserved_percent, " %", 1)}`],
    ["warning", total.reserved_unused_hours, "Of those unused"],
  ];
  return tiles.map(([tone, hours, words]) =>
    html(
      "div",
      { class: `card count ${tone}` },
      html("b", {}, amount(hours, "", digits)),
      html("span", { class: "quiet" }, words),
    ),
  );
}

/** @returns {Record<string, string>} */
const rangeQuery = () => ({
  from: option("from", "7d"),
  ...(option("to") && { to: option("to") }),
});

/** @returns {{element: HTMLElement, show: (range: string[]) => void}} */
function rangeForm() {
  const fields = ["from", "to"].map((name) =>
    html("input", { name, type: "datetime-local", required: true }),
  );
  const element = html(
    "form",
    { class: "wish" },
    html("label", {}, "From", fields[0]),
    html("label", {}, "To", fields[1]),
    html("button", {}, "Show"),
  );
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = linkWith({ from: utc(fields[0].value), to: utc(fields[1].value) });
  });
  return {
    element,
    show: (range) => fields.forEach((field, n) => (field.value = fieldTime(range[n]))),
  };
}

/** @returns {import("./place.js").Page} */
export function usagePage() {
  const controls = html("div", { class: "row" });
  const form = rangeForm();
  const body = html("div", { class: "stack" });
  const colours = ["--free", "--busy", "--reserved", "--critical", "--warning", "--unknown"];
  const chart = new Chart({
    key: "count",
    title: "Cards in each state",
    range: [0, null],
    colours,
  });
  /** @type {() => Record<string, string>} */
  const query = () => ({ by: option("by") in NAMES ? option("by") : "user", ...rangeQuery() });
  let shown = "";
  let named = "";
  let dueAt = 0;

  /** @param {Row[]} counts @param {number} stepSeconds */
  function drawCounts(counts, stepSeconds) {
    chart.element.hidden = counts.length === 0;
    if (counts.length === 0) return;
    const rows = counts.flatMap((row) =>
      STATES.map((state) => ({ time: row.time, state, count: row[state] })),
    );
    chart.draw(
      pointsOf(
        rows,
        STATES,
        (row) => String(row.state),
        chart.measure,
        Math.max(900, 2.5 * stepSeconds),
      ),
      STATES,
    );
  }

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
        ["model", "Model"],
        ["day", "Day"],
        ["month", "Month"],
        ["gpu", "GPU"],
      ]),
      choices("Range", "from", option("to") ? "" : option("from", "7d"), RANGES, { to: "" }),
      fleet.has_history && html("span", { class: "push" }, csvButton("usage", query)),
    );
    form.element.hidden = !fleet.has_history;
    if (!fleet.has_history)
      return update(body, "This server keeps no history, so it does not know the usage.");
    const wanted = JSON.stringify([asked, document.documentElement.dataset.theme]);
    if (shown === wanted && Date.now() < dueAt) return;
    const isNew = shown !== wanted;
    shown = wanted;
    dueAt = 0;
    if (isNew) update(body);
    const [usage, totals, counts] = await Promise.all([
      request("usage", asked),
      get("usage", { ...asked, by: "total" }),
      request("counts", rangeQuery()),
    ]);
    /** @type {[Row[], Row[]]} */
    const [rows, countRows] = await Promise.all([usage.json(), counts.json()]);
    if (shown !== wanted || !body.isConnected) return;
    dueAt = rows.length > 0 || asked.to ? Date.now() + REFRESH_MILLISECONDS : 0;
    const range = String(usage.headers.get("Gpusonde-Range")).split("/");
    if (named !== wanted) form.show(range);
    named = wanted;
    const first = rows.slice(0, MOST_SHOWN);
    update(
      body,
      html(
        "h2",
        {},
        `From ${moment(range[0])} to ${moment(range[1])} (${Intl.DateTimeFormat().resolvedOptions().timeZone})`,
      ),
      totals.length > 0 && html("div", { class: "counts" }, ...totalTiles(totals[0])),
      html(
        "section",
        { class: "card" },
        table(
          [...NAMES[asked.by], ...figures(first, asked.by)],
          first,
          "Nobody has used a GPU in that time.",
        ),
        rows.length > MOST_SHOWN &&
          html("p", { class: "quiet" }, `The CSV has ${amount(rows.length - MOST_SHOWN)} more.`),
      ),
    );
    drawCounts(countRows, Number(counts.headers.get("Gpusonde-Step-Seconds")));
  }

  const element = [controls, form.element, body, chart.element];
  return { title: "Usage", element, show, close: () => chart.graph?.destroy() };
}
