// What became of one URL, in each crawl.

import { get, newestOnly } from "../common/api.js";
import { byId, el, fill, outsideLink } from "../common/dom.js";
import { openPage } from "../common/shell.js";
import { failed, loading } from "../common/states.js";
import { crawlPath } from "./paths.js";
import { sentence, urlLink, urlState } from "./words.js";

const typed = new URLSearchParams(location.search).get("url")?.trim();
const loadingReport = newestOnly();

/** An address at the end of a sentence leads to its own report. */
function paragraph(text, addresses) {
  const address = addresses.find((one) => one && text.endsWith(` ${one}`));
  return el("p", {}, address ? [sentence(text.slice(0, -address.length)), urlLink(address)] : sentence(text));
}

const fateView = (fate) =>
  el(
    "section",
    { class: "panel", "aria-label": fate.crawl },
    el(
      "div",
      { class: "row" },
      el("h2", {}, "In the crawl ", el("a", { href: `/${crawlPath(fate.crawl)}` }, fate.crawl)),
      urlState(fate),
    ),
    fate.explanation.map((text) => paragraph(text, [fate.found_on, fate.redirects_to, fate.duplicate_of])),
  );

function load() {
  fill(byId("report"), loading());
  loadingReport(
    async (signal) => {
      const { url, crawls, explanation, similar } = await get("why", { url: typed }, signal);
      const remarks = explanation.map((text) => paragraph(text, similar));
      fill(
        byId("report"),
        el("p", { class: "address" }, outsideLink(url)),
        crawls.map(fateView),
        remarks.length > 0 && el("section", { class: "panel" }, remarks),
      );
    },
    (error) => fill(byId("report"), failed(Object.assign(error, { message: error.fields.url ?? error.message }), load)),
  );
}

await openPage("Crawls");
if (typed) {
  byId("url").value = typed;
  load();
}
