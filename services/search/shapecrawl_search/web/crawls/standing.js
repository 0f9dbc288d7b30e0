// How a crawl stands, and the buttons that change it.

import { send } from "../common/api.js";
import { button, byId, el, say } from "../common/dom.js";
import { bytes, number } from "../common/format.js";
import { troubleNotices } from "./troubles.js";

const LIMITS = { max_pages: "page", max_images: "image", max_bytes: "size", max_time: "time" };

export const crawlPath = (name) => `crawls/${encodeURIComponent(name)}`;

export const isBusy = (crawl) => crawl.state === "running" && !crawl.done;

export const hasSubject = ({ settings }) => Boolean(settings.topic.trim() || settings.like.length);

export function stateBadge(crawl) {
  const badge = (kind, text) => el("span", { class: `badge ${kind}` }, text);
  if (isBusy(crawl)) return badge("accent live", "Running");
  if (crawl.state === "paused") return badge("warn", "Paused");
  if (crawl.state === "stopped") return badge("", "Stopped");
  if (crawl.blocked) return badge("bad", "Blocked by a site");
  return badge("good", crawl.limit ? `Finished at its ${LIMITS[crawl.limit]} limit` : "Finished");
}

export function controls({ name, state, blocked }, onChange) {
  const act = (label, key, method, path, question) => {
    const onclick = async () => {
      if (question && !confirm(question)) return;
      try {
        const answer = await send(method, crawlPath(name) + path);
        say(byId("refusal"), answer?.detail ?? "");
        onChange(label);
      } catch (error) {
        say(byId("refusal"), error.message);
      }
    };
    return button(label, onclick, {
      class: "for-writers",
      "aria-label": `${label} ${name}`,
      "data-key": `${key} ${name}`,
    });
  };
  return [
    blocked && state === "running" && act("Try again", "retry", "POST", "/resume"),
    state === "running" ? act("Pause", "pause", "POST", "/pause") : act("Resume", "pause", "POST", "/resume"),
    state === "stopped"
      ? act(
          "Delete",
          "stop",
          "DELETE",
          "",
          `Delete ${name}, with its pages and the images that only it found?`,
        )
      : act("Stop", "stop", "POST", "/stop"),
  ];
}

export function progressView(crawl) {
  const figure = (name, value) => el("div", {}, el("dt", {}, name), el("dd", {}, value));
  const finished = crawl.state === "running" && crawl.done && !crawl.blocked;
  const pagesLeft = Math.max((crawl.settings.max_pages ?? Infinity) - crawl.fetched, 0);
  const settled = crawl.fetched + crawl.images;
  const share = finished ? 1 : settled / (settled + Math.min(crawl.queued, pagesLeft) + 1);
  return [
    el("progress", { value: share.toFixed(3), "aria-label": "Share of the known work that is done" }),
    el(
      "dl",
      { class: "figures" },
      figure("Pages", number(crawl.fetched)),
      hasSubject(crawl) && figure("Matching", number(crawl.matches)),
      figure("Images", number(crawl.images)),
      figure("Queued", number(crawl.queued)),
      figure("Errors", number(crawl.errors)),
      crawl.in_doubt > 0 && figure("Of these, in doubt", number(crawl.in_doubt)),
      figure("Downloaded", bytes(crawl.bytes)),
    ),
    troubleNotices(crawl.troubled_hosts),
  ];
}
