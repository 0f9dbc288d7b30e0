// A table that is drawn again as its rows change, with buttons to turn its pages.

import { button, el, fill, refresh } from "../common/dom.js";
import { loading } from "../common/states.js";

export class PagedTable {
  /** Where each page up to the shown one starts. */
  #starts = [null];
  #next = null;

  /** `columns` maps each heading to the class of its cells. */
  constructor(container, label, columns, onTurn) {
    Object.assign(this, { container, classes: Object.values(columns), body: el("tbody") });
    const headings = Object.entries(columns).map(([name, kind]) =>
      el("th", { scope: "col", class: kind }, name),
    );
    const table = el("table", {}, el("thead", {}, el("tr", {}, headings)), this.body);
    this.frame = el("div", { class: "panel table", role: "region", "aria-label": label, tabindex: 0 }, table);
    const turn = (move) => () => {
      move();
      this.previous.disabled = this.next.disabled = true;
      onTurn();
    };
    this.previous = button(
      "Previous",
      turn(() => this.#starts.pop()),
    );
    this.next = button(
      "Next",
      turn(() => this.#starts.push(this.#next)),
    );
    this.pager = el(
      "nav",
      { class: "row pager", "aria-label": `More ${label.toLowerCase()}` },
      this.previous,
      this.next,
    );
    fill(container, loading());
  }

  get start() {
    return this.#starts.at(-1);
  }

  show(rows, next, ifEmpty) {
    this.#next = next;
    const row = (cells) =>
      el(
        "tr",
        {},
        cells.map((cell, at) => el("td", { class: this.classes[at] }, cell)),
      );
    refresh(this.body, rows.map(row));
    this.previous.disabled = this.#starts.length === 1;
    this.next.disabled = next === null;
    refresh(
      this.container,
      rows.length ? this.frame : ifEmpty,
      !(this.previous.disabled && this.next.disabled) && this.pager,
    );
  }
}
