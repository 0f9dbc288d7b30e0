// An image with outlines over it. Both lie in one SVG whose units are the full-size image's pixels.

import { whenBack } from "./api.js";
import { el, svg } from "./dom.js";

// Originals of other formats are only handed out as downloads, or browsers cannot show them.
const SHOWN_IN_FULL = ["jpeg", "png", "gif", "webp", "avif"];

export const bestSource = (image) => (SHOWN_IN_FULL.includes(image.format) && image.original) || image.thumbnail;

export const linePath = (points) => `M${points.map(([x, y]) => `${x} ${y}`).join("L")}`;

const shapePath = (shape) =>
  [shape.polygon, ...(shape.holes ?? [])].map((ring) => `${linePath(ring)}Z`).join("");

/** The pale line underneath keeps the outline visible on any colour. */
const traced = (d, kind) => svg("g", { class: kind }, svg("path", { d, class: "halo" }), svg("path", { d }));

const loadLater = ({ target }) => whenBack(() => target.setAttribute("href", target.getAttribute("href")));

export function picture(image, { shapes = [], sections, source = image.thumbnail } = {}) {
  const { width, height } = image;
  return svg(
    "svg",
    {
      class: sections ? "picture partial" : "picture",
      viewBox: `0 0 ${width} ${height}`,
      "aria-hidden": "true",
    },
    source && svg("image", { href: source, width, height, preserveAspectRatio: "none", onerror: loadLater }),
    shapes.map((shape) => traced(shapePath(shape), "outline")),
    sections && traced(sections.found.map(linePath).join(""), "section"),
  );
}

export const nameOf = (image) => image.text || image.name;

export const tile = (image) =>
  el(
    "a",
    { class: "tile", href: `/images/${image.sha256}`, title: nameOf(image), "aria-label": nameOf(image) },
    picture(image),
  );
