// A search as the page's address holds it. The names are those of the API's search.

import { queryString } from "../common/api.js";

export const FILTERS = [
  ...["crawl", "host", "format", "min_size", "max_size", "min_faces", "max_faces"],
  ...["licence", "min_confidence", "since", "until"],
];
const ASKED = ["text", "strokes", "polygon", "like", "sketch", "shape", "face", "crops", "by"];
const SINGLE = [...ASKED, ...FILTERS, "offset"];

export const NO_MARKS = { good: [], bad: [] };

export function readAddress() {
  const given = new URLSearchParams(location.search);
  const single = Object.fromEntries(SINGLE.map((name) => [name, given.get(name) ?? ""]));
  return { ...single, good: given.getAll("good"), bad: given.getAll("bad") };
}

export const addressOf = (query) => `/${queryString(query)}`;

export const filtersOf = (query) => Object.fromEntries(FILTERS.map((name) => [name, query[name]]));

/** A crawl alone only says where to browse. */
export const asksAnything = (query) =>
  ["text", "strokes", "polygon", "like", "good", ...FILTERS].some(
    (name) => name !== "crawl" && query[name].length,
  );

/** With its escapes decoded. Those of invisible characters stay, as they could disguise the address. */
export function readable(address) {
  try {
    return decodeURI(address).replace(/\p{C}/gu, encodeURIComponent);
  } catch {
    return address;
  }
}

export const polygonText = (points) => points.map((point) => point.join(",")).join(" ");

/** Numbers are parted as the API parts them. */
export function polygonPoints(text) {
  const numbers = (text.match(/[^\s,;()[\]]+/g) ?? []).map(Number);
  const points = numbers.flatMap((x, at) => (at % 2 ? [] : [[x, numbers[at + 1]]]));
  return points.filter((point) => point.every(Number.isFinite));
}

export const strokesText = (strokes) => strokes.map(polygonText).join("|");

export const strokesIn = (text) =>
  text
    .split("|")
    .map(polygonPoints)
    .filter((stroke) => stroke.length);

/** The search as the API takes it in JSON, whichever page of it is shown. */
export function questionOf({ offset, ...query }) {
  const question = Object.fromEntries(Object.entries(query).filter(([, value]) => value.length));
  if (query.strokes) question.strokes = strokesIn(query.strokes);
  if (query.polygon) question.polygon = polygonPoints(query.polygon);
  return question;
}
