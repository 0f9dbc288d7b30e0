// The image under review, with its boxes. A click on a box marks it, and a drag adds one.

import { fill, svg } from "../common/dom.js";
import { nameOf, picture } from "../common/picture.js";

const LEAST_DRAG = 6;

/** Returns the view, and a function that draws the boxes anew. */
export function sheet(verdict, source, onChange) {
  const { image } = verdict;
  const view = picture(image, { source });
  const layer = view.appendChild(svg("g"));
  const unit = Math.max(image.width, image.height) / 40;
  view.removeAttribute("aria-hidden");
  view.setAttribute("role", "img");
  view.setAttribute("aria-label", nameOf(image));

  const frame = ([x, y, width, height], kind, label, number) =>
    svg(
      "g",
      { class: `box ${kind}` },
      svg("rect", { x, y, width, height, "data-number": number }),
      svg("text", { x, y: y > unit ? y - unit / 4 : y + height + unit, "font-size": unit }, label),
    );
  const draw = (dragged) =>
    fill(
      layer,
      image.faces.map(({ box }, at) => frame(box, verdict.isWrong(box) ? "wrong" : "found", at + 1, at)),
      [...verdict.missed, dragged].filter(Boolean).map((box) => frame(box, "missed", "+")),
    );

  const pointOf = (event) =>
    new DOMPoint(event.clientX, event.clientY).matrixTransform(view.getScreenCTM().inverse());
  const spanned = (from, to) => {
    const [a, b] = [from, to].map(pointOf);
    return [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.abs(a.x - b.x), Math.abs(a.y - b.y)];
  };
  const isDrag = (from, to) =>
    Math.min(Math.abs(to.clientX - from.clientX), Math.abs(to.clientY - from.clientY)) >= LEAST_DRAG;

  let down;
  view.addEventListener("pointerdown", (event) => {
    if (event.button === 0) view.setPointerCapture((down = event).pointerId);
  });
  view.addEventListener("pointermove", (event) => down && isDrag(down, event) && draw(spanned(down, event)));
  view.addEventListener("pointercancel", () => ((down = null), draw()));
  view.addEventListener("pointerup", (event) => {
    if (!down) return;
    if (isDrag(down, event)) verdict.add(spanned(down, event));
    else verdict.toggle(down.target.dataset.number);
    down = null;
    onChange();
  });
  return { view, draw };
}
