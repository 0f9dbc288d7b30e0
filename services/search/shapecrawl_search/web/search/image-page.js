// One image: its shapes, its copies, its words and where it was seen.

import { ApiError, get, newestOnly } from "../common/api.js";
import { byId, el, fill, outsideLink } from "../common/dom.js";
import { bytes, number, percent } from "../common/format.js";
import { bestSource, nameOf, picture, tile } from "../common/picture.js";
import { hasModels, openPage } from "../common/shell.js";
import { failed, loading } from "../common/states.js";
import { addressOf, readable } from "./address.js";
import { likenessOf } from "./comparisons.js";
import { removal } from "./removal.js";
import { boxOf } from "./strokes.js";

// No more have a colour to search by.
const MOST_FACES = 100;
const NO_SUCH_ADDRESS = new ApiError("This address names no image. The link may have been cut short.", 404);
const WORDS = {
  alt: "Alt text",
  caption: "Caption",
  title: "Title",
  nearby: "Nearby text",
  page_title: "Page title",
  keywords: "Page keywords",
};
const METHODS = {
  alpha: "By its transparency",
  plain: "On a plain backdrop",
  gradient: "On a gradient",
  saliency: "By what stands out",
  grabcut: "By GrabCut",
  learned: "By a model",
  sam: "By a model and SAM",
};

const section = (title, content) => el("section", {}, el("h2", {}, title), content);
const facts = (pairs) =>
  el(
    "dl",
    { class: "facts" },
    pairs.map(([name, value]) => value && [el("dt", {}, name), el("dd", { dir: "auto" }, value)]),
  );
const links = (addresses) =>
  addresses.length > 0 && addresses.map((address) => el("div", {}, outsideLink(address, readable(address))));
const size = (image) => `${number(image.width)} × ${number(image.height)}`;

const sourceOf = (image) => (image.blurred ? image.thumbnail : bestSource(image));

function stage(image) {
  const source = sourceOf(image);
  const frame = el("div", { class: "tile stage", role: "img", "aria-label": nameOf(image) });
  const draw = (outlined) => fill(frame, picture(image, { source, shapes: outlined ? image.shapes : [] }));
  const toggle = el("input", { type: "checkbox", checked: true, onchange: () => draw(toggle.checked) });
  return el(
    "div",
    {},
    draw(true),
    el(
      "div",
      { class: "heading" },
      image.shapes.length > 0 && el("label", { class: "row" }, toggle, "Show outlines"),
      image.original && el("a", { href: image.original, download: true }, "Download the original"),
    ),
  );
}

function shapeLink(image, shape, at) {
  const { left, top, width, height } = boxOf(shape.polygon);
  const outline = picture(image, { source: null, shapes: [shape] });
  outline.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
  return el(
    "a",
    {
      class: "captioned",
      href: addressOf({ like: image.sha256, shape: at || "" }),
      title: "Find shapes like this one",
    },
    el("span", { class: "tile bare" }, outline),
    `${percent(shape.confidence)} sure`,
    el("small", {}, METHODS[shape.method] ?? shape.method),
  );
}

function faceLink(image, { box }, face) {
  const crop = picture(image, { source: sourceOf(image) });
  crop.setAttribute("viewBox", box.join(" "));
  const href = addressOf({ like: image.sha256, face: String(face), by: "colour", crops: true });
  const label = `Face ${face + 1}`;
  return el("a", { class: "captioned", href, title: "Find crops of like colour" }, el("span", { class: "tile" }, crop), label);
}

function licensing(image) {
  if (!image.licences.length) return "None was stated. Ask its owner before you use it.";
  const claim = ({ licence, page }) =>
    el("div", {}, licence ? outsideLink(licence) : "None is stated", page && [" on ", outsideLink(page, readable(page))],
      licence && licence === image.file_licence && (page ? " and in the file" : " in the file"));
  return [
    image.licensing.map(claim),
    image.licence_conflict && el("p", { class: "notice warn" }, "Its pages disagree. Ask its owner before you use it."),
  ];
}

function details(image) {
  const likeness = likenessOf(image);
  const alike = (by, label, kind = "") =>
    el("a", { class: `button ${kind}`, href: addressOf({ like: image.sha256, by }) }, label);
  const crawlLink = (name) => el("div", {}, el("a", { href: `/crawls/${encodeURIComponent(name)}` }, name));
  const crawls = image.crawls.filter(Boolean);
  const words = Object.entries(WORDS).map(([key, name]) => [name, image.words[key]]);
  const copy = (one) =>
    el("div", { class: "captioned" }, tile(one), `${size(one)} ${one.format.toUpperCase()}`);
  const orNone = (items, view, text) => (items.length ? view : el("p", { class: "hint" }, text));
  return el(
    "div",
    {},
    el("h1", { dir: "auto" }, nameOf(image)),
    el("p", { class: "lead" }, `${size(image)} · ${image.format.toUpperCase()} · ${bytes(image.size)}`),
    el(
      "div",
      { class: "row" },
      likeness !== "colour" && alike(likeness, "More like this", "primary"),
      hasModels() && image.shapes.length > 0 && alike("", "By shape"),
      alike("colour", "By colour"),
      alike("texture", "By texture"),
    ),
    section(
      "Shapes",
      orNone(
        image.shapes,
        el(
          "div",
          { class: "tiles" },
          image.shapes.map((shape, at) => shapeLink(image, shape, at)),
        ),
        "No outline was found.",
      ),
    ),
    image.face_detector &&
      section(
        "Faces",
        orNone(
          image.faces,
          el("div", { class: "tiles" }, image.faces.slice(0, MOST_FACES).map((face, at) => faceLink(image, face, at))),
          `None was found by ${image.face_detector}.`,
        ),
      ),
    section("Words", orNone(Object.keys(image.words), facts(words), "It was seen without words.")),
    section(
      "Where it was seen",
      facts([
        ["File name", image.name],
        ["Pages", links(image.pages)],
        ["Addresses", links(image.urls)],
        ["Crawls", crawls.length > 0 && crawls.map(crawlLink)],
        ["Licence", [licensing(image), image.reserved.length > 0 && el("p", {}, "Its owner refuses training or mining.")]],
        ["SHA-256", el("code", {}, image.sha256)],
      ]),
    ),
    section(
      "Copies",
      orNone(
        image.copies,
        el("div", { class: "tiles" }, image.copies.map(copy)),
        "No other size or format of it was found.",
      ),
    ),
    removal(image),
  );
}

const loadingImage = newestOnly();

function load() {
  fill(byId("main"), loading());
  loadingImage(
    async (signal) => {
      const image = await get(`images/${location.pathname.split("/")[2]}`, {}, signal);
      document.title = `${nameOf(image).slice(0, 80)} · shapecrawl`;
      fill(byId("main"), el("article", { class: "image" }, stage(image), details(image)));
    },
    (error) => fill(byId("main"), failed(error.fields.sha256 ? NO_SUCH_ADDRESS : error, load)),
  );
}

await openPage("Search");
load();
