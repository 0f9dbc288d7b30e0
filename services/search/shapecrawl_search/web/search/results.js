// A page of results.

import { el, outsideLink } from "../common/dom.js";
import { counted, percent, shortAddress } from "../common/format.js";
import { nameOf, picture } from "../common/picture.js";
import { addressOf, filtersOf, readable } from "./address.js";
import { likenessOf } from "./comparisons.js";

export const PAGE_SIZE = 24;

export function resultsView(answer, query, marks, ticks) {
  const offset = Number(query.offset);
  const turn = (label, to) =>
    el("a", { class: "button", href: addressOf({ ...query, offset: to || "" }) }, label);
  return [
    el(
      "ol",
      { class: "cards" },
      answer.results.map((result) => card(result, query, marks, ticks)),
    ),
    el(
      "nav",
      { class: "row pager", "aria-label": "Pages of results" },
      offset > 0 && turn("Previous", Math.max(offset - PAGE_SIZE, 0)),
      answer.next_offset !== null && turn("Next", answer.next_offset),
    ),
  ];
}

function card(result, query, marks, ticks) {
  const { sha256, sections, copies, score } = result;
  const [name, source] = [nameOf(result), result.pages[0] ?? result.urls[0]];
  const matched = result.shapes[result.shape];
  const by = likenessOf(result, query.by);
  const shape = (by !== "meaning" && result.shape) || "";
  const likeThis = addressOf({ like: sha256, shape, by, ...filtersOf(query) });
  const view = picture(result, { shapes: matched ? [matched] : [], sections });
  if (result.face !== null) view.setAttribute("viewBox", result.faces[result.face].box.join(" "));
  const notes = [
    result.faces.length > 0 && counted(result.faces.length, "face"),
    sections && `${percent(sections.share)} of the line`,
    copies.length > 0 && counted(copies.length, "copy", "copies"),
  ];
  return el(
    "li",
    { class: "card" },
    el(
      "a",
      { href: `/images/${sha256}`, title: name },
      el("span", { class: "tile" }, view),
      el("span", { class: "name", dir: "auto" }, name),
    ),
    el(
      "span",
      { class: "score", title: "Score: how alike it is. One that is like the best matches may stand ahead of a higher score." },
      el("span", { class: "unseen" }, "Score "),
      score.toFixed(2),
    ),
    ticks.boxFor(sha256, name),
    el("p", { class: "source" }, source && outsideLink(source, readable(shortAddress(source)))),
    el("p", { class: "source" }, notes.filter(Boolean).join(" · ")),
    el(
      "div",
      { class: "actions" },
      el("a", { href: likeThis }, "More like this"),
      marks.buttonsFor(sha256, name),
    ),
  );
}
