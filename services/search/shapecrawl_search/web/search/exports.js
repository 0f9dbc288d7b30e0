// Downloads of the images that a search's words and filters select.

import { apiPath } from "../common/api.js";
import { el } from "../common/dom.js";
import { filtersOf } from "./address.js";

const FORMATS = { jsonl: "JSON Lines", csv: "CSV", parquet: "Parquet", tar: "WebDataset" };

export const exportLinks = (query) => [
  el("p", { class: "hint" }, "All images that match the words and filters, whatever their shape."),
  Object.entries(FORMATS).map(([kind, label]) =>
    el(
      "a",
      { href: apiPath(`exports/images.${kind}`, { text: query.text, ...filtersOf(query) }), download: true },
      label,
    ),
  ),
];
