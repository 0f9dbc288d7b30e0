// Stepping through a sample of images, to learn how well faces are found in them.

import { apiPath, get, newestOnly, queryString, send } from "../common/api.js";
import { button, byId, el, fill, refresh, say } from "../common/dom.js";
import { counted, percent } from "../common/format.js";
import { bestSource } from "../common/picture.js";
import { openPage } from "../common/shell.js";
import { complainIn, empty, failed, loading } from "../common/states.js";
import { sheet } from "./sheet.js";
import { Verdict } from "./verdict.js";

const SAMPLE_SIZE = 200;
const crawl = new URLSearchParams(location.search).get("crawl") ?? "";
const [opening, measuring, starting] = [newestOnly(), newestOnly(), newestOnly()];
const complain = (error, retry) => complainIn(byId("trouble"), error, retry);

let [images, at, verdict, drawBoxes, saving] = [[], 0, null, null, false];

function open(number, note = "") {
  at = Math.min(Math.max(number, 0), images.length - 1);
  const image = images[at];
  // No mark is taken until the picture is there to be judged.
  verdict = null;
  byId("sheet").setAttribute("aria-busy", "true");
  say(byId("trouble"), "");
  opening(async (signal) => {
    const source = bestSource(await get(`images/${image.sha256}`, {}, signal));
    const shown = sheet((verdict = new Verdict(image)), source, showMarks);
    drawBoxes = shown.draw;
    fill(byId("sheet"), shown.view).removeAttribute("aria-busy");
    const found = image.faces.length ? `${counted(image.faces.length, "face")} found` : "Nothing found";
    const facts = [`Image ${at + 1} of ${images.length}`, found, image.review && "Reviewed", note];
    say(byId("place"), facts.filter(Boolean).join(" · "));
    byId("withdraw").hidden = !image.review;
    showMarks();
  }, (error) => complain(error, () => verdict || open(at)));
}

function showMarks() {
  drawBoxes();
  const found = ({ box }, number) =>
    button(`${number + 1}: ${verdict.isWrong(box) ? "no face" : "a face"}`, () => mark((it) => it.toggle(number)), {
      "aria-pressed": String(verdict.isWrong(box)),
      "data-key": `found-${number}`,
    });
  const missed = (_, number) => button(`Remove added face ${number + 1}`, () => mark((it) => it.remove(number)));
  refresh(byId("marks"), verdict.image.faces.map(found), verdict.missed.map(missed));
}

function mark(change) {
  if (verdict && !saving) (change(verdict), showMarks());
}

/** Sends the shown image's review, or with null withdraws it, and then opens the image `next`. */
async function record(review, next, note) {
  const { image } = verdict;
  saving = true;
  try {
    const waiting = await send(review ? "PUT" : "DELETE", `reviews/${image.sha256}`, review ?? undefined);
    image.review = review;
    open(next, waiting?.detail ?? note);
    showAccuracy();
  } catch (error) {
    complain(error);
  } finally {
    saving = false;
  }
}

function save() {
  if (!verdict || saving) return;
  const { wrong, missed } = verdict;
  record({ wrong, missed }, at + 1, at + 1 === images.length ? "That was the last one" : "");
}

function withdraw() {
  if (verdict?.image.review && !saving) record(null, at, "Its review is withdrawn");
}

function showAccuracy() {
  measuring(async (signal) => {
    const { precision, recall, reviewed, examined, right, wrong, missed } = await get("reviews", { crawl }, signal);
    const figure = (name, share) => el("div", {}, el("dt", {}, name), el("dd", {}, share === null ? "–" : percent(share)));
    fill(byId("figures"), figure("Precision", precision), figure("Recall", recall));
    const counts = `${right} right, ${wrong} wrong, ${missed} missed`;
    say(byId("basis"), `From ${reviewed} of ${counted(examined, "image")}: ${counts}.`);
  }, (error) => complain(error, showAccuracy));
}

const step = (by) => saving || open(at + by);
const nudge = (...steps) => mark((it) => it.nudge(...steps));
const KEYS = {
  enter: save,
  w: withdraw,
  b: () => step(-1),
  s: () => step(1),
  m: () => mark((it) => it.add()),
  delete: () => mark((it) => it.remove()),
  backspace: () => mark((it) => it.remove()),
  arrowleft: () => nudge(-1, 0, 0),
  arrowright: () => nudge(1, 0, 0),
  arrowup: () => nudge(0, -1, 0),
  arrowdown: () => nudge(0, 1, 0),
  "+": () => nudge(0, 0, 1),
  "=": () => nudge(0, 0, 1),
  "-": () => nudge(0, 0, -1),
};

function onKey(event) {
  const key = event.key.toLowerCase();
  const isTaken = event.target.closest(key === "enter" ? "a, button, select" : "select");
  if (isTaken || !images.length || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = /^[1-9]$/.test(key) ? () => mark((it) => it.toggle(key - 1)) : KEYS[key];
  if (!action) return;
  event.preventDefault();
  // A held Enter would approve images that nobody saw.
  if (!(event.repeat && key === "enter")) action();
}

function start() {
  fill(byId("waiting"), loading());
  starting(
    async (signal) => {
      const { crawls } = await get("crawls", {}, signal);
      const option = (name) => el("option", { value: name, selected: name === crawl }, name || "All images");
      fill(byId("crawl"), ["", ...crawls.map(({ name }) => name)].map(option));
      ({ images } = await get("reviews/sample", { crawl, limit: SAMPLE_SIZE }, signal));
      const advice = "Start a crawl that looks for faces, or run “shapecrawl add --faces”.";
      fill(byId("waiting"), !images.length && empty("Nobody has looked for faces in these images", advice));
      byId("review").hidden = !images.length;
      if (images.length) (open(images.findIndex((image) => !image.review)), showAccuracy());
    },
    (error) => fill(byId("waiting"), failed(error, start)),
  );
}

await openPage("Faces");
for (const kind of ["jsonl", "csv"]) byId(kind).href = apiPath(`exports/reviews.${kind}`, { crawl });
for (const [id, key] of Object.entries({ previous: "b", skip: "s", add: "m", withdraw: "w" }))
  byId(id).addEventListener("click", KEYS[key]);
// The second half of a double click would approve the next image unseen.
byId("save").addEventListener("click", (event) => event.detail > 1 || save());
// After a click with the mouse, Enter is to save and not to press that button again.
byId("review").addEventListener("click", (event) => event.detail && byId("main").focus({ preventScroll: true }));
byId("crawl").addEventListener("change", ({ target }) => location.assign(`/review${queryString({ crawl: target.value })}`));
addEventListener("keydown", onKey);
start();
