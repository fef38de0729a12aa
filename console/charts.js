// The charts of a host or a card. Dragging zooms in, which fetches finer data for that range.
import { Refusal, getSeries, wordsOf } from "./api.js";
import { Chart } from "./chart.js";
import { powerLimitOf } from "./compat.js";
import { csvButton } from "./csv.js";
import { html, update } from "./dom.js";
import { choices, linkWith, option } from "./place.js";
import { duration, utc, zone } from "./words.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {import("./api.js").HostDetail} HostDetail */
/** @typedef {import("./api.js").Series} Series */

/** @type {import("./chart.js").Measure[]} */
const MEASURES = [
  { key: "utilization_percent", title: "Utilization", unit: "%", top: 100 },
  { key: "memory_used_mib", title: "Memory", unit: "GiB", factor: 1 / 1024, digits: 1, top: 1 },
  { key: "temperature_celsius", title: "Temperature", unit: "°C" },
  { key: "power_watts", title: "Power", unit: "W", top: 10 },
  { key: "memory_temperature_celsius", title: "Memory temperature", unit: "°C" },
  { key: "clock_sm_mhz", title: "SM clock", unit: "MHz", top: 100 },
  { key: "fan_percent", title: "Fan", unit: "%", top: 100 },
];
/** @type {Record<string, string | undefined>} Where the history keeps a peak, that is drawn. */
const PEAKS = { temperature_celsius: "temperature_max_celsius", mean: "max" };
/** @type {[string, string][]} */
const RANGES = [
  ["15m", "15 min"],
  ["1h", "1 h"],
  ["6h", "6 h"],
  ["24h", "24 h"],
  ["7d", "7 d"],
  ["30d", "30 d"],
];
const SLOW_OUTPUT_SECONDS = 300; // RAM and disks are read that seldom.

/**
 * The thresholds and limits of the instances that a chart has lines for.
 * @type {(host: HostDetail, key: string, instances: Set<unknown>) => import("./chart.js").Limit[]}
 */
function limitsOf(host, key, instances) {
  const factor = MEASURES.find((measure) => measure.key === key)?.factor ?? 1;
  const thresholds = host.thresholds
    .filter((one) => [one.reading, one.output].includes(key))
    .filter((one) => one.instances.some((instance) => instances.has(instance)))
    .map(({ level, value }) => ({ level, name: level, value: value * factor }));
  const watts =
    key === "power_watts" ? [...instances].map((id) => powerLimitOf(host, `${id}`)) : [];
  const powerLimits = [...new Set(watts)].flatMap((value) =>
    typeof value === "number" ? [{ level: "unknown", name: "limit", value }] : [],
  );
  return [...thresholds, ...powerLimits];
}

/**
 * @param {Chart} chart
 * @param {string} key A reading of the cards, or COLLECTOR:OUTPUT.
 * @param {Series} series
 * @param {number} intervalSeconds
 * @param {HostDetail | undefined} host
 * @param {(row: Row) => string} lineOf
 */
function fill(chart, key, { rows, step, range }, intervalSeconds, host, lineOf) {
  const instances = new Set(rows.map((row) => row.uuid ?? row.instance));
  const peak = PEAKS[chart.measure.key];
  const sizes = (host?.gpus ?? [])
    .filter((gpu) => instances.has(gpu.uuid))
    .map((gpu) => (gpu.memory_total_mib ?? 0) / 1024);
  chart.take({
    rows,
    lines: [...new Set(rows.map(lineOf))].sort((a, b) =>
      a.localeCompare(b, "en", { numeric: true }),
    ),
    lineOf,
    range,
    gapSeconds: 2.5 * Math.max(step, intervalSeconds),
    key: peak,
    note: step > 1 ? `${peak ? "highest" : "mean"} of each ${duration(step)}` : "",
    limits: host && limitsOf(host, key, instances),
    top: key === "memory_used_mib" ? Math.max(1, ...sizes) : undefined,
  });
}

/**
 * Each host is read at its own moment, and a line breaks wherever only another has a value.
 * @type {(series: Series, seconds: number) => Series}
 */
function inSlots(series, seconds) {
  if (seconds <= series.step) return series;
  const slot = 1000 * Math.ceil(seconds);
  const rows = series.rows.map((row) => ({
    ...row,
    time: utc(Math.max(series.range[0], Math.floor(Date.parse(String(row.time)) / slot) * slot)),
  }));
  return { ...series, rows };
}

export class Charts {
  /** @param {Record<string, string>} subject @param {number} count Of the measures. */
  constructor(subject, count) {
    this.subject = subject;
    /** @type {Record<string, string> | undefined} All of a job's time, in place of the last hour. */
    this.whole = undefined;
    this.commonIntervalSeconds = 0; // If the charts have several hosts.
    this.charts = MEASURES.slice(0, count).map((measure) => this.makeChart(measure));
    /** @type {Map<string, Chart>} By the outputs that the server keeps beside the samples. */
    this.outputCharts = new Map();
    this.controls = html("div", { class: "row" });
    this.grid = html("div", { class: "charts" }, ...this.charts.map((chart) => chart.element));
    this.element = html("div", { class: "stack" }, this.controls, this.grid);
    this.shown = "";
    this.dueAt = 0;
    this.grid.addEventListener(
      "dblclick",
      () => option("to") && (location.hash = linkWith({ from: "", to: "" })),
    );
  }

  /** @returns {Record<string, string>} */
  range() {
    if (option("to")) return { from: option("from"), to: option("to") };
    return option("from") ? { from: option("from") } : (this.whole ?? { from: "1h" });
  }

  all() {
    return [...this.charts, ...this.outputCharts.values()];
  }

  /** @param {import("./chart.js").Measure} measure @returns {Chart} */
  makeChart(measure) {
    return new Chart(measure, (place) => this.all().forEach((chart) => chart.pointAt(place)));
  }

  /** @param {boolean} hasHistory @param {HostDetail | undefined} host @param {(row: Row) => string} lineOf */
  async show(hasHistory, host, lineOf) {
    if (!hasHistory)
      return update(
        this.controls,
        html("span", { class: "quiet" }, "This server keeps no history, so there are no charts."),
      );
    const wanted = JSON.stringify([
      this.subject,
      this.range(),
      document.documentElement.dataset.theme,
    ]);
    if (wanted === this.shown && Date.now() < this.dueAt) return;
    this.shown = wanted;
    this.dueAt = 0;
    const query = { ...this.subject, ...this.range() };
    try {
      const [samples, readings] = await Promise.all([
        getSeries("history", query),
        getSeries("history", { ...query, output: "all" }),
      ]);
      if (wanted === this.shown && this.element.isConnected)
        this.draw(
          inSlots(samples, this.commonIntervalSeconds),
          inSlots(readings, this.commonIntervalSeconds && SLOW_OUTPUT_SECONDS),
          host,
          lineOf,
        );
    } catch (error) {
      if (!(error instanceof Refusal && error.isOfRequest())) throw error;
      if (wanted !== this.shown) return;
      this.grid.hidden = true;
      this.showControls(html("span", { class: "complaint", role: "alert" }, wordsOf(error)));
    }
  }

  /** @param {HTMLElement} remark */
  showControls(remark) {
    const chosen = option("to") ? "zoomed" : option("from", this.whole ? "" : "1h");
    update(
      this.controls,
      choices("Range", "from", chosen, this.whole ? [["", "All"], ...RANGES] : RANGES, { to: "" }),
      remark,
      !this.grid.hidden && csvButton("history", () => ({ ...this.subject, ...this.range() })),
    );
  }

  /** @param {Series} samples @param {Series} readings @param {HostDetail | undefined} host @param {(row: Row) => string} lineOf */
  draw(samples, readings, host, lineOf) {
    const interval = host?.interval_seconds ?? (this.commonIntervalSeconds || SLOW_OUTPUT_SECONDS);
    this.dueAt = Date.now() + 1000 * Math.min(60, Math.max(samples.step, interval));
    this.grid.hidden = samples.rows.length + readings.rows.length === 0;
    const hint = this.grid.hidden
      ? "The history has no readings for that time."
      : `Times are in ${zone()}. Drag with the mouse to zoom, and double-click to go back.`;
    this.showControls(html("span", { class: "quiet" }, hint));
    for (const row of readings.rows) this.addChartFor(row);
    for (const chart of this.charts)
      fill(chart, chart.measure.key, samples, interval, host, lineOf);
    for (const [output, chart] of this.outputCharts) {
      const own = { ...readings, rows: readings.rows.filter((row) => row.output === output) };
      fill(chart, output, own, Math.max(interval, SLOW_OUTPUT_SECONDS), host, lineOf);
    }
    for (const chart of this.all()) chart.draw();
  }

  /** @param {Row} row */
  addChartFor({ output, label, unit }) {
    if (this.outputCharts.has(String(output))) return;
    const chart = this.makeChart({
      key: "mean",
      title: String(label),
      unit: String(unit ?? ""),
      top: unit === "%" ? 100 : undefined,
    });
    this.outputCharts.set(String(output), chart);
    this.grid.append(chart.element);
  }

  close() {
    for (const chart of this.all()) chart.graph?.destroy();
  }
}
