// What keeps a crawl from its pages: the address, the cause and what to do.

import { send } from "../common/api.js";
import { button, byId, el, say } from "../common/dom.js";
import { counted } from "../common/format.js";
import { ownCrawls } from "../common/shell.js";
import { complainIn } from "../common/states.js";
import { labelOf } from "./fields.js";
import { askForHost } from "./host-actions.js";
import { crawlPath } from "./paths.js";
import { troubleNotices } from "./troubles.js";
import { sentence, urlLink, when } from "./words.js";

export function obstacleNotices(crawl, onChange) {
  const act = (label, address, ask) => {
    const onclick = async () => {
      try {
        say(byId("outcome"), await ask());
        onChange();
      } catch (error) {
        complainIn(byId("refusal"), error);
      }
    };
    const name = `${label} ${address}`;
    return button(label, onclick, { class: "for-writers", "aria-label": name, "data-key": `${name} ${crawl.name}` });
  };
  const edit = (label, field) =>
    el("a", { class: "button for-writers", href: `/${crawlPath(crawl.name)}#${field}` }, label);
  const seedAgain = async (url) =>
    (await send("PATCH", crawlPath(crawl.name), { seeds: [url] })).detail ?? `${url} was queued again.`;
  const removeSeed = async (url) =>
    (await send("DELETE", `${crawlPath(crawl.name)}/seeds?${new URLSearchParams({ url })}`))?.detail ??
    `${url} is no longer a seed.`;

  function notice({ kind, address, cause, remedy, until }) {
    const view = (tone, heading, why, ...actions) =>
      el(
        "div",
        { class: `notice obstacle ${tone}` },
        el("p", {}, el("strong", {}, heading, ": "), why, ". ", sentence(remedy)),
        actions.length > 0 && el("div", { class: "row" }, actions),
      );
    switch (kind) {
      case "seed": {
        const again = act("Try again", address, () => seedAgain(address));
        const remove = act("Remove the seed", address, () => removeSeed(address));
        const heading = ["The seed ", urlLink(address), " failed"];
        return view("bad", heading, cause, again, remove, edit("Add a seed", "seeds"));
      }
      case "blocked":
        if (ownCrawls()) return view("warn", `Waiting for ${address}`, cause);
        return view("warn", `Waiting for ${address}`, cause, act("Unblock", address, () => askForHost(address, "unblock")));
      case "held":
        return view("warn", `Waiting for ${address} until ${when(until)}`, cause);
      case "retry":
        return view("warn", [`Waiting until ${when(until)} to try `, urlLink(address), " again"], cause);
      case "limit": {
        const left = `${counted(crawl.queued, "address is", "addresses are")} still queued`;
        return view("warn", `“${labelOf(crawl.limit)}” is reached`, left, edit("Raise the limit", crawl.limit));
      }
      case "examples":
        return view("bad", ["Nothing was learned from ", urlLink(address)], cause, edit("Change the examples", "like"));
      case "sight":
        return view("bad", "Pictures cannot be judged", cause, edit("Change the settings", "sight"));
      default:
        return view("warn", "Waiting", cause, edit("Add a seed", "seeds"));
    }
  }

  return [crawl.obstacles.map(notice), troubleNotices(crawl.troubled_hosts)];
}
