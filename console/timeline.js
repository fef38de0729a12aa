// Cards by time, with their reservations. A click on an empty place books it.
import { submit } from "./api.js";
import { ask } from "./dialog.js";
import { html, update } from "./dom.js";
import { choices, linkWith, option } from "./place.js";
import { entryOfCard, search } from "./search.js";
import { may, me } from "./session.js";
import { fieldTime, gpuName, shortModel, shortMoment, stateWord, utc, zone } from "./words.js";

/** @typedef {import("./reservations.js").Reservation} Reservation */
/** @typedef {{start: number, length: number}} Window */

const HOUR = 3600000;
const MOST_ROWS = 200;

/** @returns {Window} */
function shownWindow() {
  const hours = [24, 72, 168].find((one) => String(one) === option("hours")) ?? 24;
  const start = Date.parse(option("start")) || new Date().setMinutes(0, 0, 0);
  return { start, length: hours * HOUR };
}

/** @type {(place: DOMStringMap, from: number) => void} */
function book({ host, uuid, words }, from) {
  /** @type {(name: string, time: number) => HTMLInputElement} */
  const timeField = (name, time) =>
    html("input", { name, type: "datetime-local", required: true, value: fieldTime(time) });
  const fields = [
    html("label", {}, `From (${zone()})`, timeField("from", from)),
    html("label", {}, `Until (${zone()})`, timeField("until", from + 2 * HOUR)),
    html("label", {}, "Comment", html("input", { name: "comment", maxlength: 200 })),
    html(
      "label",
      { class: "check" },
      html("input", { name: "shared", type: "checkbox" }),
      "Shared",
    ),
  ];
  ask(`Reserve ${words}`, "Reserve", fields, (typed) =>
    submit("POST", "reservations", {
      host,
      gpus: [uuid],
      ...(Date.parse(typed.from) > Date.now() && { from: utc(typed.from) }),
      until: utc(typed.until),
      comment: typed.comment,
      shared: "shared" in typed,
    }),
  );
}

/** @param {Event} event */
function bookClickedPlace(event) {
  if (!(event instanceof MouseEvent && event.target instanceof HTMLElement) || !may("user")) return;
  const name = event.target.closest("button.name");
  const track = name ? name.nextElementSibling : event.target;
  if (!(track instanceof HTMLElement) || !track.dataset.uuid) return;
  const { start, length } = shownWindow();
  const box = track.getBoundingClientRect();
  const clicked = start + (name ? 0 : (length * (event.clientX - box.left)) / box.width);
  let from = Math.max(Date.now(), new Date(clicked).setMinutes(0, 0, 0));
  for (const slot of track.querySelectorAll("[data-span]")) {
    const [begins, ends] = String(slot.getAttribute("data-span")).split("/").map(Date.parse);
    if (begins <= from && from < ends) from = 60000 * Math.ceil(ends / 60000);
  }
  book(track.dataset, from);
}

/**
 * Those that share a card lie above one another.
 * @type {(reservations: Reservation[], window: Window) => HTMLElement[]}
 */
function slots(reservations, { start, length }) {
  /** @type {(time: string) => number} */
  const percent = (time) => Math.max(0, Math.min(100, (100 * (Date.parse(time) - start)) / length));
  /** @type {string[]} */
  const laneEnds = [];
  const placed = reservations
    .filter((one) => percent(one.until) > percent(one.from))
    .map((one) => {
      const free = laneEnds.findIndex((end) => end <= one.from);
      const lane = free < 0 ? laneEnds.length : free;
      laneEnds[lane] = one.until;
      return { one, lane };
    });
  return placed.map(({ one, lane }) => {
    const height = one.shared ? 100 / laneEnds.length : 100;
    const times = `${shortMoment(one.from)} to ${shortMoment(one.until)}`;
    return html(
      "span",
      {
        class: `slot ${one.problem ? "warning" : "reserved"} ${one.user === me.name ? "mine" : ""}`,
        style: `left: ${percent(one.from)}%; right: ${100 - percent(one.until)}%; top: ${lane * height}%; height: ${height}%; line-height: ${0.24 * height}px`,
        "data-span": !one.shared && `${one.from}/${one.until}`,
        title: [one.user, times, one.comment, one.problem].filter(Boolean).join(", "),
      },
      one.user,
    );
  });
}

/** @type {(window: Window) => HTMLElement} */
function controlsFor({ start, length }) {
  /** @type {(words: string, time: number | undefined) => HTMLElement} */
  const step = (words, time) =>
    html("a", { href: linkWith({ start: time ? utc(time) : "" }) }, words);
  return html(
    "div",
    { class: "row" },
    html("h2", {}, "Timeline"),
    choices("Length", "hours", String(length / HOUR), [
      ["24", "24 h"],
      ["72", "3 d"],
      ["168", "7 d"],
    ]),
    html(
      "span",
      { class: "choices" },
      start > Date.now() && step("Earlier", start - length),
      step("Now", undefined),
      step("Later", start + length),
    ),
    may("user") && html("span", { class: "quiet" }, "Click a card or an empty place to book it."),
  );
}

/** @returns {{element: HTMLElement, show: (hosts: import("./api.js").Host[], all: Reservation[]) => void}} */
export function timeline() {
  const element = html("section", { class: "card", click: bookClickedPlace });

  /** @param {import("./api.js").Host[]} hosts @param {Reservation[]} all */
  function show(hosts, all) {
    const window = shownWindow();
    /** @type {Map<string, Reservation[]>} */
    const byCard = new Map();
    for (const one of all) {
      for (const { uuid } of one.gpus) byCard.set(uuid, [...(byCard.get(uuid) ?? []), one]);
    }
    const places = hosts
      .flatMap((home) =>
        home.gpus.map((gpu) => ({ home, host: home.host, gpu, own: byCard.get(gpu.uuid) ?? [] })),
      )
      .filter(({ gpu }) => gpu.why !== "partitioned");
    const cards = search(places, ({ home, gpu, own }) => {
      const entry = entryOfCard(home, gpu);
      return { ...entry, starts: [...entry.starts, ...own.map((one) => one.user)] };
    });
    const past = Math.min(
      100,
      Math.round((1000 * (Date.now() - window.start)) / window.length) / 10,
    );
    const rows = cards.slice(0, MOST_ROWS).flatMap(({ host, gpu, own }) => [
      html(
        may("user") ? "button" : "span",
        { class: `name ${gpu.state}`, title: `${shortModel(gpu.model)}, ${stateWord(gpu)}` },
        `${host} ${gpuName(gpu)} `,
        html("b", {}, stateWord(gpu)),
        html("span", { class: "quiet" }, ` ${shortModel(gpu.model)}`),
      ),
      html(
        "div",
        {
          class: `track ${gpu.state}`,
          "data-host": host,
          "data-uuid": gpu.uuid,
          "data-words": `${gpuName(gpu)} on ${host}`,
        },
        ...slots(own, window),
        past > 0 && html("i", { class: "past", style: `width: ${past}%` }),
      ),
    ]);
    const marks = [0, 1, 2, 3].map((n) =>
      html("span", {}, shortMoment(window.start + (n * window.length) / 4)),
    );
    update(
      element,
      controlsFor(window),
      html(
        "div",
        { class: `timeline ${may("user") ? "can-book" : ""}` },
        html("span"),
        html("div", { class: "scale" }, ...marks),
        ...rows,
      ),
      cards.length === 0 && html("p", { class: "quiet" }, "No card matches."),
      cards.length > MOST_ROWS &&
        html(
          "p",
          { class: "quiet" },
          `And ${cards.length - MOST_ROWS} more cards: search for them.`,
        ),
    );
  }

  return { element, show };
}
