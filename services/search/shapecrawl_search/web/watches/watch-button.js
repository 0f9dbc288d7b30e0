// The "Watch this search" button and its dialog.

import { send } from "../common/api.js";
import { button, el, fill, say } from "../common/dom.js";
import { ownCrawls } from "../common/shell.js";
import { polygonPoints, strokesIn } from "../search/address.js";

const NOT_WATCHED = ["good", "bad", "offset", "limit"];

/** From a search as the page's address holds it to the JSON that the API takes. */
function searchIn(query) {
  const given = Object.entries(query).filter(([name, value]) => value !== "" && !NOT_WATCHED.includes(name));
  const search = Object.fromEntries(given);
  if (search.polygon) search.polygon = polygonPoints(search.polygon);
  if (search.strokes) search.strokes = strokesIn(search.strokes);
  return search;
}

const field = (label, input, hint) =>
  el("label", { class: "field" }, label, input, hint && el("span", { class: "hint" }, hint));

function form(query, dialog) {
  const name = el("input", { required: true, maxlength: 64, autocomplete: "off" });
  name.value = (query.text ?? "").replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 64);
  const score = el("input", { type: "number", min: 0, max: 1, step: "any", value: query.min_score });
  const webhook = el("input", { type: "url", autocomplete: "off" });
  const crawl = ownCrawls() && !query.crawl && el("input", { required: true, placeholder: ownCrawls() });
  const problem = el("p", { class: "field-error", role: "alert" });
  const submit = el("button", { class: "primary" }, "Watch");
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    const search = { ...searchIn(query), min_score: score.value === "" ? null : Number(score.value) };
    if (crawl) search.crawl = crawl.value.trim();
    try {
      const made = await send("POST", "watches", { name: name.value.trim(), search, webhook: webhook.value });
      fill(dialog, outcome(made, dialog)).querySelector("a").focus();
    } catch (error) {
      say(problem, Object.values(error.fields ?? {})[0] ?? error.message);
      submit.disabled = false;
    }
  }
  return el(
    "form",
    { onsubmit },
    el("h2", {}, "Watch this search"),
    el("p", {}, "From now on, each new image that matches is listed under Watches."),
    (query.good?.length > 0 || query.bad?.length > 0) &&
      el("p", { class: "notice warn" }, "Your marks are not part of the watch."),
    field("Name", name),
    Boolean(crawl) && field("Crawl", crawl, "With this token, a watch is for one of your crawls."),
    field("Least score", score, "From 0 to 1. If empty, one is chosen that suits this kind of search."),
    field("Webhook", webhook, "Optional. This address is called with each match."),
    problem,
    el("div", { class: "row" }, submit, button("Cancel", () => dialog.close())),
  );
}

/** `made` has only a `detail` if the request still waits. */
function outcome(made, dialog) {
  const href = made.name ? `/watches/${encodeURIComponent(made.name)}` : "/watches";
  return el(
    "div",
    {},
    el("h2", {}, made.name ? `Watching as ${made.name}` : "The watch is on its way"),
    el("p", {}, made.detail ?? `Looks for: ${made.about}, with a score from ${made.min_score}.`),
    made.webhook && el("p", {}, "The calls are signed with ", el("code", {}, made.webhook.secret)),
    el(
      "div",
      { class: "row" },
      el("a", { class: "button primary", href }, "See its matches"),
      button("Close", () => dialog.close()),
    ),
  );
}

/** `currentSearch` returns the search that is on screen, as `readAddress` does. */
export function watchButton(currentSearch) {
  function open() {
    const dialog = el("dialog", {
      class: "panel watch-dialog",
      "aria-label": "Watch this search",
      onclose: () => dialog.remove(),
    });
    document.body.append(fill(dialog, form(currentSearch(), dialog)));
    dialog.showModal();
  }
  return button("Watch this search", open, { class: "for-writers" });
}
