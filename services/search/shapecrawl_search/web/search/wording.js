// The API's errors and counts in the page's own words.

import { ApiError } from "../common/api.js";
import { counted, number } from "../common/format.js";

const MOST_MARKS = 50;
const IN_ADDRESS = {
  strokes: "a drawing",
  polygon: "an outline",
  like: "an example",
  sketch: "an example",
  shape: "a shape",
  face: "a face",
  crops: "a face",
  good: "a mark",
  bad: "a mark",
  offset: "a page number",
};
const RENAMED = { by: "the choice under Compare", text: "words", ...IN_ADDRESS };

/** What a form calls its field. Nothing for a name that only the address has. */
export function labelOf(form, name) {
  const field = form.elements.namedItem(name);
  return field?.ariaLabel ?? field?.labels?.[0]?.firstChild.data?.trim();
}

export function inPageWords(error, form) {
  if (error.status === 413) return new ApiError("That file is too large to search with.", error.status);
  const faults = Object.entries(error.fields).map(([name, fault]) => faultIn(name, fault, error, form));
  const message = faults.length ? faults.join(" ") : renamed(error.message);
  return new ApiError(message, error.status, error.fields);
}

function faultIn(name, fault, { status, message }, form) {
  const label = labelOf(form, name);
  if (label) return `${label}: ${renamed(fault)}`;
  if (status === 404) return "The server no longer has the example. Choose the image again.";
  if (["good", "bad"].includes(name) && fault.includes("at most")) {
    return `A search takes at most ${MOST_MARKS} ${name} marks. Remove some, and refine again.`;
  }
  // A fault that the API does not open with the field's name is a whole sentence, such as one about a drawing.
  if (message === fault || !(name in IN_ADDRESS)) return renamed(fault);
  return `This page's address has ${IN_ADDRESS[name]} that cannot be used. Check the link, or start over.`;
}

const renamed = (text) => text.replace(/`(\w+)`/g, (quoted, name) => RENAMED[name] ?? quoted);

export function totalOf({ results, total, total_is_exact: isExact, searched, ranked_by: rankedBy }, query) {
  if (isExact && results.length === total) return counted(total, "result");
  const offset = Number(query.offset);
  const shown = `Results ${number(offset + 1)} to ${number(offset + results.length)}`;
  if (isExact) return `${shown} of ${number(total)}`;
  const allMatch = rankedBy.join() === "words" && !query.good.length && !query.bad.length;
  if (allMatch) return `${shown} of ${counted(searched, "matching image")}`;
  return `${shown} of at least ${number(total)}, among ${counted(searched, "image")}`;
}
