// Draws a host's NVLinks: switches above, cards below, and arcs between cards.
import { linksOf, linkStates } from "./compat.js";
import { html, svg } from "./dom.js";
import { gpuLink } from "./place.js";
import { gpuName } from "./words.js";

const WIDTH = 900;
const BOX = { width: 92, height: 44 };

/** @type {(position: number, count: number) => number} */
const centre = (position, count) => ((position + 0.5) * WIDTH) / count;

/** @type {(x: number, y: number, name: string, detail: string) => SVGElement[]} */
const box = (x, y, name, detail) => [
  svg("rect", { x: x - BOX.width / 2, y, ...BOX, rx: 8 }),
  svg("text", { x, y: y + 19 }, name),
  svg("text", { x, y: y + 35, class: "small" }, detail),
];

/** @type {(host: import("./api.js").HostDetail) => HTMLElement | undefined} */
export function topology(host) {
  const states = host.gpus.map((gpu) => linkStates(host, gpu.uuid));
  const links = host.gpus.map((gpu) => linksOf(host, gpu.uuid));
  if (links.flat().length === 0) return undefined;
  const switches = [
    ...new Set(
      links
        .flat()
        .filter((link) => !link.remote_gpu)
        .map((link) => link.remote_address),
    ),
  ].sort();
  const cardTop = switches.length > 0 ? 170 : 130;

  const paths = host.gpus.flatMap((gpu, position) =>
    [...new Set(links[position].map((link) => link.remote_address))].map((address) => {
      const bundle = links[position].filter((link) => link.remote_address === address);
      const down = bundle.filter((link) => states[position].get(link.link) === false);
      const isKnown = bundle.every((link) => states[position].has(link.link));
      const count = isKnown
        ? `${bundle.length - down.length} of ${bundle.length} links up`
        : "not known";
      const peer = host.gpus.findIndex((other) => other.uuid === bundle[0].remote_gpu);
      const from = centre(position, host.gpus.length);
      const to =
        peer < 0
          ? centre(switches.indexOf(address), switches.length)
          : centre(peer, host.gpus.length);
      const lift = cardTop - 30 - Math.abs(to - from) / 7;
      const d =
        peer < 0
          ? `M${from} ${cardTop}C${from} 110 ${to} 110 ${to} ${BOX.height + 2}`
          : `M${from} ${cardTop}C${from} ${lift} ${to} ${lift} ${to} ${cardTop}`;
      return svg(
        "path",
        {
          d,
          class: down.length > 0 ? "down" : isKnown ? undefined : "unknown",
          "stroke-width": Math.min(5, 0.5 + bundle.length / 2),
        },
        svg("title", {}, `${gpuName(gpu)} to ${address}: ${count}`),
      );
    }),
  );
  const cards = host.gpus.map((gpu, position) => {
    const own = [...states[position].values()];
    const detail =
      own.length > 0 ? `${own.filter(Boolean).length}/${own.length} links up` : "not known";
    return svg(
      "a",
      { href: gpuLink(gpu.uuid), class: `${gpu.state} ${gpu.level ?? ""}` },
      ...box(centre(position, host.gpus.length), cardTop, gpuName(gpu), detail),
    );
  });
  const tops = switches.flatMap((address, position) =>
    box(
      centre(position, switches.length),
      2,
      "NVSwitch",
      address.startsWith("ffffffff") ? "in the rack" : address,
    ),
  );
  return html(
    "div",
    { class: "scroll" },
    svg(
      "svg",
      {
        class: "topology",
        viewBox: `0 0 ${WIDTH} ${cardTop + BOX.height + 2}`,
        role: "group",
        "aria-label": "NVLinks",
      },
      ...paths,
      ...tops,
      ...cards,
    ),
  );
}
