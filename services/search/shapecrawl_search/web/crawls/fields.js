// A crawl's settings as the forms offer them. `unit` makes a field a number, and `lines` a list.

const whole = (label, placeholder) => ({ label, placeholder, unit: 1, inputmode: "numeric" });
const decimal = (label, placeholder, unit = 1) => ({ label, placeholder, unit, inputmode: "decimal" });
const list = (label, hint, placeholder) => ({ label, hint, placeholder, lines: 2, isWide: true });
const choice = (label, options, isWide = false) => ({ label, options, isWide });
const flag = (label) => choice(label, { false: "No", true: "Yes" });

export const SEEDS = {
  ...list("Seeds", "Addresses to start from, one a line.", "https://example.org/"),
  lines: 3,
};

export const USUAL = {
  topic: { label: "Topic", hint: "Words to steer by. Leave it empty to keep everything.", isWide: true, none: "" },
  scope: choice("Scope", { host: "Same host", domain: "Same domain", web: "Any site" }),
  max_pages: whole("Most pages", "No limit"),
  delay: decimal("Delay in seconds", "1"),
};

export const FURTHER = {
  max_images: whole("Most images", "No limit"),
  max_depth: whole("Most links deep", "No limit"),
  max_time: decimal("Most minutes", "No limit", 60),
  max_bytes: decimal("Most megabytes", "No limit", 1e6),
  min_size: whole("Least image size", "32 pixels"),
  budget: decimal("Revisits a day", "Automatic"),
  strategy: choice("Order of pages", { "": "Automatic" }),
  match: choice("Images must match", { "": "Automatic", any: "Any word", all: "All words", off: "Nothing" }),
  render: choice("Run scripts", { off: "Never", auto: "On pages that look built by script", always: "On every page" }, true),
  faces: choice("Faces", { false: "Do not look for them", true: "Look for faces" }, true),
  exclude: list("Leave out addresses that hold", "One pattern a line. * stands for anything.", "/login"),
};

/** Only for a crawl that exists, which the command may have started with any of them. */
export const RARE = {
  include: list("Take only pages whose address holds", "One pattern a line."),
  like: list("Example pages", "One address a line."),
  formats: list("Image formats", "One a line. Leave it empty to keep all."),
  detectors: list("Detectors", "One name a line."),
  sight: flag("Judge pictures by sight"),
  sample: flag("Sample barren sections"),
  images: flag("Keep images"),
  max_size: whole("Greatest image size", "No limit"),
  outlines: choice("Outlines", { fast: "Fast", fine: "Fine", best: "Best, with models" }),
  max_detour: whole("Longest detour", "Automatic"),
  focus: whole("Pages out at once"),
  sitemaps: flag("Read sitemaps"),
  ascend: flag("Try parent folders"),
  drop_www: flag("Drop www."),
  drop_index: flag("Drop index.html"),
  policy: choice("Spread of revisits", { freshness: "For freshness", uniform: "Uniform", proportional: "Proportional" }),
  min_revisit: decimal("Least minutes between visits", "", 60),
  max_revisit: decimal("Most minutes between visits", "Automatic", 60),
  discovery_share: decimal("Share for new addresses"),
};

export const labelOf = (name) => (USUAL[name] ?? FURTHER[name] ?? RARE[name])?.label;
