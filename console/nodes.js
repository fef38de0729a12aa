// Which hosts are out of service, why, and what they wait for.
import { get, submit } from "./api.js";
import { ask, change } from "./dialog.js";
import { card, html, table, update } from "./dom.js";
import { hostLink } from "./place.js";
import { search } from "./search.js";
import { may } from "./session.js";
import { age, duration, moment, withShortUuids } from "./words.js";

/**
 * @typedef {{time: string, name: string, by: string, why: string}} Step
 * @typedef {{name: string, outcome: string, message: string}} Test
 * @typedef {{host: string, state: string, since: string, by: string, reason: string,
 *   waiting_for?: string, steps: Step[], last_test?: {tests: Test[]}}} ClusterNode
 * @typedef {{configured: boolean, kind: string, act: boolean, problem?: string,
 *   breaker: {tripped: boolean, limit: number, window_seconds: number}}} Scheduler
 */

const MOST_SHOWN = 100;
/** @type {Record<string, string>} */
const COLOURS = {
  "needs-repair": "critical",
  fail: "critical",
  quarantined: "warning",
  testing: "warning",
  error: "warning",
  "in-service": "resolved",
  pass: "resolved",
};

/** @type {(word: string) => HTMLElement} */
const tag = (word) => html("span", { class: `tag ${COLOURS[word] ?? ""}` }, word);

/** @type {(text: string) => HTMLElement} */
const hint = (text) => html("p", { class: "card quiet" }, text);

function quarantine() {
  const parts = [
    html("p", { class: "quiet" }, "They stay out until you retest or release them."),
    html("label", {}, "Hosts", html("input", { name: "hosts", required: true })),
    html("label", {}, "Reason", html("input", { name: "reason", required: true, maxlength: 200 })),
  ];
  ask("Quarantine", "Quarantine", parts, ({ hosts, reason }) =>
    submit("POST", "nodes", { action: "quarantine", hosts: [hosts], reason }),
  );
}

/** @type {(verb: string, node: ClusterNode, question: string) => HTMLElement} */
function orderButton(verb, { host }, question) {
  const order = () =>
    ask(verb, verb, [html("p", {}, question)], () =>
      submit("POST", "nodes", { action: verb.toLowerCase(), hosts: [host] }),
    );
  return html("button", { "aria-label": `${verb} ${host}`, click: order }, verb);
}

/** @type {(node: ClusterNode, acts: boolean) => HTMLElement} */
function nodeCard(node, acts) {
  const head = html(
    "div",
    { class: "row" },
    tag(node.state),
    html("a", { class: "link", href: hostLink(node.host) }, html("b", {}, node.host)),
    html("span", { class: "quiet", title: moment(node.since) }, `for ${age(node.since)}`),
    html(
      "span",
      { class: "row push" },
      may("admin") &&
        acts &&
        node.state !== "testing" &&
        orderButton("Retest", node, `Load the cards of ${node.host} once it is idle and well?`),
      may("admin") &&
        node.state !== "in-service" &&
        orderButton("Release", node, `Put ${node.host} back in service without a test?`),
    ),
  );
  const unpassed = node.last_test?.tests.filter((test) => ["fail", "error"].includes(test.outcome));
  return html(
    "article",
    { class: `card alert ${COLOURS[node.state] ?? ""}` },
    head,
    node.state !== "in-service" && html("p", {}, withShortUuids(node.reason)),
    node.waiting_for && html("p", {}, html("b", {}, "It waits for "), node.waiting_for),
    ...(unpassed ?? []).map((test) =>
      html("p", {}, tag(test.outcome), ` ${test.name}: ${withShortUuids(test.message)}`),
    ),
  );
}

/** @type {(nodes: ClusterNode[]) => HTMLElement} */
function stepTable(nodes) {
  const steps = nodes.flatMap(({ host, steps }) => steps.map((step) => ({ host, ...step })));
  steps.reverse().sort((a, b) => b.time.localeCompare(a.time));
  return table(
    [
      ["Time", (step) => moment(step.time)],
      ["Host", (step) => html("a", { href: hostLink(step.host) }, step.host)],
      ["Step", (step) => step.name],
      ["By", (step) => step.by],
      ["Why", (step) => withShortUuids(step.why), "prose"],
    ],
    steps.slice(0, 50),
    "No node has been taken out or tested.",
  );
}

/** @type {(scheduler: Scheduler, inService: number, hosts: number) => HTMLElement} */
function schedulerCard({ kind, act, problem, breaker }, inService, hosts) {
  const most = `${breaker.limit} hosts in ${duration(breaker.window_seconds)}`;
  const reset = () => void change("POST", "scheduler/reset-breaker", {});
  return card(
    `${inService} of ${hosts} in service`,
    html(
      "p",
      { class: "quiet" },
      `Scheduler: ${kind}. `,
      act
        ? `The breaker allows ${most}.`
        : "scheduler:act is off, so nothing is drained or tested.",
    ),
    problem && html("p", {}, tag("error"), ` ${problem}`),
    breaker.tripped &&
      html(
        "p",
        { class: "row" },
        html("b", {}, `The breaker has tripped at ${most}. Sick hosts stay in service.`),
        may("admin") && html("button", { click: reset }, "Reset the breaker"),
      ),
  );
}

/** @returns {import("./place.js").Page} */
export function nodesPage() {
  const tools = html("span", { class: "push" });
  const body = html("div", { class: "stack" });

  /** @param {import("./place.js").Live} live */
  async function show({ fleet }) {
    /** @type {[Scheduler, ClusterNode[]]} */
    const [scheduler, eventful] = await Promise.all([
      get("scheduler"),
      get("nodes", { only: "eventful" }),
    ]);
    update(
      tools,
      scheduler.configured &&
        may("admin") &&
        html("button", { click: quarantine }, "Quarantine hosts"),
    );
    if (!scheduler.configured)
      return update(body, hint("Add a [scheduler] to the configuration to take sick hosts out."));
    const found = search(eventful, (node) => ({
      parts: [node.host],
      starts: [node.state],
      texts: [node.reason],
    }));
    const shown = found.filter((node) => node.state !== "in-service" || node.waiting_for);
    const out = eventful.filter((node) => node.state !== "in-service").length;
    update(
      body,
      schedulerCard(scheduler, fleet.hosts.length - out, fleet.hosts.length),
      html(
        "div",
        { class: "alerts" },
        ...shown.slice(0, MOST_SHOWN).map((node) => nodeCard(node, scheduler.act)),
      ),
      shown.length > MOST_SHOWN && hint(`And ${shown.length - MOST_SHOWN} more: search for them.`),
      card("The last steps", stepTable(found)),
    );
  }

  const head = html("div", { class: "row" }, html("h1", {}, "Nodes"), tools);
  return { title: "Nodes", element: [head, body], show };
}
