// What the export dialog can offer for a search, and the request that its choices make.

import { counted } from "../common/format.js";
import { asksAnything, questionOf } from "./address.js";
import { decimal } from "./query-form.js";

/** The search's filters that the dialog shows too. */
export const NARROWING = ["licence", "min_confidence", "since", "until"];

const isRanked = ({ strokes, polygon, like, good, bad }) =>
  Boolean(strokes || polygon || like || good.length || bad.length);

/** Labels by the value of `what`. The first is the default. */
export function choicesFor(query, ticked) {
  const ticks = ticked.length > 0 && { ticked: counted(ticked.length, "ticked result") };
  const cuts = { best: "The best results", score: "Results with a least score" };
  // An example ranks nearly every image, so all of its results are rarely meant.
  if (isRanked(query)) return { ...ticks, ...cuts, all: "All results" };
  if (query.text.trim()) {
    return { ...ticks, all: "All results", ...cuts, every: "Every image whose own words match" };
  }
  if (asksAnything(query)) return { ...ticks, every: "All results", best: "The first results" };
  return { ...ticks, every: query.crawl ? `All images of ${query.crawl}` : "All images" };
}

/** Whether the page shows one picture for a group of copies. */
export const foldsCopies = (what, query) => what !== "ticked" && asksAnything(query) && query.by !== "copy";

export const holdsPictures = (extension) => ["zip", "tar"].includes(extension);

export function requestOf(fields, query, ticked) {
  const [what, extension, unique] = [fields.what.value, fields.extension.value, fields.unique.checked];
  const resize = (holdsPictures(extension) && fields.resize.value.trim()) || null;
  if (what === "ticked") {
    const filters = Object.fromEntries(NARROWING.map((name) => [name, query[name] || null]));
    return { extension, resize, unique, ...filters, hashes: ticked };
  }
  const request = { extension, resize, ...questionOf(query) };
  if (what === "every") return { ...request, by: "auto", unique, every_match: true };
  const cut = { best: { top: fields.top.value.trim() }, score: { min_score: decimal(fields.min_score.value) } };
  return { ...request, ...cut[what], fold: unique, unique: unique && query.by === "copy" };
}
