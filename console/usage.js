// Reserved, used and idle hours against capacity, and the states of the cards over time.
import { Refusal, get, getSeries, wordsOf } from "./api.js";
import { Chart } from "./chart.js";
import { csvButton } from "./csv.js";
import { html, table, update } from "./dom.js";
import { choices, gpuLink, hostLink, jobLink, linkWith, option } from "./place.js";
import { amount, fieldTime, moment, shortModel, utc, withShortUuids, zone } from "./words.js";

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

/** @type {(name: unknown) => HTMLElement} */
const searchLink = (name) =>
  html("a", { href: `#/?${new URLSearchParams({ q: String(name) })}` }, String(name));

/** @type {Column} */
const USER = ["User", (row) => (row.user === "?" ? "hidden" : searchLink(row.user))];
/** @type {Column} */
const HOST = ["Host", (row) => html("a", { href: hostLink(String(row.host)) }, row.host)];
/** @type {Record<string, Column[]>} */
const NAMES = {
  user: [USER],
  job: [
    ["Job", (row) => (row.job ? html("a", { href: jobLink(String(row.job)) }, row.job) : "none")],
    USER,
  ],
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

/** @returns {{element: HTMLElement, show: (range: number[]) => void}} */
function rangeForm() {
  const fields = ["from", "to"].map((name) =>
    html("input", { name, type: "datetime-local", required: true }),
  );
  const element = html(
    "form",
    { class: "wish" },
    html("label", {}, `From (${zone()})`, fields[0]),
    html("label", {}, `To (${zone()})`, fields[1]),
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
    top: 4,
    colours,
  });
  /** @type {() => Record<string, string>} */
  const query = () => ({ by: option("by") in NAMES ? option("by") : "user", ...rangeQuery() });
  let shown = "";
  let named = "";
  let dueAt = 0;

  /** @param {import("./api.js").Series} counts */
  function drawCounts({ rows, step, range }) {
    chart.take({
      rows: rows.flatMap((row) =>
        STATES.map((state) => ({ time: row.time, state, count: row[state] })),
      ),
      lines: STATES,
      lineOf: (row) => String(row.state),
      range,
      gapSeconds: Math.max(900, 2.5 * step),
    });
    chart.draw();
  }

  /** @param {unknown} error */
  function showRefusal(error) {
    if (!(error instanceof Refusal && error.isOfRequest())) throw error;
    chart.element.hidden = true;
    update(body, html("p", { class: "complaint", role: "alert" }, wordsOf(error)));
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
      fleet.has_history && csvButton("usage", query),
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
    const answers = await Promise.all([
      getSeries("usage", asked),
      get("usage", { ...asked, by: "total" }),
      getSeries("counts", rangeQuery()),
    ]).catch((error) => void (shown === wanted && showRefusal(error)));
    if (!answers || shown !== wanted || !body.isConnected) return;
    const [{ rows, range }, totals, counts] = answers;
    dueAt = rows.length > 0 || asked.to ? Date.now() + REFRESH_MILLISECONDS : 0;
    if (named !== wanted) form.show(range);
    named = wanted;
    const first = rows.slice(0, MOST_SHOWN);
    update(
      body,
      html("h2", {}, `From ${moment(range[0])} to ${moment(range[1])}`),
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
    drawCounts(counts);
  }

  const element = [controls, form.element, body, chart.element];
  return { title: "Usage", element, show, close: () => chart.graph?.destroy() };
}
