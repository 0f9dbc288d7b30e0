// The search page. The address is its state: every change goes there first, and `render` follows it.

import { get, newestOnly } from "../common/api.js";
import { byId, el, fill, say } from "../common/dom.js";
import { counted } from "../common/format.js";
import { openPage } from "../common/shell.js";
import { empty, failed, loading } from "../common/states.js";
import { addressOf, asksAnything, readAddress } from "./address.js";
import { browse } from "./browse.js";
import { exampleView, onImageFile, upload } from "./example.js";
import { exportLinks } from "./exports.js";
import { Marks } from "./marks.js";
import { presetButtons } from "./presets.js";
import { markRefused, offerCrawls, showQuery, typedQuery } from "./query-form.js";
import { PAGE_SIZE, resultsView } from "./results.js";
import { Sketchpad } from "./sketchpad.js";

const [results, status, example] = ["results", "status", "example"].map(byId);
const [searching, previewing, uploading] = [newestOnly(), newestOnly(), newestOnly()];
const pad = new Sketchpad(byId("pad"), useOutline);
const marks = new Marks(byId("marks"), (lists) => (change(lists), showTop()));
const complain = (error) => say(byId("query-error"), error.message);

function go(address) {
  if (address !== addressOf(readAddress())) history.pushState(null, "", address);
  render();
}

function change(changes) {
  const query = { ...readAddress(), ...typedQuery(), offset: "", ...changes };
  const keepsCrops = !("like" in changes) && ["colour", "texture"].includes(query.by);
  go(addressOf(keepsCrops ? query : { ...query, face: "", crops: "" }));
}

function useOutline(polygon) {
  const by = polygon && typedQuery().by === "part" ? "part" : "";
  change({ polygon, by, like: "", shape: "", good: [], bad: [] });
}

function useFile(file) {
  say(byId("query-error"), "");
  byId("pad").setAttribute("aria-busy", "true");
  const task = async (signal) =>
    change({ like: await upload(file, signal), polygon: "", shape: "", good: [], bad: [] });
  uploading(task, (error) => (stopUploading(), complain(error)));
}

function stopUploading() {
  uploading(() => byId("pad").removeAttribute("aria-busy"));
}

function showTop() {
  status.focus({ preventScroll: true });
  status.scrollIntoView({ block: "nearest" });
}

function render() {
  const query = readAddress();
  document.title = `${query.text || "Search"} · shapecrawl`;
  stopUploading();
  say(byId("query-error"), "");
  showQuery(query);
  showExample(query);
  marks.show(query);
  byId("result-tools").hidden = !asksAnything(query);
  fill(byId("exports"), exportLinks(query));
  results.setAttribute("aria-busy", "true");
  say(status, asksAnything(query) ? "Searching…" : "");
  searching(
    async (signal) => show(await (asksAnything(query) ? search(query, signal) : browse(query.crawl, signal))),
    (error) => (markRefused(error.fields), show({ status: "", view: failed(error, render) })),
  );
}

function show(found) {
  say(status, found.status);
  fill(results, found.view).removeAttribute("aria-busy");
}

function showExample(query) {
  pad.show(query.polygon);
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
  const [offset, count] = [Number(query.offset), answer.results.length];
  if (!count) return { status: "No results", view: empty("Nothing was found", adviceFor(query)) };
  const isAll = !offset && answer.next_offset === null;
  return {
    status: isAll ? counted(count, "result") : `Results ${offset + 1} to ${offset + count}`,
    view: resultsView(answer, query, marks),
  };
}

function adviceFor({ text, polygon, like }) {
  if (!polygon && !like) return "Try other words or fewer filters, or draw what you are after.";
  if (text) return "A result has to match the words too. Try without them.";
  return polygon
    ? "Try a plainer outline, or compare a part of a shape."
    : "Try comparing something else, or fewer filters.";
}

/** Links to other searches stay on this page. */
function followLink(event) {
  const link = event.target.closest("main a");
  if (link?.origin !== location.origin || link.pathname !== "/") return;
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.pathname + link.search);
  showTop();
}

await openPage("Search");
fill(byId("presets"), presetButtons(useOutline));
fill(results, loading());
onImageFile(useFile);
byId("undo").addEventListener("click", () => pad.undo());
byId("clear").addEventListener("click", () => pad.clear());
byId("query").addEventListener("submit", (event) => (event.preventDefault(), change({})));
for (const id of ["by-field", "filters"]) byId(id).addEventListener("change", () => change({}));
addEventListener("click", followLink);
addEventListener(
  "click",
  (event) => event.target.closest("#export summary") || (byId("export").open = false),
);
addEventListener("keydown", (event) => event.key === "Escape" && (byId("export").open = false));
addEventListener("popstate", render);
render();
newestOnly()(offerCrawls, complain);
