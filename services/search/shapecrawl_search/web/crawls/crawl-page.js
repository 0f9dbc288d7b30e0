// One crawl as it runs.

import { get, queryString } from "../common/api.js";
import { byId, el, fill, outsideLink, refresh, say } from "../common/dom.js";
import { counted, duration, percent, shortAddress, spaced } from "../common/format.js";
import { tile } from "../common/picture.js";
import { BUSY, IDLE, poll, troubleText } from "../common/polling.js";
import { openPage } from "../common/shell.js";
import { empty, failed, loading } from "../common/states.js";
import { shareChart } from "./chart.js";
import { crawlSettings } from "./crawl-settings.js";
import { hostTable } from "./host-table.js";
import { obstacleNotices } from "./obstacles.js";
import { crawlOfPage, crawlPath, urlsAddress } from "./paths.js";
import { controls, isBusy, likeText, matchesPages, progressView, stateBadge } from "./standing.js";
import { storedWork } from "./stored-work.js";
import { PagedTable } from "./table.js";

const SCOPES = {
  host: "Stays on its seeds’ hosts",
  domain: "Stays in its seeds’ domains",
  web: "Follows links to any site",
};

const name = crawlOfPage();
const pageTable = new PagedTable(byId("pages"), "Pages", { Page: "wide", Relevance: "figure" }, () =>
  updateNow(),
);
const updateHosts = hostTable(byId("hosts"), { crawl: name, limit: 10, onChange: () => updateNow() });

let wasBusy = false;

function showStanding(crawl) {
  const { topic, scope, delay, max_pages: mostPages } = crawl.settings;
  const about = [
    topic && `Topic: ${topic}`,
    likeText(crawl),
    SCOPES[scope],
    `${duration(delay)} between requests`,
    crawl.settings.faces && "Looks for faces",
    mostPages && `At most ${counted(mostPages, "page")}`,
    crawl.standing === "finished" && "Revisits go on until it is stopped",
  ];
  say(byId("about"), about.filter(Boolean).join(" · "));
  refresh(byId("state"), stateBadge(crawl));
  refresh(
    byId("controls"),
    controls(crawl, (done) => (done === "Delete" ? location.assign("/crawls") : updateNow())),
  );
  refresh(
    byId("obstacles"),
    obstacleNotices(crawl, () => updateNow()),
  );
  refresh(byId("progress"), progressView(crawl));
  const reason = ({ kind, state, reason, urls }) => {
    const href = urlsAddress(name, { count: state, kind, reason });
    return el("li", {}, el("a", { href }, `${counted(urls, kind)} ${state}: ${spaced(reason)}`));
  };
  refresh(
    byId("left-out"),
    crawl.left_out.length > 0 && [el("h2", {}, "Left out"), el("ul", {}, crawl.left_out.map(reason))],
  );
}

async function updateImages(crawl, signal) {
  const { results } = await get("images", { crawl: name, limit: 20 }, signal);
  byId("images").classList.toggle("tiles", results.length > 0);
  refresh(
    byId("images"),
    results.length
      ? results.map(tile)
      : empty(isBusy(crawl) ? "Images appear here as they arrive" : "No images were kept"),
  );
}

async function updateCharts(crawl, signal) {
  const { points } = await get(`${crawlPath(name)}/history`, {}, signal);
  const waiting = "Nothing has been measured yet.";
  const harvest = matchesPages(crawl)
    ? [points, "harvest_rate", waiting]
    : [[], "", "This crawl has no topic."];
  refresh(byId("harvest"), shareChart("Harvest rate", ...harvest));
  refresh(byId("freshness"), shareChart("Freshness", points, "freshness", waiting));
}

async function updatePages(crawl, signal) {
  const matching = matchesPages(crawl);
  const { pages, next } = await get(
    `${crawlPath(name)}/pages`,
    { matching, after: pageTable.start, limit: 10 },
    signal,
  );
  const row = ({ url, title, relevance }) => [
    [
      el("div", { dir: "auto" }, outsideLink(url, title || shortAddress(url))),
      title && el("small", {}, shortAddress(url)),
    ],
    matching && relevance != null ? percent(relevance) : "–",
  ];
  say(byId("pages-title"), matching ? "Matching pages" : "Pages");
  pageTable.show(
    pages.map(row),
    next,
    empty(matching ? "No page’s words have matched so far" : "No page has been fetched so far"),
  );
}

async function update(signal) {
  const crawl = await get(crawlPath(name), {}, signal);
  showStanding(crawl);
  byId("crawl").hidden = false;
  fill(byId("waiting"));
  const [isWorking] = await Promise.all([
    updateWork(signal),
    updateImages(crawl, signal),
    updateCharts(crawl, signal),
    updatePages(crawl, signal),
    updateHosts(signal),
    updateSettings(crawl, signal),
  ]);
  // One more quick round after the end, since the server keeps some answers for a moment.
  const wait = isBusy(crawl) || isWorking || wasBusy ? BUSY : IDLE;
  wasBusy = isBusy(crawl) || isWorking;
  return wait;
}

function showOutcome(error) {
  const isUnknown = error?.status === 404 || error?.status === 422;
  if (!error || isUnknown) byId("crawl").hidden = isUnknown;
  if (isUnknown) ["state", "controls"].forEach((id) => fill(byId(id)));
  refresh(byId("waiting"), isUnknown && failed(error));
  say(byId("trouble"), isUnknown ? "" : troubleText(error));
}

await openPage("Crawls");
document.title = `${name} · shapecrawl`;
say(byId("name"), name);
byId("search-link").href = `/${queryString({ crawl: name })}`;
fill(byId("waiting"), loading());
const updateWork = storedWork(byId("work"), { crawl: name, onChange: () => updateNow() });
const updateSettings = crawlSettings(name, () => updateNow());
const updateNow = poll(update, showOutcome);
