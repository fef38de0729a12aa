// Charts of the history. Dragging zooms in, which fetches finer data for that range.
import { csvButton, request } from "./api.js";
import { html, update } from "./dom.js";
import { choices, linkWith, option } from "./place.js";
import { amount, duration, moment, utc } from "./words.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {{key: string, title: string, factor?: number, range?: (number | null)[], colours?: string[]}} Measure */

// Its own legend needs inline styles, which the page forbids.
Dygraph.PLUGINS.splice(Dygraph.PLUGINS.indexOf(Dygraph.Plugins.Legend), 1);

/** @type {Measure[]} */
const MEASURES = [
  { key: "utilization_percent", title: "Utilization, %", range: [0, 104] },
  { key: "memory_used_mib", title: "Memory, GiB", factor: 1 / 1024, range: [0, null] },
  { key: "temperature_celsius", title: "Temperature, °C" },
  { key: "power_watts", title: "Power, W", range: [0, null] },
  { key: "memory_temperature_celsius", title: "Memory temperature, °C" },
  { key: "clock_sm_mhz", title: "SM clock, MHz", range: [0, null] },
  { key: "fan_percent", title: "Fan, %", range: [0, 104] },
];
const COLOURS = [
  "#3b82f6",
  "#f59e0b",
  "#10b981",
  "#ec4899",
  "#8b5cf6",
  "#06b6d4",
  "#ef4444",
  "#84a816",
];
/** @type {[string, string][]} */
const RANGES = [
  ["15m", "15 min"],
  ["1h", "1 h"],
  ["6h", "6 h"],
  ["24h", "24 h"],
  ["7d", "7 d"],
  ["30d", "30 d"],
];

/** @returns {Record<string, string>} */
const rangeQuery = () =>
  option("to") ? { from: option("from"), to: option("to") } : { from: option("from", "1h") };

/**
 * A time in which nobody looked is a gap in the line.
 * @type {(rows: Row[], lines: string[], lineOf: (row: Row) => string, measure: Measure, gapSeconds: number) => (Date | number | null)[][]}
 */
export function pointsOf(rows, lines, lineOf, measure, gapSeconds) {
  /** @type {Map<number, (number | null)[]>} */
  const byTime = new Map();
  for (const row of rows) {
    const time = Date.parse(String(row.time));
    const values = byTime.get(time) ?? lines.map(() => null);
    const value = row[measure.key];
    if (typeof value === "number")
      values[lines.indexOf(lineOf(row))] = value * (measure.factor ?? 1);
    byTime.set(time, values);
  }
  return [...byTime]
    .sort(([a], [b]) => a - b)
    .flatMap(([time, values], position, all) => {
      const isAfterGap = position > 0 && time - all[position - 1][0] > gapSeconds * 1000;
      return [
        ...(isAfterGap ? [[new Date(time - 1), ...lines.map(() => null)]] : []),
        [new Date(time), ...values],
      ];
    });
}

export class Chart {
  /** @param {Measure} measure */
  constructor(measure) {
    this.measure = measure;
    this.plot = html("div", {
      class: "plot",
      role: "img",
      "aria-label": `Chart of ${measure.title}`,
    });
    this.readout = html("div", { class: "readout row" });
    this.element = html(
      "section",
      { class: "card", hidden: true },
      html("h2", {}, measure.title),
      this.plot,
      this.readout,
    );
    /** @type {Dygraph | undefined} */
    this.graph = undefined;
  }

  /** @param {(Date | number | null)[][]} points @param {string[]} lines */
  draw(points, lines) {
    const style = getComputedStyle(this.element);
    const colours =
      this.measure.colours?.map((name) => style.getPropertyValue(name).trim()) ?? COLOURS;
    /** @type {(point: (Date | number | null)[]) => void} */
    const read = ([time, ...values]) =>
      update(
        this.readout,
        html("span", {}, moment(Number(time))),
        ...lines.map((line, n) =>
          html(
            "span",
            {},
            html("i", { class: "swatch", style: `background: ${colours[n % colours.length]}` }),
            `${line} `,
            html("b", {}, amount(values[n])),
          ),
        ),
      );
    const line = style.getPropertyValue("--line");
    const options = {
      file: points,
      // dygraphs writes its labels as markup, so it gets no name that a host has chosen.
      labels: ["time", ...lines.map((_, n) => String(n))],
      colors: colours,
      strokeWidth: 1.5,
      drawPoints: points.length < 30,
      dateWindow:
        points.length > 1 ? null : [-60000, 60000].map((side) => Number(points[0][0]) + side),
      valueRange: this.measure.range ?? null,
      gridLineColor: line,
      axisLineColor: line,
      gridLineWidth: 1,
      axes: { x: { drawGrid: false, pixelsPerLabel: 90 }, y: { axisLabelWidth: 34 } },
      highlightCallback: (
        /** @type {Event} */ _,
        /** @type {number} */ __,
        /** @type {unknown} */ ___,
        /** @type {number} */ row,
      ) => read(points[row]),
      unhighlightCallback: () => read(points[points.length - 1]),
      zoomCallback: (/** @type {number} */ from, /** @type {number} */ to) => {
        if (to - from < Number(points[points.length - 1][0]) - Number(points[0][0]))
          location.hash = linkWith({ from: utc(from), to: utc(to + 1000) });
      },
    };
    if (this.graph) this.graph.updateOptions(options);
    else this.graph = new Dygraph(this.plot, points, options);
    read(points[points.length - 1]);
  }
}

export class Charts {
  /** @param {Record<string, string>} subject @param {number} count Of the measures. */
  constructor(subject, count) {
    this.subject = subject;
    this.charts = MEASURES.slice(0, count).map((measure) => new Chart(measure));
    /** @type {Map<unknown, Chart>} By the outputs that the server keeps beside the samples. */
    this.outputCharts = new Map();
    this.controls = html("div", { class: "row" });
    this.grid = html("div", { class: "charts" }, ...this.charts.map((chart) => chart.element));
    this.element = html("div", { class: "stack" }, this.controls, this.grid);
    this.shown = "";
    this.dueAt = 0;
    this.element.addEventListener(
      "dblclick",
      () => option("to") && (location.hash = linkWith({ from: "", to: "" })),
    );
  }

  /** @param {boolean} hasHistory @param {number} intervalSeconds @param {(row: Row) => string} lineOf */
  async show(hasHistory, intervalSeconds, lineOf) {
    if (!hasHistory)
      return update(
        this.controls,
        html("span", { class: "quiet" }, "This server keeps no history, so there are no charts."),
      );
    const wanted = JSON.stringify([rangeQuery(), document.documentElement.dataset.theme]);
    const isPointedAt = this.element.querySelector(".plot:hover") !== null;
    if (wanted === this.shown && (Date.now() < this.dueAt || isPointedAt)) return;
    this.shown = wanted;
    this.dueAt = 0;
    const [samples, readings] = await Promise.all([this.fetch({}), this.fetch({ output: "all" })]);
    if (wanted !== this.shown || !this.element.isConnected) return;
    const { step } = samples;
    this.dueAt = Date.now() + 1000 * Math.min(60, Math.max(step, intervalSeconds));
    const hint =
      samples.rows.length + readings.rows.length === 0
        ? "There is nothing for that time."
        : `${step > 1 ? `Means over ${duration(step)}. ` : ""}Drag to zoom; double-click to go back.`;
    update(
      this.controls,
      choices("Range", "from", option("from", "1h"), RANGES, { to: "" }),
      html("span", { class: "quiet" }, hint),
      html(
        "span",
        { class: "push" },
        csvButton("history", () => ({ ...this.subject, ...rangeQuery() })),
      ),
    );
    for (const row of readings.rows) this.addChartFor(row);
    const drawings = [
      ...this.charts.map((chart) => ({ chart, ...samples })),
      ...[...this.outputCharts].map(([output, chart]) => ({
        chart,
        step: Math.max(readings.step, 300), // RAM and disks are read that seldom.
        rows: readings.rows.filter((row) => row.output === output),
      })),
    ].map(({ chart, rows, step }) => {
      const hasValues = rows.some((row) => typeof row[chart.measure.key] === "number");
      const lines = [...new Set(rows.map(lineOf))].sort((a, b) =>
        a.localeCompare(b, "en", { numeric: true }),
      );
      const gapSeconds = 2.5 * Math.max(step, intervalSeconds);
      const points = hasValues ? pointsOf(rows, lines, lineOf, chart.measure, gapSeconds) : [];
      return { chart, lines, points };
    });
    // All must have their places before any measures its width.
    for (const { chart, points } of drawings) chart.element.hidden = points.length === 0;
    for (const { chart, lines, points } of drawings)
      if (points.length > 0) chart.draw(points, lines);
  }

  /** @param {Record<string, string>} query @returns {Promise<{rows: Row[], step: number}>} */
  async fetch(query) {
    const response = await request("history", { ...this.subject, ...rangeQuery(), ...query });
    const step = Number(response.headers.get("Gpusonde-Step-Seconds"));
    return { rows: await response.json(), step };
  }

  /** @param {Row} row */
  addChartFor({ output, label, unit }) {
    if (this.outputCharts.has(output)) return;
    const title = [label, unit].filter(Boolean).join(", ");
    const chart = new Chart({ key: "mean", title, range: unit === "%" ? [0, 104] : undefined });
    this.outputCharts.set(output, chart);
    this.grid.append(chart.element);
  }

  close() {
    for (const chart of [...this.charts, ...this.outputCharts.values()]) chart.graph?.destroy();
  }
}
