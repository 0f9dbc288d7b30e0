// The button that takes an image out for good.

import { send } from "../common/api.js";
import { button, byId, el, fill, say } from "../common/dom.js";
import { complainIn, empty } from "../common/states.js";

const QUESTION = "Remove this image for good? Its file is deleted, and no crawl brings it back.";

export function removal({ sha256 }) {
  const outcome = el("p", { class: "notice bad", role: "alert" });
  async function remove({ currentTarget: pressed }) {
    if (!confirm(QUESTION)) return;
    pressed.disabled = true;
    try {
      const waiting = await send("DELETE", `images/${sha256}`);
      if (waiting) return say(outcome, waiting.detail);
      const undo = ["To let it in again, run ", el("code", {}, `shapecrawl remove --undo ${sha256.slice(0, 12)}`)];
      document.title = "Removed · shapecrawl";
      fill(byId("main"), empty("The image is removed", undo, el("a", { href: "/" }, "Back to the search")));
      byId("main").focus();
    } catch (error) {
      pressed.disabled = false;
      complainIn(outcome, error);
    }
  }
  return el(
    "section",
    { class: "removal for-writers" },
    el("h2", {}, "Remove"),
    el("p", { class: "hint" }, "Takes this image out of every crawl. Copies in other sizes or formats stay."),
    button("Remove for good", remove),
    outcome,
  );
}
