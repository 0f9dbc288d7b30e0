// Keeps the search form's fields in step with the address.

import { get } from "../common/api.js";
import { byId, el, refresh } from "../common/dom.js";
import { FILTERS } from "./address.js";
import { comparisonOf, comparisonsFor } from "./comparisons.js";

const TYPED = ["text", "by", ...FILTERS];
const fields = byId("query").elements;

/** A phone's keypad has only a comma in many countries. */
export const decimal = (typed) => typed.trim().replace(",", ".");

export const typedQuery = () => ({
  ...Object.fromEntries(TYPED.map((name) => [name, fields[name].value.trim()])),
  min_confidence: decimal(fields.min_confidence.value),
  sketch: fields.sketch.checked ? "true" : "",
});

export function showQuery(asked) {
  const query = { ...asked, by: comparisonOf(asked) };
  const comparisons = Object.entries(comparisonsFor(query));
  refresh(
    fields.by,
    comparisons.map(([value, label]) => el("option", { value }, label)),
  );
  for (const name of TYPED) showValue(fields[name], query[name]);
  byId("by-field").hidden = !comparisons.length;
  byId("sketch-field").hidden = !query.like;
  fields.sketch.checked = Boolean(query.sketch);
  const inUse = FILTERS.filter((name) => query[name]).length;
  Object.assign(byId("filter-count"), { hidden: !inUse, textContent: inUse });
  markRefused({});
}

export function showValue(field, value) {
  if (value && field.options) offer(field, value);
  field.value = value;
}

export function markRefused(refused) {
  for (const name of TYPED) fields[name].setAttribute("aria-invalid", name in refused);
  if (FILTERS.some((name) => name in refused)) byId("filters").open = true;
}

export async function offerCrawls(signal) {
  for (const { name } of (await get("crawls", {}, signal)).crawls) offer(fields.crawl, name);
}

function offer(select, value) {
  if (![...select.options].some((option) => option.value === value))
    select.append(el("option", { value }, value));
}
