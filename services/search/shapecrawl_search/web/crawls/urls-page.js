// The URLs behind one of a crawl's counts.

import { get, newestOnly } from "../common/api.js";
import { byId, el, fill, say } from "../common/dom.js";
import { spaced } from "../common/format.js";
import { openPage } from "../common/shell.js";
import { empty, failed } from "../common/states.js";
import { crawlOfPage, crawlPath } from "./paths.js";
import { PagedTable } from "./table.js";
import { sentence, urlLink, urlState } from "./words.js";

const TITLES = {
  seeds: "Seeds",
  fetched: "Fetched pages",
  matches: "Matching pages",
  images: "Fetched images",
  queued: "Queued addresses",
  errors: "Addresses with errors",
  in_doubt: "Addresses in doubt",
};

const name = crawlOfPage();
const { count = "fetched", kind, reason } = Object.fromEntries(new URLSearchParams(location.search));
const table = new PagedTable(byId("urls"), "Addresses", { Address: "wide", Kind: "", State: "" }, load);
const loadingUrls = newestOnly();

const row = (url) => [
  [urlLink(url.url), url.cause && el("div", { class: "hint" }, sentence(url.cause))],
  url.kind,
  urlState(url),
];

function load() {
  loadingUrls(
    async (signal) => {
      const { urls, next } = await get(`${crawlPath(name)}/urls`, { count, kind, reason, after: table.start }, signal);
      table.show(urls.map(row), next, empty("There are none"));
    },
    (error) => fill(byId("urls"), failed(error, load)),
  );
}

await openPage("Crawls");
const title = TITLES[count] ?? `Left out: ${kind ? `${kind}s` : "addresses"} ${count}${reason ? ` (${spaced(reason)})` : ""}`;
document.title = `${title} · ${name} · shapecrawl`;
say(byId("title"), title);
Object.assign(byId("back"), { href: `/${crawlPath(name)}`, textContent: name });
load();
