// The notice, on every page, that everything is paused.

import { get, send } from "./api.js";
import { button, el, say } from "./dom.js";
import { IDLE, poll } from "./polling.js";

export function pauseNotice() {
  const outcome = el("span");
  async function resume() {
    try {
      say(outcome, (await send("DELETE", "pause"))?.detail ?? "");
      updateNow();
    } catch (error) {
      say(outcome, error.message);
    }
  }
  const notice = el(
    "aside",
    { id: "all-paused", class: "notice warn row", "aria-label": "Pause of everything", hidden: true },
    el("span", {}, el("strong", {}, "Everything is paused. "), "No crawl fetches anything."),
    button("Resume everything", resume, { class: "for-writers for-all-crawls" }),
    outcome,
  );
  const updateNow = poll(
    async (signal) => {
      notice.hidden = !(await get("pause", {}, signal)).paused;
      return IDLE;
    },
    // The page's own content tells of a server that is away.
    () => {},
  );
  return notice;
}
