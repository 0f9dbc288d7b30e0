// Building elements. Strings only ever become text nodes or attribute values, never markup.

export const byId = (id) => document.getElementById(id);

export const el = (tag, ...rest) => build(document.createElement(tag), ...rest);

export const svg = (tag, ...rest) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

function build(node, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
  return node;
}

/** Like `fill`, for what is drawn again and again: an unchanged child keeps its focus and selection. */
export function refresh(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.key;
  const old = [...node.children];
  const next = present(children).map((child) => old.find((one) => one.isEqualNode(child)) ?? child);
  old.filter((child) => !next.includes(child)).forEach((child) => child.remove());
  next.forEach(
    (child, at) => node.children[at] === child || node.insertBefore(child, node.children[at] ?? null),
  );
  if (focused) node.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

/** Setting the same text again would make a screen reader repeat it. */
export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const button = (label, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, label);

/** A crawled address: a link if it is http or https, and plain text if it is anything else. */
export function outsideLink(address, label = address) {
  if (!/^https?:\/\//i.test(address)) return el("span", { title: address }, label);
  return el("a", { href: address, title: address, rel: "noopener noreferrer", target: "_blank" }, label);
}
