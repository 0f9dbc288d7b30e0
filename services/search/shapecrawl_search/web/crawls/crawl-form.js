// The form that starts a crawl. The API judges the values, and its errors go beside their fields.

import { send } from "../common/api.js";
import { byId, el, say } from "../common/dom.js";
import { crawlPath } from "./standing.js";

const form = byId("new-crawl");
const inputs = [...form.querySelectorAll("[name]")];

/** Takes the API's list of crawls, which also says what may be chosen. */
export function offerChoices({ strategies, least_delay: leastDelay }) {
  const { strategy, delay } = form.elements;
  if (strategy.length === 1)
    strategy.append(...strategies.map((name) => el("option", { value: name }, name)));
  delay.placeholder = Math.max(leastDelay, 1);
}

function typedValue(input) {
  const text = input.value.trim();
  if (input.name === "seeds") return text.split(/[,;]?\s+|[,;](?=https?:\/\/)/).filter(Boolean);
  if (!text) return undefined;
  if (input.name === "exclude")
    return text
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  if (!input.dataset.unit) return text;
  const isWhole = input.inputMode === "numeric";
  const plain = isWhole ? text.replace(/(?<=\d)[ ,](?=\d{3}\b)/g, "") : text.replace(/,(?=\d\d?$)/, ".");
  const value = Number((plain * input.dataset.unit).toPrecision(15));
  // What is no number goes as typed, for the API to refuse.
  return Number.isFinite(value) ? value : text;
}

function showError(input, message) {
  say(byId(`${input.id}-error`), message);
  input.setAttribute("aria-invalid", Boolean(message));
}

function showErrors(error) {
  for (const input of inputs) showError(input, error.fields[input.name] ?? "");
  const wrong = inputs.filter((input) => input.name in error.fields);
  say(byId("form-error"), wrong.length ? "" : error.message);
  for (const input of wrong) input.closest("details")?.setAttribute("open", "");
  wrong[0]?.focus();
}

async function start(event) {
  event.preventDefault();
  const submit = form.querySelector("button");
  const { seeds, name, ...settings } = Object.fromEntries(inputs.map((one) => [one.name, typedValue(one)]));
  submit.disabled = true;
  try {
    const started = await send("POST", "crawls", { name, seeds, settings });
    if (started.name) location.assign(`/${crawlPath(started.name)}`);
    else say(byId("form-error"), started.detail);
  } catch (error) {
    showErrors(error);
  } finally {
    submit.disabled = false;
  }
}

for (const input of inputs) {
  input.after(el("p", { id: `${input.id}-error`, class: "field-error" }));
  input.parentElement.querySelector(".hint")?.setAttribute("id", `${input.id}-hint`);
  input.setAttribute("aria-describedby", `${input.id}-error ${input.id}-hint`);
  input.addEventListener("input", () => showError(input, ""));
}
form.addEventListener("submit", start);
