// All crawls, beside the form that starts one.

import { get } from "../common/api.js";
import { byId, el, fill, refresh, say } from "../common/dom.js";
import { BUSY, IDLE, poll, troubleText } from "../common/polling.js";
import { openPage } from "../common/shell.js";
import { empty, loading } from "../common/states.js";
import { offerChoices } from "./crawl-form.js";
import { obstacleNotices } from "./obstacles.js";
import { crawlPath } from "./paths.js";
import { controls, isBusy, likeText, progressView, stateBadge } from "./standing.js";
import { storedWork } from "./stored-work.js";

const panels = new Map();

/** A panel lasts while its figures change, so that a button is not replaced in the middle of a click. */
function panel(crawl) {
  if (!panels.has(crawl.name))
    panels.set(crawl.name, el("article", { class: "panel", "aria-label": crawl.name }));
  const title = el(
    "h2",
    {},
    el("a", { href: `/${crawlPath(crawl.name)}`, "data-key": `open ${crawl.name}` }, crawl.name),
  );
  refresh(
    panels.get(crawl.name),
    el(
      "div",
      { class: "heading" },
      el("div", { class: "row" }, title, stateBadge(crawl)),
      el(
        "div",
        { class: "row" },
        controls(crawl, () => updateNow()),
      ),
    ),
    crawl.settings.topic && el("p", { class: "hint" }, `Topic: ${crawl.settings.topic}`),
    likeText(crawl) && el("p", { class: "hint" }, likeText(crawl)),
    obstacleNotices(crawl, () => updateNow()),
    progressView(crawl),
  );
  return panels.get(crawl.name);
}

async function update(signal) {
  const answer = await get("crawls", {}, signal);
  const none = empty(
    "No crawls yet",
    "A crawl starts from a few addresses, follows their links and keeps the images.",
  );
  offerChoices(answer);
  refresh(byId("list"), answer.crawls.length ? answer.crawls.map(panel) : none);
  const isWorking = await updateWork(signal);
  return isWorking || answer.crawls.some(isBusy) ? BUSY : IDLE;
}

await openPage("Crawls");
fill(byId("list"), loading());
const updateWork = storedWork(byId("work"), { onChange: () => updateNow() });
const updateNow = poll(update, (error) => say(byId("trouble"), troubleText(error)));
