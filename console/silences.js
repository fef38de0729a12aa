// Silences: making, extending and ending them.
import { Refusal, submit } from "./api.js";
import { ask, showFailure } from "./dialog.js";
import { html, optionsOf, table } from "./dom.js";
import { may } from "./session.js";
import { moment, utc, withShortUuids } from "./words.js";

/** @typedef {{id: string, host: string, watch: string, instance: string, until: string, comment: string}} Silence */

/** @type {[string, string][]} In seconds. */
const UNITS = [
  ["60", "minutes"],
  ["3600", "hours"],
  ["86400", "days"],
];

/** @type {(label: string) => HTMLElement} */
const lengthField = (label) =>
  html(
    "label",
    {},
    label,
    html(
      "span",
      { class: "length" },
      html("input", {
        name: "length",
        type: "number",
        value: 2,
        min: 0.1,
        max: 9999,
        step: "any",
        required: true,
      }),
      html("select", { name: "unit", "aria-label": "Unit" }, ...optionsOf(UNITS, "3600")),
    ),
  );

/** @type {(fields: Record<string, string>) => number} */
const secondsIn = ({ length, unit }) => Math.ceil(Number(length) * Number(unit));

/** @type {(what: HTMLElement, scopeOf: (fields: Record<string, string>) => object, isTyped?: boolean) => void} */
const askForSilence = (what, scopeOf, isTyped = false) =>
  ask(
    "Silence",
    "Silence",
    [
      html("p", { class: "quiet" }, "Receivers are told of no such alert until the silence ends."),
      what,
      lengthField("For"),
      html("label", {}, "Comment", html("input", { name: "comment", maxlength: 200 })),
    ],
    (fields) =>
      submit(
        "POST",
        "silences",
        { ...scopeOf(fields), duration: `${secondsIn(fields)}s`, comment: fields.comment },
        { strict: String(isTyped) },
      ),
  );

/** @param {import("./api.js").Alert} alert */
export function silenceAlert({ host, watch, instance }) {
  const scopes = optionsOf([
    ["alert", `This ${watch} alert`],
    ["host", `All of ${host}`],
  ]);
  askForSilence(
    html("label", {}, "What", html("select", { name: "scope" }, ...scopes)),
    (fields) => (fields.scope === "alert" ? { host, watch, instance } : { host }),
  );
}

/** @type {(words: string, host: string) => HTMLElement | false} */
export function silenceHostButton(words, host) {
  const click = () => {
    const field = html("input", { name: "host", value: host, required: true });
    askForSilence(
      html("label", {}, "Hosts, such as gpu07, gpu[01-08] or gpu*", field),
      (fields) => ({ host: fields.host.trim() }),
      true,
    );
  };
  return may("admin") && html("button", { click }, words);
}

/**
 * A silence that is already gone needs no ending.
 * @param {string} id
 */
const end = (id) =>
  submit("DELETE", `silences/${id}`).catch((error) => {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
  });

/**
 * The longer silence is made before the old one ends, so that no alert gets out between them.
 * @param {Silence} silence
 */
function extend({ id, host, watch, instance, until, comment }) {
  let isMade = false;
  const note = html("p", { class: "quiet" }, `It now ends at ${moment(until)}.`);
  ask("Extend the silence", "Extend", [note, lengthField("By")], async (fields) => {
    const later = utc(Date.parse(until) + 1000 * secondsIn(fields));
    const given = Object.entries({ host, watch, instance, comment }).filter(([, text]) => text);
    if (!isMade) await submit("POST", "silences", { ...Object.fromEntries(given), until: later });
    isMade = true;
    await end(id);
  });
}

/** @type {(silence: Silence) => HTMLElement} */
function buttonsFor(silence) {
  /** @type {(verb: string, click: () => void) => HTMLElement} */
  const button = (verb, click) =>
    html("button", { "aria-label": `${verb} the silence ${silence.id}`, click }, verb);
  return html(
    "span",
    { class: "row buttons" },
    button("Extend", () => extend(silence)),
    button("End", () => void end(silence.id).catch(showFailure)),
  );
}

/** @type {(silences: Silence[], whenEmpty: string) => HTMLElement} */
export const silenceTable = (silences, whenEmpty) =>
  table(
    [
      ["Host", (one) => one.host || "any"],
      ["Watch", (one) => one.watch || "any"],
      ["Instance", (one) => withShortUuids(one.instance || "any")],
      ["Until", (one) => moment(one.until)],
      ["Comment", (one) => one.comment, "prose"],
      ["", (one) => may("admin") && buttonsFor(one)],
    ],
    silences,
    whenEmpty,
  );
