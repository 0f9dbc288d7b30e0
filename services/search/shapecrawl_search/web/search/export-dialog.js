// The export dialog. The server counts each choice before it can be downloaded.

import { newestOnly, send } from "../common/api.js";
import { byId, el, fill, refresh } from "../common/dom.js";
import { counted, number } from "../common/format.js";
import { failed } from "../common/states.js";
import { readAddress, readable } from "./address.js";
import { NARROWING, choicesFor, foldsCopies, holdsPictures, requestOf } from "./export-request.js";
import { decimal, showValue } from "./query-form.js";
import { PAGE_SIZE } from "./results.js";
import { inPageWords } from "./wording.js";

const TYPING_MILLISECONDS = 300;
const MOST_RESULTS = 1000;

const [dialog, form, plan, download] = ["export-dialog", "export-form", "export-plan", "download"].map(byId);
const fields = form.elements;
const counting = newestOnly();

export class ExportDialog {
  #timer;
  #lists = {};

  /** `narrow` gives the page's search other filters, so that the screen goes on showing what is exported. */
  constructor({ marks, ticks, shownAnswer, narrow }) {
    Object.assign(this, { marks, ticks, shownAnswer, narrow });
    const twin = (name) => byId("query").elements[name].closest("label").cloneNode(true);
    fill(byId("export-filters"), NARROWING.map(twin));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", ({ target }) => this.#changed(target));
    byId("export-close").addEventListener("click", () => dialog.close());
    addEventListener("popstate", () => dialog.close());
  }

  open() {
    const [query, { marks, ticks }] = [readAddress(), this];
    const onPage = this.shownAnswer().results.map(({ sha256 }) => sha256);
    // Refining would reorder the results, so until then the page can be had as it stands.
    const page = marks.arePending ? onPage.filter((sha256) => !marks.isBad(sha256)) : [];
    const lists = Object.entries({ ticked: ticks.hashes, page });
    this.#lists = Object.fromEntries(lists.filter(([, hashes]) => hashes.length));
    for (const name of NARROWING) showValue(fields[name], query[name]);
    fields.top.value = Math.min(Number(query.offset) + PAGE_SIZE, MOST_RESULTS);
    fill(fields.what);
    this.#offer(query);
    this.#chosen();
    dialog.showModal();
    this.#count();
  }

  #offer(query) {
    const choices = Object.entries(choicesFor(query, this.#lists));
    refresh(
      fields.what,
      choices.map(([value, label]) => el("option", { value }, label)),
    );
  }

  #chosen() {
    const what = fields.what.value;
    fields.unique.checked = foldsCopies(what, readAddress());
    if (!this.#lists[what]) this.marks.apply();
    const scores = this.shownAnswer().results.map(({ score }) => score);
    fields.min_score.value = scores.length ? Math.floor(100 * Math.min(...scores)) / 100 : 0;
  }

  #changed(field) {
    if (field === fields.what) this.#chosen();
    counting(() => this.#showWaiting());
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => (this.#applyFilters(), this.#count()), TYPING_MILLISECONDS);
  }

  #applyFilters() {
    const typed = Object.fromEntries(NARROWING.map((name) => [name, fields[name].value.trim()]));
    typed.min_confidence = decimal(typed.min_confidence);
    const query = readAddress();
    if (NARROWING.every((name) => typed[name] === query[name])) return;
    this.narrow(typed);
    this.#offer(readAddress());
  }

  #showWaiting() {
    const shown = {
      top: fields.what.value === "best",
      min_score: fields.what.value === "score",
      resize: holdsPictures(fields.extension.value),
    };
    for (const [name, is] of Object.entries(shown)) fields[name].closest("label").hidden = !is;
    offerDownload(null);
    fill(plan, el("p", { class: "hint" }, "Counting…"));
    markRefused({});
  }

  #count() {
    this.#showWaiting();
    const request = requestOf(fields, readAddress(), this.#lists);
    counting(
      async (signal) => {
        const answer = await send("POST", "exports", request, signal);
        const notices = answer.notices.filter((notice) => !this.shownAnswer().notices.includes(notice));
        showPlan({ ...answer, notices }, request);
      },
      (error) => {
        markRefused(error.fields);
        fill(plan, failed(inPageWords(error, form), () => this.#count()));
      },
    );
  }
}

function markRefused(refused) {
  for (const field of form.querySelectorAll("[name]")) field.setAttribute("aria-invalid", field.name in refused);
  if (NARROWING.some((name) => name in refused)) byId("export-filters").parentElement.open = true;
}

function offerDownload(path) {
  if (path) download.href = path;
  else download.removeAttribute("href");
  download.setAttribute("aria-disabled", !path);
}

function showPlan({ count, left_out: leftOut, notices, download: path }, { extension, good = [], bad = [] }) {
  const things = counted(count, holdsPictures(extension) ? "picture" : "record");
  const marked = good.length + bad.length > 0;
  fill(
    plan,
    el("strong", {}, count ? `${things} will be exported.` : "There is nothing to export."),
    marked && el("p", { class: "hint" }, `Refined by your marks: ${good.length} good, ${bad.length} bad.`),
    leftOut.map(omission),
    notices.map((notice) => el("p", { class: "hint" }, notice)),
  );
  offerDownload(count > 0 && path);
}

function omission({ reason, count, message, images }) {
  const item = ({ sha256, url }) => {
    const name = readable(url) || sha256.slice(0, 12);
    return el("li", {}, reason === "unknown" ? name : el("a", { href: `/images/${sha256}`, target: "_blank" }, name));
  };
  const gone = `${counted(count, "image")} that the server no longer has.`;
  return el(
    "details",
    { class: "notice warn" },
    el("summary", {}, `Left out: ${reason === "unknown" ? gone : message}`),
    el("ul", {}, images.map(item), count > images.length && el("li", {}, `and ${number(count - images.length)} more`)),
  );
}
