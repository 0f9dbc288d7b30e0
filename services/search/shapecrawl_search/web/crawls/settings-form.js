// What the forms that start and change a crawl share. The API judges the values, and its errors go beside their fields.

import { byId, el, say } from "../common/dom.js";
import { complainIn } from "../common/states.js";

const BARE_HOST = /^((?:https?:\/\/)?[\w-]+(?:\.[\w-]+)+(?::\d+)?)[,;]?\s+(.+)/i;

/** A space may belong to an address. It parts two only before a clear start, or behind a bare host. */
function seedsIn(line) {
  const parts = line.trim().replace(/[,;]$/, "").split(/[,;]?\s+(?=https?:\/\/|www\.)|[,;](?=https?:\/\/)|\t/i);
  return parts.flatMap((part) => {
    const [, host, rest] = part.match(BARE_HOST) ?? [];
    return host ? [host, ...seedsIn(rest)] : part;
  });
}

const rounded = (value) => Number(value.toPrecision(15));

function control(name, { options, lines, inputmode, placeholder }) {
  const id = `field-${name}`;
  const shared = { id, name, "aria-describedby": `${id}-error ${id}-hint` };
  if (options) {
    const option = ([value, label]) => el("option", { value }, label);
    return el("select", shared, Object.entries(options).map(option));
  }
  const typed = { ...shared, placeholder, autocapitalize: "off" };
  if (lines) return el("textarea", { ...typed, rows: lines, spellcheck: "false" });
  return el("input", { ...typed, inputmode, autocomplete: "off" });
}

function showError(input, message) {
  say(byId(`${input.id}-error`), message);
  input.setAttribute("aria-invalid", Boolean(message));
}

export class SettingsForm {
  #fields = new Map();

  constructor(form) {
    this.form = form;
  }

  /** Builds these fields, to be put into the form. */
  group(fields) {
    const field = ([name, about]) => {
      const input = control(name, about);
      input.addEventListener("input", () => showError(input, ""));
      this.#fields.set(name, { ...about, input });
      return el(
        "div",
        { class: about.isWide ? "field whole" : "field" },
        el("label", { for: input.id }, about.label),
        input,
        el("p", { id: `${input.id}-error`, class: "field-error" }),
        about.hint && el("p", { id: `${input.id}-hint`, class: "hint" }, about.hint),
      );
    };
    return el("div", { class: "fields" }, Object.entries(fields).map(field));
  }

  input(name) {
    return this.#fields.get(name)?.input;
  }

  offerStrategies(names) {
    const select = this.input("strategy");
    const lacking = names.filter((name) => ![...select.options].some(({ value }) => value === name));
    select.append(...lacking.map((name) => el("option", { value: name }, name)));
  }

  /** Shows stored values. What the visitor has changed and not yet saved stays. */
  show(values) {
    for (const [name, field] of this.#fields) {
      const value = values[name] ?? "";
      const text = field.unit && value !== "" ? rounded(value / field.unit) : [value].flat().join("\n");
      const isEdited = field.shown !== undefined && field.input.value !== field.shown;
      if (!isEdited && field.input.value !== String(text)) field.input.value = text;
      field.shown = String(text);
    }
  }

  /** What was typed has been saved, so the next `show` may replace it. */
  settle() {
    for (const field of this.#fields.values()) delete field.shown;
  }

  /** The values that differ from those shown, or in a new form all that are given. */
  changes() {
    const changed = [...this.#fields].filter(([, { input, shown }]) => input.value !== (shown ?? ""));
    return Object.fromEntries(changed.map(([name]) => [name, this.#value(name)]));
  }

  #value(name) {
    const { input, lines, unit, none = null } = this.#fields.get(name);
    const text = input.value.trim();
    if (lines) {
      const items = text.split("\n").flatMap((line) => (name === "seeds" ? seedsIn(line) : line));
      return items.map((item) => item.trim()).filter(Boolean);
    }
    if (!text || !unit) return text || none;
    const isWhole = input.inputMode === "numeric";
    const plain = isWhole ? text.replace(/(?<=\d)[ ,](?=\d{3}\b)/g, "") : text.replace(/,(?=\d\d?$)/, ".");
    const value = rounded(plain * unit);
    // What is no number goes as typed, for the API to refuse.
    return Number.isFinite(value) ? value : text;
  }

  reveal(name) {
    const input = this.input(name);
    for (const details of document.querySelectorAll("details")) details.open ||= details.contains(input);
    input?.focus();
  }

  /** `send` gets the changes. */
  onSubmit(send) {
    this.form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const submit = this.form.querySelector("button");
      if (submit.disabled) return;
      submit.disabled = true;
      this.#showErrors({ fields: {}, message: "" });
      try {
        await send(this.changes());
      } catch (error) {
        this.#showErrors(error);
      } finally {
        submit.disabled = false;
      }
    });
  }

  #showErrors(error) {
    for (const [name, { input }] of this.#fields) showError(input, error.fields[name] ?? "");
    const wrong = [...this.#fields.keys()].filter((name) => name in error.fields);
    complainIn(byId("form-error"), wrong.length ? { message: "" } : error);
    wrong.reverse().forEach((name) => this.reveal(name));
  }
}
