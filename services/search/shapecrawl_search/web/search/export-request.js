// What the export dialog can offer for a search, and the request that its choices make.

import { counted } from "../common/format.js";
import { asksAnything, questionOf } from "./address.js";
import { decimal } from "./query-form.js";

/** The search's filters that the dialog shows too. */
export const NARROWING = ["licence", "min_confidence", "since", "until"];

const isRanked = ({ strokes, polygon, like, good, bad }) =>
  Boolean(strokes || polygon || like || good.length || bad.length);

/** Labels by the value of `what`. The first is the default. `lists` has the hashes of those that are lists. */
export function choicesFor(query, { ticked, page }) {
  const listed = {
    ...(ticked && { ticked: counted(ticked.length, "ticked result") }),
    ...(page && { page: "This page, without the bad results" }),
  };
  const cuts = { best: "The best results", score: "Results with a least score" };
  // An example ranks nearly every image, so all of its results are rarely meant.
  if (isRanked(query)) return { ...listed, ...cuts, all: "All results" };
  if (query.text.trim()) {
    return { ...listed, all: "All results", ...cuts, every: "Every image whose own words match" };
  }
  if (asksAnything(query)) return { ...listed, every: "All results", best: "The first results" };
  return { ...listed, every: query.crawl ? `All images of ${query.crawl}` : "All images" };
}

/** Whether the page shows one picture for a group of copies. */
export const foldsCopies = (what, query) => what !== "ticked" && asksAnything(query) && query.by !== "copy";

export const holdsPictures = (extension) => ["zip", "tar"].includes(extension);

export function requestOf(fields, query, lists) {
  const [what, extension, unique] = [fields.what.value, fields.extension.value, fields.unique.checked];
  const resize = (holdsPictures(extension) && fields.resize.value.trim()) || null;
  if (lists[what]) {
    const filters = Object.fromEntries(NARROWING.map((name) => [name, query[name] || null]));
    return { extension, resize, unique, ...filters, hashes: lists[what] };
  }
  const request = { extension, resize, ...questionOf(query) };
  if (what === "every") return { ...request, by: "auto", unique, every_match: true };
  const cut = { best: { top: fields.top.value.trim() }, score: { min_score: decimal(fields.min_score.value) } };
  return { ...request, ...cut[what], fold: unique, unique: unique && query.by === "copy" };
}
