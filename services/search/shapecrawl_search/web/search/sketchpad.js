// The drawing area, for a mouse, a pen or a finger.

import { fill, svg } from "../common/dom.js";
import { linePath } from "../common/picture.js";
import { polygonPoints, polygonText, strokesIn, strokesText } from "./address.js";
import { boxOf, drawingOf, outlineOf } from "./strokes.js";

const SIDE = 300;
const LEAST_STROKE = 4;

export class Sketchpad {
  #strokes = [];
  #pointer = null;
  #asked = { strokes: "", polygon: "" };
  #understood = [];

  constructor(surface, onChange) {
    Object.assign(this, { surface, onChange });
    surface.addEventListener("pointerdown", (event) => this.#begin(event));
    surface.addEventListener("pointermove", (event) => this.#extend(event));
    surface.addEventListener("lostpointercapture", (event) => this.#end(event));
  }

  get isEmpty() {
    return !this.#strokes.length;
  }

  /** The drawing as an address writes it: all its strokes, or for a search by part one line. */
  asked(by) {
    const strokes = by !== "part" && isDrawing(this.#strokes) ? strokesText(drawingOf(this.#strokes)) : "";
    const polygon = by === "part" ? polygonText(outlineOf(this.#strokes)) : "";
    return (this.#asked = { strokes, polygon });
  }

  /** Shows an address's drawing or outline. If it is the one drawn here, its strokes stay as they are. */
  show({ strokes, polygon }) {
    if (strokes !== this.#asked.strokes || polygon !== this.#asked.polygon) {
      this.#asked = { strokes, polygon };
      this.#pointer = null;
      this.#strokes = strokesIn(strokes || polygon).map(fitting(strokesIn(strokes || polygon).flat()));
    }
    this.tint(polygonPoints(polygon));
  }

  /** Shows the shape that is searched for, which is given in the address's units. */
  tint(outline) {
    const { strokes, polygon } = this.#asked;
    this.#understood = fitting(strokesIn(strokes || polygon).flat())(outline);
    this.#draw();
  }

  undo() {
    this.#strokes.pop();
    this.onChange();
  }

  clear() {
    this.#strokes = [];
    this.onChange();
  }

  #begin(event) {
    if (event.button !== 0 || this.#pointer !== null) return;
    this.#pointer = event.pointerId;
    this.surface.setPointerCapture(event.pointerId);
    this.#strokes.push([]);
    this.#extend(event);
  }

  #extend(event) {
    if (event.pointerId !== this.#pointer) return;
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      this.surface.getScreenCTM().inverse(),
    );
    this.#strokes.at(-1).push([x, y].map((value) => Math.min(Math.max(value, 0), SIDE)));
    this.#draw();
  }

  #end(event) {
    if (event.pointerId !== this.#pointer) return;
    this.#pointer = null;
    // A dot may be an eye in a drawing. Alone it is a stray click.
    if (isDrawing(this.#strokes)) return this.onChange();
    this.#strokes.pop();
    this.#draw();
  }

  #draw() {
    const understood = this.#pointer === null && this.#understood.length > 0;
    fill(
      this.surface,
      understood && svg("path", { class: "understood", d: linePath(this.#understood) }),
      // With its last point twice, a stroke of one point shows as a dot.
      this.#strokes.map((stroke) => svg("path", { class: "stroke", d: linePath([...stroke, stroke.at(-1)]) })),
    );
  }
}

const isDrawing = (strokes) => strokes.some((stroke) => boxOf(stroke).extent >= LEAST_STROKE);

/** An address may hold points in any units. This gives the function that brings a line among them into view. */
function fitting(points) {
  const { left, top, width, height, extent } = boxOf(points);
  if (!extent || (extent >= LEAST_STROKE && points.flat().every((value) => value >= 0 && value <= SIDE)))
    return (line) => line;
  const scale = (0.8 * SIDE) / extent;
  return (line) =>
    line.map(([x, y]) => [
      SIDE / 2 + (x - left - width / 2) * scale,
      SIDE / 2 + (y - top - height / 2) * scale,
    ]);
}
