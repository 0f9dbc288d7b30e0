// The form that starts a crawl.

import { send } from "../common/api.js";
import { byId, fill, say } from "../common/dom.js";
import { ownCrawls } from "../common/shell.js";
import { FURTHER, SEEDS, USUAL } from "./fields.js";
import { SettingsForm } from "./settings-form.js";
import { crawlPath } from "./paths.js";

const SUGGESTED_PAGES = 500;
const form = new SettingsForm(byId("new-crawl"));
const { topic, ...bounds } = USUAL;
const name = { label: "Name", placeholder: "From the seed", none: "" };

/** Takes the API's list of crawls, which also says what may be chosen. */
export function offerChoices({ strategies, least_delay: leastDelay }) {
  form.offerStrategies(strategies);
  form.input("delay").placeholder = Math.max(leastDelay, 1);
  if (ownCrawls()) form.input("name").placeholder = ownCrawls();
}

fill(byId("usual"), form.group({ seeds: SEEDS, topic, name, ...bounds }));
fill(byId("further"), form.group(FURTHER));
form.input("max_pages").value = SUGGESTED_PAGES;
form.onSubmit(async ({ seeds, name, ...typed }) => {
  const settings = Object.fromEntries(Object.entries(typed).filter(([, value]) => value !== null));
  const started = await send("POST", "crawls", { name, seeds, settings });
  if (started.name) location.assign(`/${crawlPath(started.name)}`);
  else say(byId("form-error"), started.detail);
});
