// What stands in for content that is loading, missing or failed.

import { whenBack } from "./api.js";
import { button, el, say } from "./dom.js";

export const loading = (text = "Loading…") => el("p", { class: "state loading" }, text);

export const empty = (title, advice, ...actions) =>
  el("div", { class: "state" }, el("strong", {}, title), advice && el("p", {}, advice), actions);

/** After an outage it calls `retry` by itself, if it is still shown. */
export function failed(error, retry) {
  const mayPass = error.status === 0 || error.status === 429 || error.status >= 500;
  const view = el(
    "div",
    { class: "state failed", role: "alert" },
    el("strong", {}, error.status === 404 ? "Not found" : "That did not work"),
    el("p", {}, error.message),
    retry && mayPass && button("Try again", retry),
  );
  if (retry && error.isOutage) whenBack(() => view.isConnected && retry());
  return view;
}

/** Puts an error into a line of text. Once an outage is over, the line is cleared and `retry` is called. */
export function complainIn(node, error, retry) {
  say(node, error.message);
  if (!error.isOutage) return;
  whenBack(() => {
    if (node.textContent === error.message) say(node, "");
    retry?.();
  });
}
