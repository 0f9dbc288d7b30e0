// All watches, or one watch with its matches.

import { get, send } from "../common/api.js";
import { button, byId, el, outsideLink, refresh, say } from "../common/dom.js";
import { counted, moment, number, shortAddress } from "../common/format.js";
import { nameOf, picture } from "../common/picture.js";
import { IDLE, poll, troubleText } from "../common/polling.js";
import { openPage } from "../common/shell.js";
import { empty } from "../common/states.js";

const name = decodeURIComponent(location.pathname.split("/")[2] ?? "");
const after = new URLSearchParams(location.search).get("after");
const pathOf = (watch) => `watches/${encodeURIComponent(watch)}`;
const when = (seconds) => moment(seconds, Infinity);

async function remove(watch) {
  if (!confirm(`Remove the watch ${watch} and its matches?`)) return;
  try {
    const waiting = await send("DELETE", pathOf(watch));
    if (name && !waiting) return location.assign("/watches");
    say(byId("outcome"), waiting?.detail ?? `Removed the watch ${watch}.`);
    updateNow();
  } catch (error) {
    say(byId("outcome"), `${watch} was not removed. ${error.message}`);
  }
}

function webhookView({ host, url, secret, waiting, failed, problem }) {
  const counts = [waiting && `${number(waiting)} waiting`, failed && `${number(failed)} given up`];
  return [
    el("p", { class: "hint" }, [`Calls ${host}`, ...counts].filter(Boolean).join(" · ")),
    problem && el("p", { class: "notice bad" }, `The last call failed: ${problem}. It is tried again.`),
    name && secret && el("p", { class: "hint" }, "Webhook ", el("code", {}, url)),
    name && secret && el("p", { class: "hint" }, "Signing secret ", el("code", {}, secret)),
  ];
}

const watchView = (watch) =>
  el(
    "section",
    { class: "panel watch" },
    el(
      "div",
      { class: "row" },
      el("h2", {}, el("a", { href: `/${pathOf(watch.name)}` }, watch.name)),
      button("Remove", () => remove(watch.name), {
        class: "for-writers",
        "aria-label": `Remove ${watch.name}`,
        "data-key": watch.name,
      }),
    ),
    el("p", {}, `Looks for: ${watch.about}, with a score from ${watch.min_score}.`),
    el("p", {}, el("strong", {}, counted(watch.matches, "match", "matches")), ` since ${when(watch.since)}`),
    watch.webhook && webhookView(watch.webhook),
  );

const matchView = (match) =>
  el(
    "li",
    {},
    el(
      "a",
      { class: "tile", href: `/images/${match.sha256}`, "aria-label": nameOf(match) },
      picture(match, { shapes: match.shape === null ? [] : [match.shapes[match.shape]] }),
    ),
    el("p", {}, el("strong", {}, match.score.toFixed(2)), ` · ${when(match.at)}`),
    el("p", {}, match.page ? outsideLink(match.page, shortAddress(match.page)) : match.name),
  );

async function showAll(signal) {
  const { watches } = await get("watches", {}, signal);
  const advice = "Search for something, then press “Watch this search”.";
  const none = empty("No watches yet", advice, el("a", { href: "/" }, "Go to the search"));
  refresh(byId("watches"), watches.length ? watches.map(watchView) : none);
}

async function showOne(signal) {
  const [watch, { matches, next }] = await Promise.all([
    get(pathOf(name), {}, signal),
    get(`${pathOf(name)}/matches`, { after, limit: 48 }, signal),
  ]);
  const none = empty("Nothing has matched yet", "What was there before the watch does not count.");
  refresh(byId("watches"), watchView(watch), !matches.length && !after && !next && none);
  refresh(byId("matches"), matches.map(matchView));
  refresh(
    byId("pager"),
    after && el("a", { class: "button", href: location.pathname }, "Newest"),
    next && el("a", { class: "button", href: `?after=${next}` }, "Older"),
  );
}

await openPage("Watches");
if (name) document.title = `${name} · Watches · shapecrawl`;
const updateNow = poll(
  (signal) => (name ? showOne : showAll)(signal).then(() => IDLE),
  (error) => say(byId("trouble"), error?.status === 404 ? error.message : troubleText(error)),
);
