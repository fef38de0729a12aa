// The frame: which page is shown, and keeping it live.
import { alertsPage } from "./alerts.js";
import { Refusal, get, getFleet, wordsOf } from "./api.js";
import { fleetPage } from "./fleet.js";
import { gpuPage } from "./gpu.js";
import { hostPage } from "./host.js";
import { jobPage } from "./job.js";
import { nodesPage } from "./nodes.js";
import { isWall, linkWith, option, place } from "./place.js";
import { reservationsPage } from "./reservations.js";
import { enterPlace, restoreScroll } from "./scroll.js";
import { identityWords, may, refreshMe, showAccount, signIn } from "./session.js";
import { usagePage } from "./usage.js";
import { duration } from "./words.js";

const POLL_MILLISECONDS = 2000;
const STALE_MILLISECONDS = 15000;

/** @type {Map<string, (name: string) => import("./place.js").Page>} */
const pages = new Map([
  ["fleet", fleetPage],
  ["reservations", reservationsPage],
  ["alerts", alertsPage],
  ["nodes", nodesPage],
  ["usage", usagePage],
  ["host", hostPage],
  ["gpu", gpuPage],
  ["job", jobPage],
]);

/** @type {(id: string) => HTMLElement} */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (part("search"));

/** @type {import("./place.js").Live | undefined} */
let live;
/** @type {import("./place.js").Page | undefined} */
let page;
let pageKey = "";
let heardAt = Date.now();
let serverFailure = "";
let pageFailure = "";
let isPageOld = false; // It could not be brought up to date, although its address is right.
let showings = 0;
let isShowing = false; // The page is waiting for answers of its own.
let isLocked = false; // Reading needs a token, and there is none.

function showFreshness() {
  const silence = Date.now() - heardAt;
  const isStale = serverFailure !== "" || silence > STALE_MILLISECONDS;
  document.body.classList.toggle("is-stale", isStale || isPageOld);
  part("live").textContent = isStale ? "Stale" : live ? "Live" : "Connecting";
  part("live").hidden = isLocked;
  const old = live ? ` What is shown is ${duration(silence / 1000)} old.` : "";
  const words = isStale
    ? (serverFailure || "The server does not answer.") + old
    : pageFailure || live?.fleet.problems.join(" ");
  part("banner").textContent = words ?? "";
  part("banner").hidden = !words;
}

/** @param {import("./api.js").Alert[]} alerts */
function showBadge(alerts) {
  const headlines = alerts.filter((alert) => !alert.folded);
  const badge = part("alert-count");
  badge.hidden = headlines.length === 0;
  badge.textContent = String(headlines.length);
  badge.className = `badge ${headlines[0]?.level ?? ""}`;
}

async function showPage() {
  if (!live) return;
  isShowing = true;
  const showing = ++showings;
  let failure;
  try {
    await page?.show(live);
  } catch (error) {
    failure = error;
  }
  // A later showing, perhaps of another page, has the say.
  if (showing !== showings) return;
  isShowing = false;
  pageFailure = failure ? wordsOf(failure) : "";
  isPageOld = pageFailure !== "" && !(failure instanceof Refusal && failure.isOfRequest());
  showFreshness();
  restoreScroll();
}

function navigate() {
  const { page: kind, name } = place();
  if (search.value !== option("q")) search.value = option("q");
  enterPlace(pageKey !== `${kind}/${name}`);
  document.body.classList.toggle("wall", isWall());
  part("leave-wall").setAttribute("href", linkWith({ wall: "" }));
  if (pageKey !== `${kind}/${name}`) {
    const isFirst = pageKey === "";
    pageKey = `${kind}/${name}`;
    page?.close?.();
    page = (pages.get(kind) ?? fleetPage)(name);
    part("page").replaceChildren(...page.element);
    document.title = `${page.title} · gpusonde`;
    for (const link of document.querySelectorAll("nav a")) {
      link.getAttribute("data-page") === kind
        ? link.setAttribute("aria-current", "page")
        : link.removeAttribute("aria-current");
    }
    if (!isFirst && document.activeElement !== search) part("page").focus({ preventScroll: true });
  }
  void showPage();
}

function showIdentity() {
  part("account").textContent = identityWords();
  const wasLocked = isLocked;
  isLocked = !may("reader");
  part("locked").hidden = !isLocked;
  part("page").hidden = isLocked;
  if (!isLocked) return;
  live = undefined;
  part("alert-count").hidden = true;
  if (!wasLocked) signIn();
}

async function refresh() {
  try {
    await refreshMe();
    showIdentity();
    if (!isLocked) {
      const [fleet, alerts] = await Promise.all([getFleet(live?.fleet), get("alerts")]);
      live = { fleet, alerts };
      showBadge(alerts);
    }
    heardAt = Date.now();
    serverFailure = "";
    // A slow question to the history must not hold up the polls.
    if (!isShowing) void showPage();
  } catch (error) {
    serverFailure = wordsOf(error);
  }
  showFreshness();
}

async function poll() {
  const started = performance.now();
  if (!document.hidden) await refresh();
  // A large fleet is asked for less often, so that the page stays quick.
  setTimeout(poll, Math.min(8000, Math.max(POLL_MILLISECONDS, 6 * (performance.now() - started))));
}

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  part("theme").textContent = theme === "dark" ? "Light" : "Dark";
  part("theme").setAttribute(
    "aria-label",
    `Change to the ${theme === "dark" ? "light" : "dark"} theme`,
  );
}

part("theme").addEventListener("click", () => {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", theme);
  setTheme(theme);
  void showPage();
});
part("account").addEventListener("click", () => void showAccount());
part("unlock").addEventListener("click", signIn);
search.addEventListener("input", () => {
  const isSearchable = ["fleet", "reservations", "alerts", "nodes"].includes(place().page);
  if (isSearchable) location.replace(linkWith({ q: search.value, page: "" }));
  else location.hash = `#/?${new URLSearchParams({ q: search.value })}`;
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
});
// The second click of a double click may land on another button, which has moved up meanwhile.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target instanceof Element && event.target.closest("button")))
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
addEventListener("resize", () => isWall() && void showPage());
addEventListener("hashchange", navigate);
addEventListener("changed", () => {
  isShowing = false; // What is on its way may be from before the change.
  void refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || void refresh());

setTheme(
  localStorage.getItem("theme") ??
    (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"),
);
setInterval(showFreshness, 1000);
navigate();
void poll();
