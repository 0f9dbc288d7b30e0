// Ready-made outlines, for those who do not draw.

import { button, svg } from "../common/dom.js";
import { polygonPoints, polygonText } from "./address.js";

const { sin, cos, PI } = Math;

const around = (count, point) => Array.from({ length: count }, (_, n) => point((2 * PI * n) / count, n));
const polar = (angle, radius) => [150 + radius * sin(angle), 155 - radius * cos(angle)];

const OUTLINES = {
  Star: around(10, (angle, n) => polar(angle, n % 2 ? 48 : 120)),
  Circle: around(48, (angle) => polar(angle, 110)),
  Square: polygonPoints("50,50 250,50 250,250 50,250"),
  Triangle: polygonPoints("150,45 268,250 32,250"),
  Heart: around(48, (t) => [
    150 + 115 * sin(t) ** 3,
    135 - 92 * cos(t) + 36 * cos(2 * t) + 14 * cos(3 * t) + 7 * cos(4 * t),
  ]),
  Arrow: polygonPoints("35,118 165,118 165,65 270,150 165,235 165,182 35,182"),
};

export const presetButtons = (onChoose) =>
  Object.entries(OUTLINES).map(([name, points]) => {
    const polygon = polygonText([...points, points[0]].map((point) => point.map(Math.round)));
    const icon = svg(
      "svg",
      { viewBox: "0 0 300 300", "aria-hidden": "true" },
      svg("polygon", { points: polygon }),
    );
    return button(icon, () => onChoose(polygon), { "aria-label": name, title: name });
  });
