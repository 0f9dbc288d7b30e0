// An empty result: its cause, and links that take the cause away.

import { byId, el } from "../common/dom.js";
import { counted } from "../common/format.js";
import { empty } from "../common/states.js";
import { FILTERS, NO_MARKS, addressOf } from "./address.js";
import { labelOf } from "./wording.js";

export function noResults({ why_empty: cause, total }, query) {
  const link = (label, changes, kind = "") =>
    el("a", { class: `button ${kind}`, href: addressOf({ ...query, offset: "", ...changes }) }, label);
  if (!cause) {
    const advice = `The search has ${counted(total, "result")}.`;
    return empty("This page is past the last result", advice, link("Go to the first page", {}));
  }
  const { message, fields, suggestion } = cause;
  const filters = fields.filter((name) => FILTERS.includes(name));
  const hasExample = query.strokes || query.polygon || query.like;
  const remedies = [
    suggestion && link(`Did you mean “${suggestion}”?`, { text: suggestion, ...NO_MARKS }, "primary"),
    filters.map((name) => link(`Remove the filter “${labelOf(byId("query"), name)}”`, { [name]: "" })),
    fields.includes("text") && hasExample && link("Search without the words", { text: "", ...NO_MARKS }),
    fields.includes("bad") && link("Search without the marks", NO_MARKS),
  ];
  return empty("Nothing was found", message, el("div", { class: "row remedies" }, remedies));
}
