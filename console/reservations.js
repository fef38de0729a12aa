// Getting GPUs: the request, one's own reservations with the line to run, and everyone's.
import { Refusal, get, submit, wordsOf } from "./api.js";
import { copyable } from "./copy.js";
import { ask } from "./dialog.js";
import { card, html, optionsOf, table, update } from "./dom.js";
import { hostLink } from "./place.js";
import { search } from "./search.js";
import { may, me, signIn } from "./session.js";
import { timeline } from "./timeline.js";
import { shortModel, shortMoment, utc, zone } from "./words.js";

/**
 * One that waits has no cards, and so no host and no times.
 * @typedef {{id: string, user: string, state: string, count: number, shared: boolean, model?: string,
 *   gpus: {uuid: string, model: string, index?: number, selected_as?: string}[], host: string, ssh: string, selector: string,
 *   from: string, until: string, comment?: string, problem?: string, intruders?: string[],
 *   unused?: boolean, position?: number, waiting_for?: string}} Reservation
 */

const MOST_SHOWN = 200;
/** @type {[string, string][]} */
const DURATIONS = [
  ["30m", "30 minutes"],
  ["1h", "1 hour"],
  ["2h", "2 hours"],
  ["4h", "4 hours"],
  ["8h", "8 hours"],
  ["1d", "1 day"],
  ["3d", "3 days"],
  ["7d", "1 week"],
];

/** @type {(word: string) => string} */
const shellWord = (word) =>
  /^[\w.@:,=/-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;

/** @type {(one: Reservation) => string} */
function lineOf({ ssh, selector, gpus }) {
  const variable = `${selector}=${gpus.map((gpu) => gpu.selected_as ?? gpu.uuid).join(",")}`;
  return `ssh -t ${shellWord(ssh)} env ${shellWord(variable)} bash -l`;
}

/** @type {(one: Reservation) => string} */
function cardsOf({ gpus, count, model, shared }) {
  const models = [...new Set(gpus.map((gpu) => shortModel(gpu.model)))].join(" or ");
  return `${count} × ${models || model || "any GPU"}${shared ? ", shared" : ""}`;
}

/** @type {(one: Reservation) => string} */
const timesOf = ({ state, position, from, until }) =>
  state === "waiting"
    ? `number ${position} in the queue`
    : `${state === "booked" ? `from ${shortMoment(from)} ` : ""}until ${shortMoment(until)}`;

/** @type {(one: Reservation) => string} */
const remarksOn = ({ problem, intruders, unused, waiting_for }) =>
  [
    problem,
    intruders && `On its cards: ${intruders.join(", ")}`,
    unused && "It is unused",
    waiting_for,
  ]
    .filter(Boolean)
    .join(". ");

/** @type {(one: Reservation) => HTMLElement} */
function buttonsFor({ id, user, state }) {
  const extend = () => {
    const lengths = html("select", { name: "duration" }, ...optionsOf(DURATIONS, "1h"));
    ask("Extend", "Extend", [html("label", {}, "By", lengths)], ({ duration }) =>
      submit("POST", `reservations/${id}/extend`, { duration }),
    );
  };
  const drop = () => {
    const question = html("p", {}, `End the reservation of ${user}? No process is ended.`);
    ask("Drop", "Drop", [question], () => submit("DELETE", `reservations/${id}`));
  };
  /** @type {(verb: string, click: () => void) => HTMLElement} */
  const button = (verb, click) => html("button", { "aria-label": `${verb} ${id}`, click }, verb);
  return html(
    "span",
    { class: "row push" },
    state !== "waiting" && button("Extend", extend),
    button("Drop", drop),
  );
}

/** @type {(one: Reservation) => HTMLElement} */
const ownCard = (one) =>
  html(
    "article",
    { class: `card alert ${one.problem ? "warning" : one.state}` },
    html(
      "div",
      { class: "row" },
      html("b", {}, cardsOf(one)),
      one.host && html("a", { class: "link", href: hostLink(one.host) }, one.host),
      html("span", { class: "quiet" }, timesOf(one)),
      may("user") && buttonsFor(one),
    ),
    remarksOn(one) && html("p", {}, remarksOn(one)),
    one.host && copyable(`the line of ${one.id}`, lineOf(one)),
  );

/** @type {(reservations: Reservation[]) => HTMLElement} */
const othersTable = (reservations) =>
  table(
    [
      ["User", (one) => one.user],
      ["GPUs", cardsOf],
      ["Host", (one) => one.host && html("a", { href: hostLink(one.host) }, one.host)],
      ["When", timesOf],
      ["Remarks", (one) => [one.comment, remarksOn(one)].filter(Boolean).join(". "), "prose"],
      ["", (one) => may("admin") && buttonsFor(one)],
    ],
    reservations.slice(0, MOST_SHOWN),
    "There are none.",
  );

/** @type {(hosts: import("./api.js").Host[]) => [string, string][]} */
function modelsIn(hosts) {
  /** @type {Map<string, number>} */
  const free = new Map();
  for (const { model, state } of hosts.flatMap((host) => host.gpus)) {
    if (model) free.set(model, (free.get(model) ?? 0) + Number(state === "free"));
  }
  return [...free].sort().map(([model, count]) => [model, `${shortModel(model)} (${count} free)`]);
}

/** @returns {{element: HTMLElement, show: (hosts: import("./api.js").Host[]) => void}} */
function wishForm() {
  const count = html("select", { name: "count" });
  const models = html("select", { name: "model" });
  const send = html("button", { class: "primary" }, "Reserve");
  const refusal = html("p", { class: "row refusal", role: "alert" });

  /** @param {Record<string, unknown>} wish */
  async function reserve(wish) {
    refusal.replaceChildren();
    send.disabled = true;
    try {
      await submit("POST", "reservations", wish);
    } catch (error) {
      /** @type {(words: string, more: object) => HTMLElement} */
      const way = (words, more) =>
        html("button", { click: () => void reserve({ ...wish, ...more }) }, words);
      const { earliest, can_wait } = (error instanceof Refusal ? error : new Refusal("", 0)).ways;
      update(
        refusal,
        html("span", { class: "complaint" }, wordsOf(error)),
        earliest && way("Book it then", { from: earliest }),
        can_wait && way("Join the queue", { wait: true }),
      );
    }
    send.disabled = false;
  }

  const form = html(
    "form",
    { class: "wish" },
    html("label", {}, "GPUs", count),
    html("label", {}, "Model", models),
    html(
      "label",
      {},
      "GiB at least",
      html("input", { name: "memory", type: "number", min: 1, max: 999 }),
    ),
    html("label", {}, "For", html("select", { name: "duration" }, ...optionsOf(DURATIONS, "2h"))),
    html(
      "label",
      {},
      `From (${zone()}; empty for now)`,
      html("input", { name: "from", type: "datetime-local" }),
    ),
    html(
      "label",
      { class: "check" },
      html("input", { name: "shared", type: "checkbox" }),
      "Shared",
    ),
    send,
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { from, shared, memory, ...rest } = Object.fromEntries(new FormData(form));
    void reserve({
      ...rest,
      shared: Boolean(shared),
      ...(memory && { min_memory: `${memory}G` }),
      ...(from && { from: utc(String(from)) }),
    });
  });

  /** @type {(select: HTMLSelectElement, options: [string, string][]) => void} */
  function offer(select, options) {
    const chosen = select.value;
    update(select, ...optionsOf(options));
    if (options.some(([value]) => value === chosen)) select.value = chosen;
  }

  /** @param {import("./api.js").Host[]} hosts */
  function show(hosts) {
    const length = hosts.reduce((most, host) => Math.max(most, host.gpus.length), 1);
    offer(
      count,
      Array.from({ length }, (_, n) => [String(n + 1), `${n + 1} ×`]),
    );
    offer(models, [["", "Any"], ...modelsIn(hosts)]);
  }

  return { element: card("Get GPUs", form, refusal), show };
}

/** @returns {import("./place.js").Page} */
export function reservationsPage() {
  const wish = wishForm();
  const invitation = html(
    "p",
    { class: "card row", hidden: true },
    "To reserve GPUs, you need a token of your own.",
    html("button", { class: "primary", click: signIn }, "Sign in"),
  );
  const own = html("div", { class: "stack" });
  const cards = timeline();
  const others = html("div", { class: "stack" });
  wish.element.hidden = true;

  /** @param {import("./place.js").Live} live */
  async function show({ fleet }) {
    wish.element.hidden = !may("user");
    invitation.hidden = may("user");
    wish.show(fleet.hosts);
    /** @type {Reservation[]} */
    const all = await get("reservations");
    const name = me.name ?? (may("admin") ? "admin" : "");
    const mine = all.filter((one) => one.user === name).slice(0, MOST_SHOWN);
    update(
      own,
      mine.length > 0 && html("h2", {}, "My reservations"),
      mine.length > 0 && html("div", { class: "alerts" }, ...mine.map(ownCard)),
    );
    cards.show(fleet.hosts, all);
    const found = search(all, (one) => ({
      parts: [one.host, one.model, ...one.gpus.map((gpu) => gpu.model)],
      starts: [one.user, one.state],
      ids: [one.id, ...one.gpus.map((gpu) => gpu.uuid)],
    })).filter((one) => one.user !== name);
    update(
      others,
      card(
        name ? "Other people's reservations" : "Reservations",
        othersTable(found),
        found.length > MOST_SHOWN &&
          html("p", { class: "quiet" }, `And ${found.length - MOST_SHOWN} more: search for them.`),
      ),
    );
  }

  return {
    title: "Reserve",
    element: [invitation, wish.element, own, cards.element, others],
    show,
  };
}
