// On a narrow screen the results lie below the form, out of sight.

import { byId, say } from "../common/dom.js";

const [status, jump] = ["status", "to-results"].map(byId);
const narrow = matchMedia("(width < 760px)");

export function revealResults() {
  if (narrow.matches) status.scrollIntoView({ block: "start" });
}

/** A page that scrolled after each stroke could not be drawn on, so a button leads down instead. */
export function offerResults(label) {
  say(jump, label && `${label} ↓`);
}

jump.addEventListener("click", () => (status.focus({ preventScroll: true }), revealResults()));
new IntersectionObserver(
  (entries) => {
    const { isIntersecting, boundingClientRect: box } = entries.at(-1);
    jump.hidden = isIntersecting || box.top < 0;
  },
  { rootMargin: "0px 0px -25% 0px" },
).observe(byId("results"));
