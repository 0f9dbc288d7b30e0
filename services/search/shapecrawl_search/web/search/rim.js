// The rim of a closed line that crosses itself, such as a star drawn in five lines.

import { linePath } from "../common/picture.js";

// Clockwise on the screen, from the east.
const STEPS = [
  [1, 0],
  [1, 1],
  [0, 1],
  [-1, 1],
  [-1, 0],
  [-1, -1],
  [0, -1],
  [1, -1],
];
const MOST_STEPS = 20_000;

export function crossesItself(points) {
  const side = ([ax, ay], [bx, by], [x, y]) => Math.sign((bx - ax) * (y - ay) - (by - ay) * (x - ax));
  const divides = ([a, b], [c, d]) => side(a, b, c) * side(a, b, d) < 0;
  const segments = points.slice(1).map((point, at) => [points[at], point]);
  return segments.some((one) => segments.some((other) => divides(one, other) && divides(other, one)));
}

/** Walks round the filled line pixel by pixel, by Moore's neighbourhood. */
export function rimOf(points) {
  const path = new Path2D(`${linePath(points)}Z`);
  const canvas = Object.assign(document.createElement("canvas").getContext("2d"), {
    lineWidth: 2,
    lineJoin: "round",
  });
  const covers = ([x, y]) => canvas.isPointInPath(path, x, y) || canvas.isPointInStroke(path, x, y);
  const start = points.reduce((top, point) => (point[1] < top[1] ? point : top)).map(Math.round);
  while (covers([start[0], start[1] - 1])) start[1]--;
  const rim = [start];
  let heading = 0;
  do {
    const [x, y] = rim.at(-1);
    const toward = (direction) => [x + STEPS[direction][0], y + STEPS[direction][1]];
    heading = STEPS.map((_, turn) => (heading + 6 + turn) % 8).find((direction) => covers(toward(direction)));
    if (heading === undefined || rim.length > MOST_STEPS) return points;
    rim.push(toward(heading));
  } while (String(rim.at(-1)) !== String(start));
  return rim;
}
