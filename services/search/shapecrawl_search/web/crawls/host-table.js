// Hosts with their pace, backlog and errors, and what an operator can do about each.

import { get } from "../common/api.js";
import { button, el, fill, refresh, say } from "../common/dom.js";
import { duration, number, spaced } from "../common/format.js";
import { complainIn, empty } from "../common/states.js";
import { askForHost } from "./host-actions.js";
import { PagedTable } from "./table.js";
import { troubleBadge, troubleNotices } from "./troubles.js";
import { when } from "./words.js";

const COLUMNS = {
  Host: "wide",
  Delay: "figure",
  Backlog: "figure",
  Fetched: "figure",
  Errors: "figure",
  Actions: "buttons for-writers for-all-crawls",
};

/** Returns the function that brings the table up to date. */
export function hostTable(container, { crawl, limit, onChange }) {
  const [outcome, notices, holder] = [el("p", { class: "notice", role: "status" }), el("div"), el("div")];
  const table = new PagedTable(holder, "Hosts", COLUMNS, onChange);
  fill(container, outcome, notices, holder);

  async function ask(host, action, body) {
    try {
      say(outcome, await askForHost(host, action, body));
      onChange();
    } catch (error) {
      complainIn(outcome, error.fields.delay ? { message: error.fields.delay } : error);
    }
  }

  function slow(host) {
    const typed = prompt(`Least seconds between requests to ${host}, for all crawls:`)?.trim();
    if (typed) ask(host, "slow", { delay: typed.replace(",", ".") });
  }

  function row({ host, delay, backlog, fetched, errors, hold, trouble, slowed_to: slowedTo, at_once: atOnce, allowed_at_once: allowed }) {
    const act = (label, key, onclick) =>
      button(label, onclick, { "aria-label": `${label} ${host}`, "data-key": `${key} ${host}` });
    const until = hold?.until ? ` until ${when(hold.until)}` : "";
    const isHeldForIt = trouble && hold?.reason === trouble.kind;
    return [
      [
        host,
        " ",
        trouble && [troubleBadge(trouble, isHeldForIt ? `, left alone${until}` : ""), " "],
        hold && !isHeldForIt && el("span", { class: "badge warn" }, spaced(hold.reason) + until),
        allowed > 1 && [" ", el("span", { class: "badge" }, `${atOnce < allowed ? `${atOnce} of ` : ""}${allowed} at once`)],
        slowedTo > 0 && [" ", el("span", { class: "badge" }, `slowed to ${duration(slowedTo)}`)],
      ],
      duration(delay),
      number(backlog),
      number(fetched),
      el("span", { class: errors > 0 && "errors" }, number(errors)),
      [
        act("Slow", "slow", () => slow(host)),
        slowedTo > 0 && act("Undo slow", "undo", () => ask(host, "slow", { delay: 0 })),
        hold?.until && act("Unblock", "wait", () => ask(host, "unblock")),
        hold && !hold.until
          ? act("Unblock", "block", () => ask(host, "unblock"))
          : act("Block", "block", () => ask(host, "block")),
      ],
    ];
  }

  return async (signal) => {
    const offset = table.start ?? 0;
    const { hosts, total } = await get("hosts", { crawl, offset, limit }, signal);
    const next = offset + limit < total ? offset + limit : null;
    // A crawl's page has these notices at its top.
    refresh(notices, !crawl && troubleNotices(hosts.map(({ trouble }) => trouble).filter(Boolean)));
    table.show(
      hosts.map(row),
      next,
      empty("No hosts yet", "A host appears once a crawl has an address there."),
    );
  };
}
