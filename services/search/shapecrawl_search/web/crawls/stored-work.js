// The work on stored images that waits or has failed, and the form that asks for more.

import { get, send } from "../common/api.js";
import { el, fill, refresh, say } from "../common/dom.js";
import { counted, number } from "../common/format.js";
import { hasModels, ownCrawls } from "../common/shell.js";
import { complainIn } from "../common/states.js";

const JOBS = {
  embedding: "Meaning",
  subject: "Outlines by model",
  outlines: "Outlines",
  detectors: "Faces and objects",
};
const OF_MODELS = ["embedding", "subject"];
const TASKS = {
  "What the models have not yet done": { embeddings: true },
  "Look for faces": { faces: true },
  "Fast outlines": { outlines: "fast" },
  "Fine outlines": { outlines: "fine" },
  "Best outlines, with models": { outlines: "best" },
};
const MOST_FAILURES = 5;

/** Fills `panel`, and returns what brings it up to date, which tells whether work is going on. */
export function storedWork(panel, { crawl = null, onChange }) {
  const standing = el("div");
  const outcome = el("p", { class: "notice", role: "status" });
  const task = el(
    "select",
    {},
    Object.keys(TASKS).map((label) => el("option", {}, label)),
  );
  let followed = null;

  function tell(text, tone = "") {
    outcome.className = `notice ${tone}`;
    say(outcome, text);
  }

  async function onsubmit(event) {
    event.preventDefault();
    try {
      const answer = await send("POST", "reprocessings", { crawl, ...TASKS[task.value] });
      followed = answer.id;
      tell(answer.detail ?? "Started.");
      onChange();
    } catch (error) {
      followed = null;
      tell("", "bad");
      complainIn(outcome, error);
    }
  }

  task.selectedIndex = hasModels() ? 0 : 1;
  fill(
    panel,
    el("h2", {}, "Work on stored images"),
    standing,
    el(
      "form",
      { class: `row reprocess for-writers ${crawl ? "" : "for-all-crawls"}`, onsubmit },
      el("label", { class: "field" }, crawl ? "For this crawl’s images" : "For all images", task),
      el("button", {}, "Reprocess"),
      el("p", { class: "hint" }, "This works on what is stored, and asks no site for anything."),
    ),
    outcome,
  );

  return async (signal) => {
    const id = followed;
    const [overview, run] = await Promise.all([
      get("jobs", {}, signal),
      id && get(`reprocessings/${id}`, {}, signal),
    ]);
    refresh(standing, overviewOf(overview, crawl));
    if (run && id === followed) {
      tell(...reportOf(run));
      if (run.finished) followed = null;
    }
    return Boolean(followed) || overview.jobs.some((one) => one.waiting && !isHeld(one, overview.models));
  };
}

const isHeld = ({ job, waiting }, models) => waiting > 0 && !models && OF_MODELS.includes(job);

function overviewOf({ jobs, failures, models }, crawl) {
  const hint = (text) => el("p", { class: "hint" }, text);
  const held = jobs.filter((one) => isHeld(one, models)).reduce((sum, one) => sum + one.waiting, 0);
  const shown = jobs
    .map((one) => (isHeld(one, models) ? { ...one, waiting: 0 } : one))
    .filter((one) => one.waiting || one.failed);
  const figure = ({ job, waiting, failed }) =>
    el(
      "div",
      {},
      el("dt", {}, JOBS[job] ?? job),
      waiting > 0 && el("dd", {}, `${number(waiting)} waiting`),
      failed > 0 && el("dd", {}, `${number(failed)} failed`),
    );
  const failure = ({ job, problem, images, example }) =>
    el(
      "p",
      { class: "notice bad" },
      `${JOBS[job] ?? job} failed for ${counted(images, "image")}, such as `,
      el("a", { href: `/images/${example}` }, "this one"),
      `: ${problem}`,
    );
  const unnamed = failures.length - MOST_FAILURES;
  return [
    !jobs.length && hint("Nothing is waiting."),
    shown.length > 0 && el("dl", { class: "figures" }, shown.map(figure)),
    held > 0 && hint(`Kept for the models, which are off on this server: ${counted(held, "job")}.`),
    crawl && jobs.length > 0 && hint(`This counts ${ownCrawls() ? "all your crawls" : "all crawls and added files"}.`),
    jobs.some((one) => one.estimated) && hint("Figures above 1,000 are estimates."),
    failures.slice(0, MOST_FAILURES).map(failure),
    unnamed > 0 && hint(`And ${counted(unnamed, "other cause")}.`),
  ];
}

function reportOf({ finished, problem, images, jobs, done, failed }) {
  if (problem) return [problem, "bad"];
  const progress = `${number(done)} of ${counted(jobs, "job")} done, for ${counted(images, "image")}`;
  if (!finished) return [`Reprocessing: ${progress}.`];
  if (failed) return [`Finished with ${counted(failed, "failure")}: ${progress}.`, "bad"];
  return [jobs ? `Finished: ${progress}.` : `Finished: nothing was lacking in ${counted(images, "image")}.`, "good"];
}
