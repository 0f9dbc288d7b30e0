// A share, from 0 to 1, over time.

import { el, svg } from "../common/dom.js";
import { moment, percent } from "../common/format.js";
import { linePath } from "../common/picture.js";

const [WIDTH, HEIGHT] = [1000, 100];

/** The plot stretches to its box, so the labels are HTML and keep their size. */
export function shareChart(title, history, field, ifEmpty) {
  const known = history.filter((point) => point[field] != null);
  if (!known.length) return el("p", { class: "state" }, ifEmpty);
  const [first, last] = [known[0], known.at(-1)];
  const span = last.at - first.at;
  const y = (point) => HEIGHT * (1 - Math.min(point[field], 1));
  const points = span
    ? known.map((point) => [(WIDTH * (point.at - first.at)) / span, y(point)])
    : [
        [0, y(last)],
        [WIDTH, y(last)],
      ];
  const line = linePath(points);
  const label = `${title}: ${percent(first[field])} at first, ${percent(last[field])} now`;
  return el(
    "figure",
    { class: "chart", role: "img", "aria-label": label },
    el("strong", {}, percent(last[field])),
    el(
      "div",
      { class: "shares" },
      [1, 0.5, 0].map((share) => el("span", {}, percent(share))),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" },
      svg("path", {
        class: "grid",
        d: [0, HEIGHT / 2, HEIGHT].map((level) => `M0 ${level}H${WIDTH}`).join(""),
      }),
      svg("path", { class: "area", d: `${line}V${HEIGHT}H0Z` }),
      svg("path", { class: "line", d: line }),
    ),
    el(
      "div",
      { class: "times" },
      (span ? [first, last] : [last]).map((point) => el("span", {}, moment(point.at, span))),
    ),
  );
}
