// The part of dygraphs that the console uses. It is loaded as a plain script.
declare class Dygraph {
  static PLUGINS: unknown[];
  static Plugins: { Legend: unknown };
  static defaultInteractionModel: { mousedown(...parts: unknown[]): void };
  constructor(element: HTMLElement, data: unknown[][], options: object);
  updateOptions(options: object): void;
  getArea(): { x: number; y: number; w: number; h: number };
  toDomYCoord(value: number): number;
  destroy(): void;
}
