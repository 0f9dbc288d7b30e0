// How a crawl stands, and the buttons that change it.

import { send } from "../common/api.js";
import { button, byId, el, say } from "../common/dom.js";
import { bytes, number } from "../common/format.js";
import { complainIn } from "../common/states.js";
import { crawlPath, urlsAddress } from "./paths.js";

const LIMITS = { max_pages: "page", max_images: "image", max_bytes: "size", max_time: "time" };
const BADGES = {
  running: ["accent live", "Running"],
  waiting: ["warn", "Waiting"],
  paused: ["warn", "Paused"],
  stopped: ["", "Stopped"],
  blocked: ["bad", "Blocked by a site"],
  failed: ["bad", "Failed"],
  incomplete: ["warn", "Ended without some seeds"],
  finished: ["good", "Finished"],
};

export const isBusy = (crawl) => crawl.state === "running" && !crawl.done;

/** Pages match by their words, so example images give them nothing to match. */
export const matchesPages = ({ settings }) => Boolean(settings.topic.trim() || settings.like.length);

const exampleName = ({ name, sketch }) => name || (sketch ? "a sketch" : "an image");

export const likeText = ({ settings }) =>
  settings.like_images.length > 0 && `Like: ${settings.like_images.map(exampleName).join(", ")}`;

export function stateBadge({ standing, state, limit }) {
  const badge = (kind, text) => el("span", { class: `badge ${kind}` }, text);
  if (standing === "limited") return badge("warn", `Held at its ${LIMITS[limit]} limit`);
  if (standing === "paused" && state === "running") return badge("warn", "Paused with everything");
  return badge(...BADGES[standing]);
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
        complainIn(byId("refusal"), error);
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
  const count = (name, key) => {
    const link = { href: urlsAddress(crawl.name, { count: key }), "data-key": `${key} ${crawl.name}` };
    const text = number(crawl[key]);
    return figure(name, crawl[key] ? el("a", { ...link, "aria-label": `${name}: ${text}` }, text) : text);
  };
  const finished = ["finished", "incomplete"].includes(crawl.standing);
  const pagesLeft = crawl.done ? Infinity : Math.max((crawl.settings.max_pages ?? Infinity) - crawl.fetched, 0);
  const settled = crawl.fetched + crawl.images;
  const share = finished ? 1 : settled / (settled + Math.min(crawl.queued, pagesLeft) + 1);
  return [
    el("progress", { value: share.toFixed(3), "aria-label": "Share of the known work that is done" }),
    el(
      "dl",
      { class: "figures" },
      count("Pages", "fetched"),
      matchesPages(crawl) && count("Matching", "matches"),
      count("Images", "images"),
      count("Queued", "queued"),
      count("Errors", "errors"),
      crawl.in_doubt > 0 && count("Of these, in doubt", "in_doubt"),
      figure("Downloaded", bytes(crawl.bytes)),
    ),
  ];
}
