// The export dialog. The server counts each choice before it can be downloaded.

import { newestOnly, send } from "../common/api.js";
import { byId, el, fill, refresh } from "../common/dom.js";
import { counted, number } from "../common/format.js";
import { failed } from "../common/states.js";
import { readAddress, readable } from "./address.js";
import { NARROWING, choicesFor, foldsCopies, holdsPictures, requestOf } from "./export-request.js";
import { decimal, showValue } from "./query-form.js";
import { inPageWords } from "./wording.js";

const TYPING_MILLISECONDS = 300;
const MOST_RESULTS = 1000;

const [dialog, form, plan, download] = ["export-dialog", "export-form", "export-plan", "download"].map(byId);
const fields = form.elements;
const counting = newestOnly();

export class ExportDialog {
  #timer;

  /** `narrow` gives the page's search other filters, so that the screen goes on showing what is exported. */
  constructor(ticked, narrow) {
    Object.assign(this, { ticked, narrow });
    const twin = (name) => byId("query").elements[name].closest("label").cloneNode(true);
    fill(byId("export-filters"), NARROWING.map(twin));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", ({ target }) => this.#changed(target));
    byId("export-close").addEventListener("click", () => dialog.close());
    addEventListener("popstate", () => dialog.close());
  }

  /** `seen` is how many results stand on this page and before it. */
  open(seen) {
    const query = readAddress();
    for (const name of NARROWING) showValue(fields[name], query[name]);
    fields.top.value = Math.min(seen, MOST_RESULTS);
    fill(fields.what);
    this.#offer(query);
    fields.unique.checked = foldsCopies(fields.what.value, query);
    dialog.showModal();
    this.#count();
  }

  #offer(query) {
    const choices = Object.entries(choicesFor(query, this.ticked()));
    refresh(
      fields.what,
      choices.map(([value, label]) => el("option", { value }, label)),
    );
  }

  #changed(field) {
    if (field === fields.what) fields.unique.checked = foldsCopies(field.value, readAddress());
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
    const request = requestOf(fields, readAddress(), this.ticked());
    counting(
      async (signal) => showPlan(await send("POST", "exports", request, signal), request),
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
    marked && el("p", { class: "hint" }, `By your marks: ${good.length} good, and ${bad.length} bad and left out.`),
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
