// The wall mode's arithmetic: the grid in which all hosts fit the screen.

// A tile is best about this many times as wide as it is high.
const TILE_SHAPE = 3;
const LEAST_HEIGHT_FOR_NAME = 24;
const LEAST_HEIGHT_FOR_WORDS = 135;

/** @type {(count: number, width: number, height: number) => {style: string, size: string}} */
export function wallLayout(count, width, height) {
  const ideal = Math.sqrt((count * width) / (TILE_SHAPE * Math.max(1, height)));
  const rows = Math.max(1, Math.ceil(count / Math.max(1, Math.round(ideal))));
  const columns = Math.max(1, Math.ceil(count / rows));
  const tileHeight = height / rows;
  const hasWords = tileHeight >= LEAST_HEIGHT_FOR_WORDS && width / columns >= 270;
  return {
    style: `grid-template: repeat(${rows}, minmax(0, 1fr)) / repeat(${columns}, minmax(0, 1fr))`,
    size: hasWords ? "roomy" : tileHeight >= LEAST_HEIGHT_FOR_NAME ? "dense" : "dense nameless",
  };
}
