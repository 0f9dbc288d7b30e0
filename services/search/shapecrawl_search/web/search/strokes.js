// From the strokes of a hand to lines that are short enough for an address.

import { crossesItself, rimOf } from "./rim.js";

const MOST_POINTS = 200;
const MOST_POINTS_IN_DRAWING = 700;
const LEAST_TOLERANCE = 1;
const CLOSING_GAP = 0.2;

const distance = ([x, y], [u, v]) => Math.hypot(x - u, y - v);

export function boxOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  const [width, height] = [Math.max(...xs) - left, Math.max(...ys) - top];
  return { left, top, width, height, extent: Math.max(width, height) };
}

/** Each stroke keeps at least its two ends. */
export function drawingOf(strokes) {
  const most = Math.max(MOST_POINTS_IN_DRAWING, 3 * strokes.length);
  let lines = strokes;
  let tolerance = LEAST_TOLERANCE;
  do {
    lines = lines.map((line) => simplified(line, tolerance));
    tolerance *= 1.5;
  } while (lines.flat().length > most);
  return lines.map((line) => line.map((point) => point.map(Math.round)));
}

/** One line, for a search by part. Ends that nearly meet are joined. Empty if it is straight. */
export function outlineOf(strokes) {
  if (!strokes.length) return [];
  const line = joined(strokes);
  if (simplified(line, 3).length < 3) return [];
  const closed = distance(line[0], line.at(-1)) < CLOSING_GAP * boxOf(line).extent;
  let points = simplified(closed ? [...line, line[0]] : line, LEAST_TOLERANCE);
  if (closed && crossesItself(points)) points = rimOf(points);
  let tolerance = LEAST_TOLERANCE;
  do {
    points = simplified(points, tolerance);
    tolerance *= 1.5;
  } while (points.length > MOST_POINTS);
  return points.map((point) => point.map(Math.round));
}

/** Strokes may come in any order and direction: the line grows by whichever end lies nearest. */
function joined([first, ...rest]) {
  const bothWays = (points) => [points, points.toReversed()];
  let line = first;
  while (rest.length) {
    const joints = bothWays(line).flatMap((head) =>
      rest.flatMap((stroke, at) =>
        bothWays(stroke).map((tail) => ({ head, tail, at, gap: distance(head.at(-1), tail[0]) })),
      ),
    );
    const { head, tail, at } = joints.reduce((best, joint) => (joint.gap < best.gap ? joint : best));
    line = [...head, ...tail];
    rest.splice(at, 1);
  }
  return line;
}

/** Ramer, Douglas and Peucker's method. */
function simplified(points, tolerance) {
  if (points.length < 3) return points;
  const strays = points.map((point) => fromSegment(point, points[0], points.at(-1)));
  const at = strays.indexOf(Math.max(...strays));
  if (strays[at] <= tolerance) return [points[0], points.at(-1)];
  return [
    ...simplified(points.slice(0, at + 1), tolerance),
    ...simplified(points.slice(at), tolerance).slice(1),
  ];
}

function fromSegment([x, y], [ax, ay], [bx, by]) {
  const [dx, dy] = [bx - ax, by - ay];
  const along = Math.min(Math.max(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1), 0), 1);
  return distance([x, y], [ax + along * dx, ay + along * dy]);
}
