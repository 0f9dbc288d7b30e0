// What every page has: the masthead, and signing in where the server asks for a token.

import { apiPath, get, send } from "./api.js";
import { button, byId, el, fill } from "./dom.js";
import { pauseNotice } from "./pause.js";
import { failed } from "./states.js";

const SECTIONS = { Search: "/", Watches: "/watches", Crawls: "/crawls", Hosts: "/hosts", Faces: "/review" };

/** Whether the server knows what pictures show. Known once the page is open. */
export const hasModels = () => document.body.dataset.models === "true";

/** The crawls that the token is limited to, in words, or undefined. Known once the page is open. */
export const ownCrawls = () => document.body.dataset.crawls;

/** Resolves once the visitor may read, and never before. */
export function openPage(section) {
  const account = el("div", { class: "row account" });
  const link = ([name, href]) => el("a", { href, "aria-current": name === section && "page" }, name);
  const skip = (event) => (event.preventDefault(), byId("main").focus());
  fill(
    byId("masthead"),
    el("a", { class: "skip", href: "#main", onclick: skip }, "Skip to content"),
    el(
      "a",
      { class: "brand", href: "/" },
      el("img", { src: "/static/icon.svg", alt: "" }),
      el("span", {}, "shapecrawl"),
    ),
    el(
      "nav",
      { "aria-label": "Sections" },
      Object.entries(SECTIONS).map(link),
      link(["API", apiPath("openapi.json")]),
    ),
    account,
  );
  addEventListener("signed-out", askForToken);
  return new Promise((resolve) => {
    const enter = (session) => {
      if (session.access === "none") return askForToken();
      Object.assign(document.body.dataset, { access: session.access, models: session.models });
      if (session.crawls) document.body.dataset.crawls = session.crawls.join(", ");
      fill(
        account,
        session.crawls && el("span", { class: "badge", title: `Only for ${ownCrawls()}` }, session.name),
        session.access === "read" && el("span", { class: "badge" }, "Read only"),
        session.protected && button("Sign out", signOut),
      );
      byId("masthead").after(pauseNotice());
      byId("main").hidden = false;
      resolve();
    };
    get("session").then(enter, (error) => showInstead(failed(error, () => location.reload())));
  });
}

function showInstead(content) {
  byId("main").hidden = true;
  document.body.append(el("main", { id: "instead" }, content));
}

const signOut = () => send("DELETE", "session").finally(() => location.reload());

function askForToken() {
  if (byId("instead")) return;
  const token = el("input", {
    type: "password",
    autocomplete: "current-password",
    "aria-describedby": "token-error",
  });
  const problem = el("p", { id: "token-error", class: "field-error", role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await send("POST", "session", { token: token.value.trim() });
      location.reload();
    } catch (error) {
      problem.textContent = error.fields.token ?? error.message;
      token.setAttribute("aria-invalid", "true");
      token.select();
    }
  };
  showInstead(
    el(
      "form",
      { class: "panel sign-in", onsubmit },
      el("h1", {}, "Sign in"),
      el("p", { class: "hint" }, "This server needs a token. Whoever runs it has one for you."),
      el("label", { class: "field" }, "Token", token),
      problem,
      el("button", { class: "primary" }, "Sign in"),
    ),
  );
  token.focus();
}
