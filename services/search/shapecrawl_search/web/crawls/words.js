// The server's sentences about URLs and hosts, as the pages show them.

import { el } from "../common/dom.js";
import { moment } from "../common/format.js";
import { labelOf } from "./fields.js";
import { whyAddress } from "./paths.js";

const TONES = { fetched: "good", failed: "bad", gone: "bad", refused: "warn", filtered: "warn" };

export const when = (seconds) => moment(Math.min(seconds, 1e11), seconds - Date.now() / 1000);

/** The command's options become the form's labels, and what stands in backticks is set as code. */
export function sentence(text) {
  const labelled = (option, name) => {
    const label = labelOf(name.replaceAll("-", "_"));
    return label ? `“${label}”` : option;
  };
  return text
    .split("`")
    .map((part, at) => (at % 2 ? el("code", {}, part) : part.replace(/(?<= )--(?!max-(?:time|bytes))([a-z-]+)/g, labelled)));
}

/** An address that opens what became of it. */
export const urlLink = (url) => el("a", { href: whyAddress(url), class: "address" }, url);

export function urlState({ state, reason }) {
  const isInDoubt = state === "fetched" && reason;
  return el("span", { class: `badge ${isInDoubt ? "warn" : (TONES[state] ?? "")}` }, isInDoubt ? "in doubt" : state);
}
