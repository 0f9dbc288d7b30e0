// A crawl's seeds and settings, and the form that changes them.

import { get, send } from "../common/api.js";
import { byId, el, fill, refresh, say } from "../common/dom.js";
import { FURTHER, RARE, SEEDS, USUAL } from "./fields.js";
import { crawlPath, urlsAddress } from "./paths.js";
import { SettingsForm } from "./settings-form.js";
import { urlLink, urlState } from "./words.js";

const MOST_SEEDS = 5;

/** Returns the function that brings them up to date. */
export function crawlSettings(name, onChange) {
  const form = new SettingsForm(byId("change-crawl"));
  const seeds = { ...SEEDS, label: "Add seeds", hint: "One a line. One that has failed is tried again.", lines: 2 };
  const { topic, ...bounds } = USUAL;
  fill(byId("usual"), form.group({ ...bounds, ...FURTHER, topic, seeds }));
  fill(byId("further"), form.group(RARE));
  byId("editable").disabled = document.body.dataset.access !== "write";

  form.onSubmit(async ({ seeds = [], ...settings }) => {
    say(byId("saved"), "");
    if (!seeds.length && !Object.keys(settings).length) return say(byId("saved"), "Nothing was changed.");
    const answer = await send("PATCH", crawlPath(name), { settings, seeds });
    const isHalted = answer.state && answer.state !== "running";
    say(byId("saved"), answer.detail ?? (isHalted ? "Saved. Resume the crawl to go on." : "Saved."));
    form.settle();
    onChange();
  });
  // A notice links to the setting that it speaks of.
  const revealLinked = (hash) => hash && form.reveal(hash.slice(1));
  addEventListener("click", ({ target }) => target.pathname === location.pathname && revealLinked(target.hash));

  let isFirst = true;
  return async ({ settings }, signal) => {
    const [{ urls, next }, choices] = await Promise.all([
      get(`${crawlPath(name)}/urls`, { count: "seeds", limit: MOST_SEEDS }, signal),
      isFirst && get("crawls", {}, signal),
    ]);
    refresh(
      byId("seed-list"),
      urls.map((seed) => el("li", {}, urlLink(seed.url), " ", urlState(seed))),
      next && el("li", {}, el("a", { href: urlsAddress(name, { count: "seeds" }) }, "All seeds")),
      !urls.length && el("li", { class: "hint" }, "It has none."),
    );
    form.offerStrategies([...(choices.strategies ?? []), settings.strategy ?? ""]);
    form.show({ ...settings, outlines: settings.best_outlines ? "best" : settings.outlines });
    if (isFirst) revealLinked(location.hash);
    isFirst = false;
  };
}
