// Back, Forward and a reload return to where the page was scrolled. The browser cannot do that
// itself, since a page is still empty at the moment when it would.

const MOST_KEPT = 100;

/** @type {Map<string, number>} By the id of an entry in the browser's history. */
const positions = new Map(JSON.parse(sessionStorage.getItem("scroll") ?? "[]"));
let entry = "";
/** @type {number | undefined} Where to go once the page has been drawn. */
let wanted;

function remember() {
  positions.delete(entry);
  positions.set(entry, wanted ?? scrollY);
}

/**
 * To be called when the address has changed, before the page does.
 * @param {boolean} isOtherPage
 */
export function enterPlace(isOtherPage) {
  remember();
  entry = history.state?.id ?? Math.random().toString(36).slice(2);
  history.replaceState({ id: entry }, "");
  wanted = positions.get(entry);
  if (isOtherPage) scrollTo(0, 0);
}

export function restoreScroll() {
  if (wanted !== undefined) scrollTo(0, wanted);
  wanted = undefined;
}

history.scrollRestoration = "manual";
// Someone who has begun to scroll is not taken elsewhere.
for (const name of ["wheel", "touchmove"])
  addEventListener(name, () => (wanted = undefined), { passive: true });
addEventListener("pagehide", () => {
  remember();
  sessionStorage.setItem("scroll", JSON.stringify([...positions].slice(-MOST_KEPT)));
});
