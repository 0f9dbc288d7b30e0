// The search page. The address is its state: every change goes there first, and `render` follows it.

import { get, newestOnly, whenBack } from "../common/api.js";
import { byId, el, fill, say } from "../common/dom.js";
import { openPage } from "../common/shell.js";
import { complainIn, failed, loading } from "../common/states.js";
import { watchButton } from "../watches/watch-button.js";
import { NO_MARKS, addressOf, asksAnything, readAddress } from "./address.js";
import { browse } from "./browse.js";
import { comparisonsFor } from "./comparisons.js";
import { crawlLink, offerCrawl } from "./crawl-button.js";
import { exampleView, onImageFile, upload } from "./example.js";
import { ExportDialog } from "./export-dialog.js";
import { Marks } from "./marks.js";
import { noResults } from "./no-results.js";
import { presetButtons } from "./presets.js";
import { markRefused, offerCrawls, showQuery, typedQuery } from "./query-form.js";
import { forgetDrawing, remarks } from "./remarks.js";
import { PAGE_SIZE, resultsView } from "./results.js";
import { offerResults, revealResults } from "./reveal.js";
import { Sketchpad } from "./sketchpad.js";
import { Ticks } from "./ticks.js";
import { inPageWords, totalOf } from "./wording.js";

const NO_EXAMPLE = { strokes: "", polygon: "", like: "", sketch: "", shape: "", ...NO_MARKS };

const NO_ANSWER = { results: [], notices: [] };
const REVEAL = { reveal: true };

const [results, status, example] = ["results", "status", "example"].map(byId);
const [searching, previewing, uploading] = [newestOnly(), newestOnly(), newestOnly()];
const pad = new Sketchpad(byId("pad"), useDrawing);
const marks = new Marks(byId("marks"), (lists) => (change(lists, REVEAL), showTop()), offerCrawlWithMarks);
const ticks = new Ticks(byId("ticks"), () => exporting.open());
let shownAnswer = NO_ANSWER;
const exporting = new ExportDialog({
  marks,
  ticks,
  shownAnswer: () => shownAnswer,
  narrow: (filters) => go(addressOf({ ...readAddress(), ...filters, offset: "" })),
});
const watch = watchButton(readAddress);
const complain = (error) => complainIn(byId("query-error"), inPageWords(error, byId("query")));

function offerCrawlWithMarks() {
  offerCrawl({ ...readAddress(), good: marks.good });
}

function go(address, options) {
  if (address !== addressOf(readAddress())) history.pushState(null, "", address);
  render(options);
}

function change(changes, options) {
  const [before, typed] = [readAddress(), typedQuery()];
  // Marks are verdicts on one search's results. Other words make another search.
  const isNew = typed.text !== before.text.trim();
  const query = { ...before, ...typed, ...(isNew && NO_MARKS), offset: "", ...changes };
  if (!(query.by in comparisonsFor(query))) query.by = "";
  const keepsCrops = !("like" in changes) && ["colour", "texture"].includes(query.by);
  go(addressOf(keepsCrops ? query : { ...query, face: "", crops: "" }), options);
}

function useDrawing() {
  // What was chosen for words or for an image does not carry over to a new drawing.
  const { strokes, polygon, by: chosen } = readAddress();
  const by = !pad.isEmpty && (strokes || polygon) ? chosen : "";
  change({ ...NO_EXAMPLE, ...pad.asked(by), by });
}

const useOutline = (polygon) =>
  change({ ...NO_EXAMPLE, polygon, by: typedQuery().by === "part" ? "part" : "" }, REVEAL);

const useComparison = () => change(pad.isEmpty ? {} : pad.asked(typedQuery().by));

function useFile(file) {
  say(byId("query-error"), "");
  byId("pad").setAttribute("aria-busy", "true");
  const task = async (signal) => change({ ...NO_EXAMPLE, like: await upload(file, signal) }, REVEAL);
  uploading(task, (error) => (stopUploading(), complain(error)));
}

function stopUploading() {
  uploading(() => byId("pad").removeAttribute("aria-busy"));
}

function showTop() {
  status.focus({ preventScroll: true });
  status.scrollIntoView({ block: "nearest" });
}

function render({ reveal = false } = {}) {
  const query = readAddress();
  document.title = `${query.text || "Search"} · shapecrawl`;
  stopUploading();
  say(byId("query-error"), "");
  showQuery(query);
  showExample(query);
  marks.show(query);
  byId("start-over").hidden = !asksAnything(query);
  // Marks are no part of a watch, so they alone leave nothing to watch.
  watch.hidden = !asksAnything({ ...query, ...NO_MARKS });
  offerCrawlWithMarks();
  results.setAttribute("aria-busy", "true");
  say(status, asksAnything(query) ? "Searching…" : "");
  const show = (found) => {
    shownAnswer = found.answer ?? NO_ANSWER;
    say(status, found.status);
    fill(results, found.view).removeAttribute("aria-busy");
    byId("export").hidden = !results.querySelector(".tile");
    const outcome = found.answer ? "See the results" : found.status || "That did not work";
    offerResults(asksAnything(query) ? outcome : "");
    if (reveal && asksAnything(query)) revealResults();
  };
  searching(
    async (signal) => show(await (asksAnything(query) ? search(query, signal) : browse(query.crawl, signal))),
    (error) => {
      markRefused(error.fields);
      show({ status: "", view: failed(inPageWords(error, byId("query")), () => render()) });
    },
  );
}

function showExample(query) {
  pad.show(query);
  if (!query.strokes) forgetDrawing();
  example.hidden = !query.like;
  byId("undo").disabled = pad.isEmpty;
  byId("clear").disabled = pad.isEmpty && !query.like;
  previewing(
    async (signal) => fill(example, query.like && (await exampleView(query, signal))),
    () => fill(example, el("p", { class: "pad-hint" }, "The example cannot be shown.")),
  );
}

async function search(query, signal) {
  const answer = await get("search", { ...query, limit: PAGE_SIZE }, signal);
  const said = remarks(answer, query);
  if (answer.silhouette) pad.tint(answer.silhouette);
  if (!answer.results.length) return { status: "No results", view: [said, noResults(answer, query)] };
  return { answer, status: totalOf(answer, query), view: [said, resultsView(answer, query, marks, ticks)] };
}

function listCrawls() {
  newestOnly()(offerCrawls, (error) => (error.isOutage ? whenBack(listCrawls) : complain(error)));
}

/** Links to other searches stay on this page. */
function followLink(event) {
  const link = event.target.closest("main a");
  if (link?.origin !== location.origin || link.pathname !== "/") return;
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.pathname + link.search, REVEAL);
  showTop();
}

await openPage("Search");
fill(byId("presets"), presetButtons(useOutline));
fill(results, loading());
byId("start-over").before(watch, crawlLink);
onImageFile(useFile);
byId("undo").addEventListener("click", () => pad.undo());
byId("clear").addEventListener("click", () => pad.clear());
byId("query").addEventListener("submit", (event) => (event.preventDefault(), change({}, REVEAL)));
byId("by-field").addEventListener("change", useComparison);
for (const id of ["sketch-field", "filters"]) byId(id).addEventListener("change", () => change({}));
addEventListener("click", followLink);
byId("export").addEventListener("click", () => exporting.open());
addEventListener("popstate", () => render());
render(REVEAL);
listCrawls();
