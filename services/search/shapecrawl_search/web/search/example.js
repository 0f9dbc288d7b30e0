// The image that a search starts from: one that is stored, or a file that was dropped, pasted or chosen.

import { get, send } from "../common/api.js";
import { byId, el } from "../common/dom.js";
import { picture } from "../common/picture.js";

export function onImageFile(take) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const offer = (event, [file]) => file && (event.preventDefault(), take(file));
  const dragging = (is) => document.body.classList.toggle("dragging", is);
  addEventListener("dragover", (event) => hasFiles(event) && (event.preventDefault(), dragging(true)));
  addEventListener("dragleave", () => dragging(false));
  addEventListener("drop", (event) => (dragging(false), offer(event, event.dataTransfer.files)));
  addEventListener("paste", (event) => offer(event, event.clipboardData.files));
  byId("choose").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", (event) => {
    offer(event, event.target.files);
    event.target.value = "";
  });
}

export const upload = async (file, signal) => (await send("POST", "search/examples", file, signal)).id;

export async function exampleView({ like, sketch, shape }, signal) {
  const image = await get(`search/examples/${encodeURIComponent(like)}`, {}, signal);
  // The outlines of an upload are not those of the drawing in it.
  const shapes = sketch ? [] : image.shapes.slice(Number(shape), Number(shape) + 1);
  return el("div", { role: "img", "aria-label": "The example and its outline" }, picture(image, { shapes }));
}
