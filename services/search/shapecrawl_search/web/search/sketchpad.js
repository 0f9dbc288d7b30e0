// The drawing area, for a mouse, a pen or a finger.

import { fill, svg } from "../common/dom.js";
import { linePath } from "../common/picture.js";
import { polygonPoints, polygonText } from "./address.js";
import { boxOf, outlineOf } from "./strokes.js";

const SIDE = 300;
const LEAST_STROKE = 4;

export class Sketchpad {
  #strokes = [];
  #pointer = null;
  #polygon = "";

  /** `onChange` gets the outline as an address writes it. */
  constructor(surface, onChange) {
    Object.assign(this, { surface, onChange });
    surface.addEventListener("pointerdown", (event) => this.#begin(event));
    surface.addEventListener("pointermove", (event) => this.#extend(event));
    surface.addEventListener("lostpointercapture", (event) => this.#end(event));
  }

  get isEmpty() {
    return !this.#strokes.length;
  }

  /** Shows an address's outline. If it is the one drawn here, its strokes stay apart for `undo`. */
  show(polygon) {
    if (polygon === this.#polygon) return;
    const points = polygonPoints(polygon);
    this.#polygon = polygon;
    this.#pointer = null;
    this.#strokes = points.length ? [fitted(points)] : [];
    this.#draw();
  }

  undo() {
    this.#strokes.pop();
    this.#report();
  }

  clear() {
    this.#strokes = [];
    this.#report();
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
    if (boxOf(this.#strokes.at(-1)).extent >= LEAST_STROKE) return this.#report();
    this.#strokes.pop();
    this.#draw();
  }

  #report() {
    this.#polygon = polygonText(outlineOf(this.#strokes));
    this.#draw();
    this.onChange(this.#polygon);
  }

  #draw() {
    const understood = this.#pointer === null && !this.isEmpty && this.#polygon;
    fill(
      this.surface,
      understood && svg("path", { class: "understood", d: linePath(fitted(polygonPoints(this.#polygon))) }),
      this.#strokes.map((stroke) => svg("path", { class: "stroke", d: linePath(stroke) })),
    );
  }
}

/** An address may hold a polygon in any units. */
function fitted(points) {
  const { left, top, width, height, extent } = boxOf(points);
  if (!extent || (extent >= LEAST_STROKE && points.flat().every((value) => value >= 0 && value <= SIDE)))
    return points;
  const scale = (0.8 * SIDE) / extent;
  return points.map(([x, y]) => [
    SIDE / 2 + (x - left - width / 2) * scale,
    SIDE / 2 + (y - top - height / 2) * scale,
  ]);
}
