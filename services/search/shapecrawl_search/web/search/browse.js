// What the search page shows until something is asked: keywords, groups of like images, and new images.

import { get } from "../common/api.js";
import { el } from "../common/dom.js";
import { counted, number } from "../common/format.js";
import { nameOf, picture, tile } from "../common/picture.js";
import { hasModels } from "../common/shell.js";
import { empty } from "../common/states.js";
import { addressOf } from "./address.js";
import { likenessOf } from "./comparisons.js";

export async function browse(crawl, signal) {
  const [newest, { keywords }, { groups }] = await Promise.all([
    get("images", { crawl, limit: 24 }, signal),
    get("images/keywords", { crawl, limit: 24 }, signal),
    get("images/groups", { crawl }, signal),
  ]);
  if (!newest.results.length) {
    const start = el("a", { class: "button primary for-writers", href: "/crawls" }, "Start a crawl");
    return {
      status: "",
      view: empty("No images yet", "Images can be searched as soon as a crawl stores them.", start),
    };
  }
  const keyword = ({ word, images }) =>
    el(
      "a",
      { class: "chip", href: addressOf({ text: word, crawl }) },
      word,
      " ",
      el("small", {}, number(images)),
    );
  const section = (title, kind, items) =>
    items.length > 0 && [el("h2", {}, title), el("div", { class: kind }, items)];
  return {
    status: `${counted(newest.total, "image")} to search${crawl && ` in ${crawl}`}`,
    view: [
      section("Keywords", "row chips", keywords.map(keyword)),
      section(
        hasModels() ? "Like pictures" : "Like shapes",
        "groups",
        groups.map((one) => group(one, crawl)),
      ),
      section("Newest", "tiles", newest.results.map(tile)),
    ],
  };
}

function group({ images, members }, crawl) {
  const size = counted(images, "image");
  const view = (member) => picture(member, { shapes: hasModels() ? [] : member.shapes.slice(0, 1) });
  return el(
    "a",
    {
      class: "group",
      href: addressOf({ like: members[0].sha256, by: likenessOf(members[0]), crawl }),
      "aria-label": `${size} like ${nameOf(members[0])}`,
    },
    members.slice(0, 3).map((member) => el("span", { class: "tile" }, view(member))),
    el("small", {}, size),
  );
}
