// The form that starts a crawl.

import { send } from "../common/api.js";
import { byId, fill, say } from "../common/dom.js";
import { ownCrawls } from "../common/shell.js";
import { questionOf, readAddress } from "../search/address.js";
import { FURTHER, SEEDS, USUAL } from "./fields.js";
import { SettingsForm } from "./settings-form.js";
import { crawlPath } from "./paths.js";

const SUGGESTED_PAGES = 500;
const form = new SettingsForm(byId("new-crawl"));
const { topic, ...bounds } = USUAL;
const name = { label: "Name", placeholder: "From the seed", none: "" };

const MOST_EXAMPLES = 16;

/** A search that led here is the crawl's subject: its words, its example, and the results marked as good. */
const search = readAddress();
const { like, sketch, strokes, polygon } = questionOf(search);
const examples = [
  ...(like || strokes || polygon ? [{ like, sketch, strokes, polygon }] : []),
  ...search.good.map((good) => ({ like: good })),
].slice(0, MOST_EXAMPLES);

/** Takes the API's list of crawls, which also says what may be chosen. */
export function offerChoices({ strategies, least_delay: leastDelay }) {
  form.offerStrategies(strategies);
  form.input("delay").placeholder = Math.max(leastDelay, 1);
  if (ownCrawls()) form.input("name").placeholder = ownCrawls();
}

fill(byId("usual"), form.group({ seeds: SEEDS, topic, name, ...bounds }));
fill(byId("further"), form.group(FURTHER));
form.input("max_pages").value = SUGGESTED_PAGES;
// A topic has no operators, so what the search rules out is left out.
form.input("topic").value = search.text.replace(/(\bNOT\s+|(?<!\S)-)("[^"]*"|\([^)]*\)|\S+)|\b(AND|OR)\b|["()]/g, " ").replace(/\s+/g, " ").trim();
if (examples.length) {
  const which = examples.length > 1 ? `the ${examples.length} examples` : "the example";
  say(byId("examples"), `It will keep the pictures that are like ${which} of your search.`);
}
if (examples.length || search.text) form.input("seeds").focus();
form.onSubmit(async ({ seeds, name, ...typed }) => {
  const settings = Object.fromEntries(Object.entries(typed).filter(([, value]) => value !== null));
  const started = await send("POST", "crawls", { name, seeds, settings, examples });
  if (started.name) location.assign(`/${crawlPath(started.name)}`);
  else say(byId("form-error"), started.detail);
});
