// Results marked good or bad. Marks gather until they are applied, so that results hold still meanwhile.

import { apiPath } from "../common/api.js";
import { button, el, fill } from "../common/dom.js";

const VERDICTS = { good: "Good", bad: "Bad" };

export class Marks {
  #verdicts = new Map();
  #applied = "";
  #query = "";

  constructor(bar, onRefine, onToggle) {
    Object.assign(this, { bar, onRefine, onToggle });
  }

  /** Marks that are not yet applied outlast a turn of the page or another filter, but no new query. */
  show({ good, bad, text, strokes, polygon, like }) {
    const query = JSON.stringify([good, bad, text, strokes, polygon, like]);
    if (query === this.#query) return;
    this.#query = query;
    this.#verdicts = new Map([...good.map((id) => [id, "good"]), ...bad.map((id) => [id, "bad"])]);
    this.#applied = JSON.stringify(this.#lists());
    this.#draw();
  }

  /** Whether there are marks that the results do not follow yet. */
  get arePending() {
    return JSON.stringify(this.#lists()) !== this.#applied;
  }

  get good() {
    return this.#lists().good;
  }

  isBad(id) {
    return this.#verdicts.get(id) === "bad";
  }

  apply() {
    if (this.arePending) this.onRefine(this.#lists());
  }

  buttonsFor(id, name) {
    return Object.entries(VERDICTS).map(([verdict, label]) =>
      button(verdict === "good" ? "✓" : "✕", () => this.#toggle(id, verdict), {
        class: `mark ${verdict}`,
        title: `${label} result`,
        "aria-label": `${label} result: ${name}`,
        "aria-pressed": String(this.#verdicts.get(id) === verdict),
        "data-image": id,
      }),
    );
  }

  #lists() {
    const having = (verdict) => [...this.#verdicts.keys()].filter((id) => this.#verdicts.get(id) === verdict);
    return { good: having("good"), bad: having("bad") };
  }

  #toggle(id, verdict) {
    if (this.#verdicts.get(id) === verdict) this.#verdicts.delete(id);
    else this.#verdicts.set(id, verdict);
    this.#draw();
    this.onToggle();
  }

  #draw() {
    for (const mark of document.querySelectorAll(".mark")) {
      mark.setAttribute("aria-pressed", mark.classList.contains(this.#verdicts.get(mark.dataset.image)));
    }
    const lists = this.#lists();
    const changed = this.arePending;
    const chip = ([id, verdict]) =>
      button(
        el("img", { src: apiPath(`images/${encodeURIComponent(id)}/thumbnail`), alt: "" }),
        () => this.#toggle(id, verdict),
        {
          class: `marked ${verdict}`,
          title: `Remove this ${verdict} mark`,
        },
      );
    this.bar.hidden = !changed && !this.#verdicts.size;
    fill(
      this.bar,
      el(
        "div",
        { class: "row" },
        [...this.#verdicts].map(chip),
        `${lists.good.length} good, ${lists.bad.length} bad`,
      ),
      el(
        "div",
        { class: "row" },
        button("Clear marks", () => (this.show({ good: [], bad: [] }), this.onRefine(this.#lists()))),
        button("Refine", () => this.onRefine(lists), { class: "primary", disabled: !changed }),
      ),
    );
  }
}
