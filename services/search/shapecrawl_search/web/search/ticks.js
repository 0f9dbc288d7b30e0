// Results that were ticked for an export. They gather across searches, for as long as the tab is open.

import { apiPath } from "../common/api.js";
import { button, el, fill } from "../common/dom.js";
import { number } from "../common/format.js";

const KEPT = "ticked results";
const MOST_SHOWN = 6;

export class Ticks {
  #ticked = new Set(recall());

  constructor(bar, onExport) {
    Object.assign(this, { bar, onExport });
    this.#draw();
  }

  get hashes() {
    return [...this.#ticked];
  }

  boxFor(id, name) {
    const box = el("input", {
      type: "checkbox",
      value: id,
      checked: this.#ticked.has(id),
      "aria-label": `Tick for export: ${name}`,
      onchange: () => this.#set([id], box.checked),
    });
    return el("label", { class: "tick", title: "Tick for export" }, box);
  }

  #set(ids, isTicked) {
    for (const id of ids) isTicked ? this.#ticked.add(id) : this.#ticked.delete(id);
    remember(this.hashes);
    this.#draw();
  }

  #draw() {
    for (const box of boxes()) box.checked = this.#ticked.has(box.value);
    const chip = (id) =>
      button(el("img", { src: apiPath(`images/${id}/thumbnail`), alt: "" }), () => this.#set([id], false), {
        class: "marked accent",
        title: "Untick this result",
      });
    const tickPage = () => this.#set(boxes().map((box) => box.value), true);
    this.bar.hidden = !this.#ticked.size;
    fill(
      this.bar,
      el("div", { class: "row" }, this.hashes.slice(-MOST_SHOWN).map(chip), `${number(this.#ticked.size)} ticked`),
      el(
        "div",
        { class: "row" },
        button("Tick page", tickPage, { title: "Tick every result on this page" }),
        button("Untick", () => this.#set(this.hashes, false), { title: "Untick all results" }),
        button("Export", this.onExport, { class: "primary", "aria-label": "Export ticked" }),
      ),
    );
  }
}

const boxes = () => [...document.querySelectorAll(".tick input")];

function recall() {
  try {
    return JSON.parse(sessionStorage.getItem(KEPT)) ?? [];
  } catch {
    return [];
  }
}

function remember(hashes) {
  try {
    sessionStorage.setItem(KEPT, JSON.stringify(hashes));
  } catch {
    // The browser is set to keep nothing, so the ticks last until the page is left.
  }
}
