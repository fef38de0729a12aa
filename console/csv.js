// Downloads of the server's CSV.
import { request } from "./api.js";
import { showFailure } from "./dialog.js";
import { html } from "./dom.js";

/** @typedef {(row: Record<string, string>) => boolean} RowFilter */

/**
 * No cell of the server's has a line break.
 * @type {(line: string) => string[]}
 */
const cellsOf = (line) =>
  [...`${line},`.matchAll(/("(?:[^"]|"")*"|[^,]*),/g)].map(([, cell]) =>
    cell.startsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell,
  );

/**
 * A key that is equal for names and for their cells, which the server alters so that a
 * spreadsheet runs none as a formula.
 * @type {(...names: string[]) => string}
 */
export const rowKey = (...names) =>
  names.map((name) => name.replace(/^'/, "").replaceAll(";", ",")).join("\n");

/** @type {(text: string, keeps: RowFilter) => string} */
function filtered(text, keeps) {
  const [head, ...lines] = text.split("\n").filter(Boolean);
  const names = cellsOf(head);
  const kept = lines.filter((line) =>
    keeps(Object.fromEntries(cellsOf(line).map((cell, n) => [names[n], cell]))),
  );
  return [head, ...kept, ""].join("\n");
}

/**
 * A plain link could not carry the token. Both functions are called at the click.
 * @type {(path: string, query: () => Record<string, string>, filter?: () => RowFilter | undefined) => HTMLElement}
 */
export function csvButton(path, query, filter = undefined) {
  const download = async () => {
    const keeps = filter?.();
    const text = await (await request(path, { ...query(), format: "csv" })).text();
    const file = URL.createObjectURL(
      new Blob([keeps ? filtered(text, keeps) : text], { type: "text/csv" }),
    );
    html("a", { href: file, download: `gpusonde-${path}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(file), 60000);
  };
  return html(
    "button",
    { type: "button", class: "push", click: () => void download().catch(showFailure) },
    "Download CSV",
  );
}
