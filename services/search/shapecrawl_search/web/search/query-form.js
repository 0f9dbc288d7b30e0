// Keeps the search form's fields in step with the address.

import { get } from "../common/api.js";
import { byId, el } from "../common/dom.js";
import { FILTERS } from "./address.js";

const TYPED = ["text", "by", ...FILTERS];
const fields = byId("query").elements;

export const typedQuery = () => Object.fromEntries(TYPED.map((name) => [name, fields[name].value.trim()]));

export function showQuery(query) {
  for (const name of TYPED) {
    if (query[name] && fields[name].options) offer(fields[name], query[name]);
    fields[name].value = query[name];
  }
  for (const option of fields.by.querySelectorAll("[data-needs-image]")) option.disabled = !query.like;
  byId("by-field").hidden = !query.like && !query.polygon;
  const inUse = FILTERS.filter((name) => query[name]).length;
  Object.assign(byId("filter-count"), { hidden: !inUse, textContent: inUse });
  markRefused({});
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
