// The part of dygraphs that the console uses. It is loaded as a plain script.
declare class Dygraph {
  static PLUGINS: unknown[];
  static Plugins: { Legend: unknown };
  constructor(element: HTMLElement, data: unknown[][], options: object);
  updateOptions(options: object): void;
  destroy(): void;
}
