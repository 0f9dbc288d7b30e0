// The link that starts a crawl for more of what a search asks for.

import { queryString } from "../common/api.js";
import { el } from "../common/dom.js";

export const crawlLink = el("a", { class: "button for-writers" }, "Crawl for more like this");

export function offerCrawl({ text, like, sketch, strokes, polygon, good }) {
  crawlLink.hidden = !(text.trim() || like || strokes || polygon || good.length);
  crawlLink.href = `/crawls${queryString({ text, like, sketch, strokes, polygon, good })}`;
}
