// What the server says beside its results: what it took a drawing for, and its notices.

import { el } from "../common/dom.js";
import { hasModels } from "../common/shell.js";
import { addressOf, filtersOf } from "./address.js";

const TOLD = "told of models";
let toldOfThisDrawing = false;

const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : part));

export function remarks({ taken_for: nouns, notices }, query) {
  const word = (text) => el("a", { class: "chip", href: addressOf({ text, ...filtersOf(query) }) }, text);
  return [
    isNews(notices, query) && notices.map((notice) => el("p", { class: "notice" }, withCode(notice))),
    nouns.length > 0 &&
      el(
        "div",
        { class: "row chips taken-for", role: "group", "aria-label": "Taken for" },
        el("span", { class: "hint" }, "Taken for"),
        nouns.map(word),
      ),
  ];
}

export const forgetDrawing = () => (toldOfThisDrawing = false);

/** That models would help is said once, but not taken away by the drawing's next stroke. */
function isNews(notices, query) {
  if (hasModels() || toldOfThisDrawing) return true;
  if (!notices.length || wasTold()) return false;
  toldOfThisDrawing = Boolean(query.strokes);
  return true;
}

function wasTold() {
  try {
    const was = localStorage.getItem(TOLD);
    localStorage.setItem(TOLD, "yes");
    return Boolean(was);
  } catch {
    // The browser is set to keep nothing.
    return false;
  }
}
