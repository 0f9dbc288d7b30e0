// Hosts that are ailing, or that block the crawler.

import { el } from "../common/dom.js";
import { number } from "../common/format.js";

const MOST_NAMED = 5;
const KINDS = {
  denied: {
    label: "blocks the crawler",
    tone: "bad",
    heading: "Blocking the crawler",
    advice:
      "After a run of 403s or bot challenges, a site is left alone. " +
      "Ask its owner for access or slow it down, then resume the crawl to fetch the rest.",
  },
  ailing: {
    label: "ailing",
    tone: "warn",
    heading: "Ailing",
    advice:
      "While much of a site answers badly, nothing is withdrawn and it is asked less often. " +
      "If that lasts for days, its answers are believed.",
  },
};

export const troubleBadge = ({ kind }, until) =>
  el("span", { class: `badge ${KINDS[kind].tone}` }, KINDS[kind].label + until);

/** One notice for each kind of trouble. */
export function troubleNotices(troubles) {
  return Object.entries(KINDS).map(([kind, { tone, heading, advice }]) => {
    const hosts = troubles.filter((trouble) => trouble.kind === kind).map(({ host }) => host);
    const rest = hosts.length > MOST_NAMED ? ` and ${number(hosts.length - MOST_NAMED)} more` : "";
    const named = el("strong", {}, `${heading}: ${hosts.slice(0, MOST_NAMED).join(", ")}${rest}. `);
    return hosts.length > 0 && el("p", { class: `notice ${tone}` }, named, advice);
  });
}
