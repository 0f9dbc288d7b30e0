// What stands in for content that is loading, missing or failed.

import { button, el } from "./dom.js";

export const loading = (text = "Loading…") => el("p", { class: "state loading" }, text);

export const empty = (title, advice, ...actions) =>
  el("div", { class: "state" }, el("strong", {}, title), advice && el("p", {}, advice), actions);

export function failed(error, retry) {
  const mayPass = error.status === 0 || error.status === 429 || error.status >= 500;
  return el(
    "div",
    { class: "state failed", role: "alert" },
    el("strong", {}, error.status === 404 ? "Not found" : "That did not work"),
    el("p", {}, error.message),
    retry && mayPass && button("Try again", retry),
  );
}
