// What the words in the search field find. Every page searches by these rules.
import { option } from "./place.js";
import { reserversOf, stateWord } from "./words.js";

/** @typedef {(string | number | undefined)[]} Values */
/**
 * What one thing can be found by.
 * @typedef {object} Entry
 * @property {Values} [parts] Names that any part of them finds: hosts, models and labels.
 * @property {Values} [starts] Names that their start finds: users, jobs and states.
 * @property {Values} [ids] UUIDs, serial numbers and PCI addresses.
 * @property {Values} [texts] Sentences, which the start of any of their words finds.
 */

// A shorter word, such as "a10", is in some UUID of any large fleet.
const SHORTEST_PART_OF_ID = 6;
const UUIDS = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const PCI_ADDRESS = /^([0-9a-f]+:)?[0-9a-f]{2}:[0-9a-f]{2}(\.\d)?$/;

/** @type {(values?: Values) => string[]} */
const lowered = (values = []) =>
  values.filter((value) => value !== undefined).map((value) => String(value).toLowerCase());

/**
 * A number counts only as a whole, so "user1" is not the start of "user10".
 * @type {(name: string, word: string) => boolean}
 */
const startsWith = (name, word) =>
  name.startsWith(word) && !/^\d\d$/.test(name.slice(word.length - 1, word.length + 1));

/**
 * Whether the word is in the text at the start of one of its words, and fits what is there.
 * @type {(text: string, word: string, fits: (rest: string, word: string) => boolean) => boolean}
 */
function hasWord(text, word, fits) {
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
    if (!/[a-z0-9]/.test(text[at - 1] ?? "") && fits(text.slice(at), word)) return true;
  }
  return false;
}

/** @type {(rest: string, word: string) => boolean} */
const endsThere = (rest, word) => !/[a-z0-9]/.test(rest[word.length] ?? "");

/**
 * The kernel writes a PCI domain with four digits, and nvidia-smi with eight.
 * @type {(id: string, word: string) => boolean}
 */
const isPartOfId = (id, word) =>
  id === word ||
  (PCI_ADDRESS.test(word)
    ? id.includes(word.replace(/^0000(?=\w{4}:)/, ""))
    : word.length >= SHORTEST_PART_OF_ID && id.includes(word));

/** @type {(entry: Entry, word: string) => boolean} */
const hasWholeName = ({ parts, starts }, word) =>
  lowered(starts).includes(word) || lowered(parts).some((name) => hasWord(name, word, endsThere));

/** @type {(entry: Entry, word: string) => boolean} */
const hasPart = ({ parts, starts, ids, texts }, word) =>
  lowered(parts).some((name) => name.includes(word)) ||
  lowered(starts).some((name) => startsWith(name, word)) ||
  lowered(ids).some((id) => isPartOfId(id, word)) ||
  lowered(texts).some((text) => hasWord(text.replace(UUIDS, ""), word, startsWith));

export const searchWords = () => option("q").toLowerCase().split(/\s+/).filter(Boolean);

/**
 * The items that have every word. A word that is the whole name of something finds only that, so
 * "ada" leaves out "adam" if both exist.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Entry} entryOf
 * @returns {Item[]}
 */
export function search(items, entryOf) {
  const words = searchWords();
  if (words.length === 0) return items;
  const entries = items.map(entryOf);
  const tests = words.map((word) =>
    entries.some((entry) => hasWholeName(entry, word)) ? hasWholeName : hasPart,
  );
  return items.filter((_, at) => words.every((word, n) => tests[n](entries[at], word)));
}

/**
 * A card with its host, or a host alone.
 * @type {(host: import("./api.js").Host, gpu?: import("./api.js").Gpu) => Required<Entry>}
 */
export function entryOfCard(host, gpu = undefined) {
  const labels = Object.entries(host.labels).map(([name, value]) => `${name}=${value}`);
  const jobs = gpu?.jobs ?? [];
  return {
    parts: [host.host, gpu?.model, ...labels],
    starts: [
      host.state === "up" ? undefined : host.state,
      ...(gpu
        ? [gpu.state, stateWord(gpu), gpu.level, ...gpu.users, ...reserversOf(gpu), ...jobs]
        : [host.status]),
    ],
    ids: [gpu?.uuid, gpu?.serial, gpu?.address],
    texts: jobs, // "pod:NAMESPACE/NAME" is also found by its name.
  };
}

/** @type {(fleet: import("./api.js").Fleet) => Map<string, import("./api.js").Gpu>} */
export const cardsByUuid = (fleet) =>
  new Map(fleet.hosts.flatMap((host) => host.gpus.map((gpu) => [gpu.uuid, gpu])));
