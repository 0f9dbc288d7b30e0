// What a search can compare, which depends on what it starts from and on whether models are on.

import { hasModels } from "../common/shell.js";

const SHAPE = "The whole shape";
const PART = { part: "A part of a shape" };
const MEANING = { meaning: "Meaning: what it shows" };
const LOOKS = { colour: "Colour", texture: "Texture", copy: "Copies" };

/** Labels by the value of `by`. The empty value is the server's own choice. */
export function comparisonsFor({ text, strokes, polygon, like, sketch }) {
  const ofDrawing = hasModels() ? { "": "Meaning and shape", ...MEANING, shape: SHAPE } : { "": SHAPE };
  if (strokes || polygon) return { ...ofDrawing, ...PART };
  if (like && sketch) return ofDrawing;
  if (like) return { "": SHAPE, ...(hasModels() && MEANING), ...PART, ...LOOKS };
  return text && hasModels() ? { "": "Words and meaning", words: "Words only", ...MEANING } : {};
}

/** The choice that stands for a query. A polygon is pure geometry, even where a drawing is not. */
export function comparisonOf(query) {
  const by = query.by === "auto" ? "" : query.by;
  if (by !== "shape" && (by || !query.polygon)) return by;
  return "shape" in comparisonsFor(query) ? "shape" : "";
}

/** What "More like this" compares: what was chosen, or else the most telling thing that the image has. */
export function likenessOf(image, chosen = "") {
  if (chosen in LOOKS) return chosen;
  if (image.shapes.length && ["shape", "part"].includes(chosen)) return chosen;
  if (hasModels()) return "meaning";
  return image.shapes.length ? "" : "colour";
}
