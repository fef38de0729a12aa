// One chart: its lines, thresholds, cursor and readout.
import { html, update } from "./dom.js";
import { linkWith } from "./place.js";
import { amount, moment, utc } from "./words.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {(Date | number | null)[]} Point A time, and a value for each line. */
/**
 * @typedef {object} Measure
 * @property {string} key The field of a row that has its value.
 * @property {string} title
 * @property {string} [unit]
 * @property {number} [factor]
 * @property {number} [digits] In the readout.
 * @property {number} [top] The axis begins at 0, and reaches at least this far.
 * @property {string[]} [colours] Names of CSS variables.
 */
/** @typedef {{level: string, name: string, value: number}} Limit */
/**
 * @typedef {object} Drawing
 * @property {Row[]} rows
 * @property {string[]} lines
 * @property {(row: Row) => string} lineOf
 * @property {number[]} range The times that were asked for, whether or not they have data.
 * @property {number} gapSeconds Samples that are further apart are not joined.
 * @property {string} [key] In place of the measure's.
 * @property {string} [note]
 * @property {Limit[]} [limits]
 * @property {number} [top] In place of the measure's.
 */

// Its own legend needs inline styles, which the page forbids.
Dygraph.PLUGINS.splice(Dygraph.PLUGINS.indexOf(Dygraph.Plugins.Legend), 1);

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
// Only a drag of the mouse zooms. dygraphs would take a swipe for panning, and stop the scrolling.
const INTERACTION = {
  /** @type {(event: MouseEvent, ...rest: unknown[]) => unknown} */
  mousedown: (event, ...rest) =>
    event.altKey || event.shiftKey || Dygraph.defaultInteractionModel.mousedown(event, ...rest),
  willDestroyContextMyself: true,
};

/** @type {(value: number) => string} */
const axisLabel = (value) =>
  value.toLocaleString("en", {
    maximumSignificantDigits: 4,
    notation: Math.abs(value) < 10000 ? "standard" : "compact",
  });

/**
 * A time in which nobody looked is a gap in the line.
 * @type {(drawing: Drawing, measure: Measure) => Point[]}
 */
function pointsOf({ rows, lines, lineOf, gapSeconds, key }, measure) {
  /** @type {Map<number, (number | null)[]>} */
  const byTime = new Map();
  for (const row of rows) {
    const value = row[key ?? measure.key];
    if (typeof value !== "number") continue;
    const time = Date.parse(String(row.time));
    const values = byTime.get(time) ?? lines.map(() => null);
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

/**
 * Room for every value and limit, and never so little that noise looks like a change.
 * @type {(points: Point[], limits: Limit[], top: number | undefined) => number[]}
 */
function valueRange(points, limits, top) {
  const values = [...points.flatMap((point) => point.slice(1)), ...limits.map((one) => one.value)]
    .concat(top === undefined ? [] : [0, top])
    .filter((value) => value !== null)
    .map(Number);
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const margin = Math.max(high - low, Math.abs(high) / 2) / 14 || 1;
  return [low < 0 ? low - margin : Math.max(0, low - margin), high + margin];
}

export class Chart {
  /**
   * @param {Measure} measure
   * @param {(place: number | undefined) => void} [onPoint] For charts that share one cursor.
   */
  constructor(measure, onPoint = (place) => this.pointAt(place)) {
    this.measure = measure;
    const title = [measure.title, measure.unit].filter(Boolean).join(", ");
    this.plot = html("div", { class: "plot", role: "img", "aria-label": `Chart of ${title}` });
    this.limits = html("div");
    this.cursor = html("i", { class: "cursor", hidden: true });
    this.note = html("span", { class: "quiet" });
    this.readout = html("div", { class: "readout row" });
    const frame = html("div", { class: "frame" }, this.plot, this.limits, this.cursor);
    frame.addEventListener("mousemove", (event) => onPoint(this.placeOf(event)));
    frame.addEventListener("mouseleave", () => onPoint(undefined));
    this.element = html(
      "section",
      { class: "card chart", hidden: true },
      html("div", { class: "row" }, html("h2", {}, title), this.note),
      frame,
      this.readout,
    );
    /** @type {Dygraph | undefined} */
    this.graph = undefined;
    /** @type {Drawing | undefined} */
    this.drawing = undefined;
    /** @type {Point[]} */
    this.points = [];
    /** @type {string[]} */
    this.colours = [];
    /** @type {number | undefined} Of the cursor, from 0 at the left edge to 1 at the right. */
    this.place = undefined;
  }

  /**
   * Apart from draw(), since all charts must have their places before any measures its width.
   * @param {Drawing} drawing
   */
  take(drawing) {
    this.drawing = drawing;
    this.points = pointsOf(drawing, this.measure);
    this.element.hidden = this.points.length === 0;
  }

  draw() {
    const { drawing, points, measure } = this;
    if (!drawing || points.length === 0) return;
    const style = getComputedStyle(this.element);
    const line = style.getPropertyValue("--line");
    this.colours = measure.colours?.map((name) => style.getPropertyValue(name).trim()) ?? COLOURS;
    const options = {
      file: points,
      // dygraphs writes its labels as markup, so it gets no name that a host has chosen.
      labels: ["time", ...drawing.lines.map((_, n) => String(n))],
      colors: this.colours,
      strokeWidth: 1.5,
      drawPoints: points.length < 30,
      pointSize: 2,
      highlightCircleSize: 0,
      dateWindow: drawing.range,
      valueRange: valueRange(points, drawing.limits ?? [], drawing.top ?? measure.top),
      gridLineColor: line,
      axisLineColor: line,
      gridLineWidth: 1,
      axes: {
        x: { drawGrid: false, pixelsPerLabel: 58 },
        y: { axisLabelWidth: 38, axisLabelFormatter: axisLabel },
      },
      interactionModel: INTERACTION,
      drawCallback: (/** @type {Dygraph} */ graph) => this.drawOverlays(graph),
      zoomCallback: (/** @type {number} */ from, /** @type {number} */ to) => {
        if (to - from < drawing.range[1] - drawing.range[0])
          location.hash = linkWith({ from: utc(from), to: utc(to + 1000) });
        else this.draw(); // Undoes a drag up or down.
      },
    };
    update(this.note, drawing.note);
    if (this.graph) this.graph.updateOptions(options);
    else new Dygraph(this.plot, points, options);
  }

  /** @param {Dygraph} graph */
  drawOverlays(graph) {
    this.graph = graph;
    const { x, w } = graph.getArea();
    const lines = (this.drawing?.limits ?? []).map(({ level, name, value }) =>
      html(
        "div",
        {
          class: `limit ${level}`,
          style: `left: ${x}px; width: ${w}px; top: ${graph.toDomYCoord(value)}px`,
        },
        html("span", {}, `${name} ${this.wordsFor(value)}`),
      ),
    );
    update(this.limits, ...lines);
    this.pointAt(this.place);
  }

  /** @param {unknown} value */
  wordsFor(value) {
    const { unit, digits } = this.measure;
    const isSmall = typeof value === "number" && Math.abs(value) < 10 && value % 1 !== 0;
    return amount(value, unit ? ` ${unit}` : "", digits ?? (isSmall ? 1 : 0));
  }

  /** @param {MouseEvent} event */
  placeOf(event) {
    const area = this.graph?.getArea();
    if (!area) return undefined;
    const place = (event.clientX - this.plot.getBoundingClientRect().left - area.x) / area.w;
    return Math.max(0, Math.min(1, place));
  }

  /**
   * Without a place, the readout has the last values.
   * @param {number | undefined} place
   */
  pointAt(place) {
    this.place = place;
    const { graph, drawing, points } = this;
    if (!graph || !drawing || points.length === 0) return;
    const { x, w, h } = graph.getArea();
    this.cursor.hidden = place === undefined;
    this.cursor.style.cssText = `left: ${x + w * (place ?? 0)}px; height: ${h}px`;

    const [from, to] = drawing.range;
    const time = from + (to - from) * (place ?? 1);
    /** @type {(point: Point) => number} */
    const distance = (point) => Math.abs(Number(point[0]) - time);
    const nearest = points
      .filter((point) => point.slice(1).some((value) => value !== null))
      .reduce((a, b) => (distance(a) <= distance(b) ? a : b));
    // A pointer cannot hit less than a few pixels.
    const isNear = distance(nearest) <= Math.max(1000 * drawing.gapSeconds, (3 * (to - from)) / w);
    if (!isNear && place !== undefined) return update(this.readout, `${moment(time)}: no data`);
    const values = drawing.lines.map((line, n) =>
      html(
        "span",
        {},
        html("i", {
          class: "swatch",
          style: `background: ${this.colours[n % this.colours.length]}`,
        }),
        `${line} `,
        html("b", {}, this.wordsFor(nearest[n + 1])),
      ),
    );
    const when = moment(Number(nearest[0]));
    update(this.readout, html("span", {}, isNear ? when : `No data since ${when}`), ...values);
  }
}
