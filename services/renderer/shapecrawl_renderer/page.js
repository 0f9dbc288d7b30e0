// Runs in every frame before the page's own scripts, and later writes down what the frame displays.
(() => {
  const MOST_SEEN = 10000;
  const LONGEST_TIMER = 3000;
  const PROPERTIES = ["backgroundImage", "borderImageSource", "listStyleImage", "maskImage", "content"];
  const OPT_OUT = /\b(none|noindex|noimageindex|noai|noimageai)\b/i;
  const seen = new Map(); // By URL, a copy of what named it. Long lists drop rows that scroll out of view.
  const inert = document.implementation.createHTMLDocument(""); // Copies in it load and run nothing.
  const timers = new Set();

  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
    delete window[name];
  }

  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    return attachShadow.call(this, { ...options, mode: "open" });
  };

  const { drawImage } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.drawImage = function (source, ...rest) {
    if (source instanceof HTMLImageElement) remember(source.src, () => copy(source));
    return drawImage.call(this, source, ...rest);
  };

  const { setTimeout, clearTimeout } = window;
  window.setTimeout = (work, delay, ...rest) => {
    const id = setTimeout(work, delay, ...rest);
    if (delay > 50 && delay <= LONGEST_TIMER) {
      timers.add(id);
      setTimeout(() => timers.delete(id), delay);
    }
    return id;
  };
  window.clearTimeout = (id) => {
    timers.delete(id);
    clearTimeout(id);
  };

  function remember(url, make) {
    if (url && !seen.has(url) && seen.size < MOST_SEEN) seen.set(url, make());
  }

  function* elements(root = document) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (element.shadowRoot) yield* elements(element.shadowRoot);
    }
  }

  // From the computed style, so it does not matter which sheet, script or variable set them.
  function backgrounds(element) {
    const styles = [getComputedStyle(element)];
    for (const part of ["::before", "::after"]) {
      const style = getComputedStyle(element, part);
      if (style.content !== "none") styles.push(style);
    }
    const values = styles.flatMap((style) => PROPERTIES.map((name) => style[name]));
    return values.join(" ").match(/url\("(?:[^"\\]|\\.)+"\)/g) ?? [];
  }

  function names(element) {
    const own = element instanceof HTMLImageElement ? element.src || element.srcset : element.poster;
    return [own, element instanceof HTMLAnchorElement && element.href, ...backgrounds(element)];
  }

  function children(node) {
    if (node instanceof HTMLSlotElement && node.assignedNodes().length) return node.assignedNodes();
    return (node.shadowRoot ?? node).childNodes;
  }

  // As it is displayed: shadow trees in place, and backgrounds on their elements.
  function copy(node) {
    const twin = inert.importNode(node, false);
    if (!(node instanceof Element)) return twin;
    if (node.matches("link[rel~=stylesheet i], meta[charset], meta[http-equiv=content-type i]")) return "";
    const urls = backgrounds(node);
    if (urls.length) twin.setAttribute("style", `background-image: ${urls.join(", ")}`);
    if (window !== top) makeAbsolute(twin);
    for (const child of children(node)) twin.append(copy(child));
    return twin;
  }

  function makeAbsolute(twin) {
    const absolute = (url) => URL.parse(url, document.baseURI)?.href ?? "";
    for (const { name, value } of [...twin.attributes]) {
      if (name.endsWith("srcset")) {
        const each = /([^\s,]\S*[^\s,])(\s+[^,]*)?/g;
        twin.setAttribute(name, value.replace(each, (_, url, size) => absolute(url) + (size ?? "")));
      } else if (/(src|href|poster|^data)$/.test(name) && !value.startsWith("#")) {
        twin.setAttribute(name, absolute(value));
      } else if (name.startsWith("data-")) {
        twin.removeAttribute(name); // It might be a URL, and would be read against the wrong page.
      }
    }
  }

  // The element with its link and caption, if it has some to itself.
  function row(element) {
    const around = element.closest("figure, li, a");
    const chosen = around && around.querySelectorAll("*").length < 30 ? around : element;
    if (chosen.querySelectorAll("*").length < 30) return copy(chosen);
    const bare = inert.createElement("div");
    bare.setAttribute("style", `background-image: ${backgrounds(element).join(", ")}`);
    return bare;
  }

  function scroll() {
    let moved = false;
    for (const element of elements()) {
      for (const url of names(element)) remember(url, () => row(element));
      const whole = element === document.scrollingElement;
      if (!whole && !/auto|scroll/.test(getComputedStyle(element).overflow)) continue;
      const { scrollTop, scrollLeft, clientHeight, clientWidth } = element;
      const [down, across] = whole ? [innerHeight, 0] : [clientHeight, clientWidth];
      element.scrollBy({ top: 0.9 * down, left: 0.9 * across, behavior: "instant" });
      moved ||= element.scrollTop !== scrollTop || element.scrollLeft !== scrollLeft;
    }
    return moved;
  }

  function withDropped(root) {
    const present = new Set([...elements()].flatMap(names));
    const body = root.querySelector("body") ?? root;
    for (const [url, twin] of seen) {
      if (!present.has(url)) body.appendChild(inert.createElement("div")).append(twin);
    }
    return body;
  }

  function frame() {
    const refuses = ({ name, content }) =>
      name.toLowerCase() === "tdm-reservation" ? content.trim() === "1" : OPT_OUT.test(content);
    const ours = "meta[name=robots i], meta[name=shapecrawl i], meta[name=tdm-reservation i]";
    if (!document.body || [...document.querySelectorAll(ours)].some(refuses)) return "";
    const body = withDropped(copy(document.documentElement));
    for (const unwanted of body.querySelectorAll("script, style, noscript, base, meta")) unwanted.remove();
    const box = inert.createElement("div");
    box.setAttribute("style", body.getAttribute("style") ?? "");
    box.append(...body.childNodes);
    return box.outerHTML;
  }

  function page({ source, frames, images, links }) {
    const root = copy(document.documentElement);
    const body = withDropped(root);
    // A script cannot take back what the served page forbids.
    for (const meta of new DOMParser().parseFromString(source, "text/html").querySelectorAll("meta[name]")) {
      if (/^(robots|shapecrawl|tdm-)/i.test(meta.name)) (root.querySelector("head") ?? root).append(meta);
    }
    for (const html of frames) body.appendChild(inert.createElement("div")).innerHTML = html;
    for (const url of images) body.appendChild(inert.createElement("img")).setAttribute("src", url);
    for (const url of links) body.appendChild(inert.createElement("a")).setAttribute("href", url);
    return `<!doctype html>${root.outerHTML}`;
  }

  // Two frames on, observers have been told what came into view.
  function drawn() {
    return new Promise((done) => {
      requestAnimationFrame(() => requestAnimationFrame(done));
      setTimeout(done, 500);
    });
  }

  async function state() {
    await drawn();
    return { loading: document.readyState === "loading", timers: timers.size > 0 };
  }

  Object.defineProperty(window, "__shapecrawl", { value: Object.freeze({ scroll, frame, page, state }) });
})();
