// Numbers, times and addresses as people read them.

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

export const counted = (value, noun, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export function bytes(value) {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 4);
  return `${number(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  const [unit, size] = [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ].find(([, least]) => seconds >= least) ?? ["s", 1];
  return `${(seconds / size).toLocaleString("en", { maximumSignificantDigits: 3 })} ${unit}`;
}

/** Tells apart the moments of a stretch that is `span` seconds long. */
export function moment(seconds, span) {
  const parts = span > 86400 ? { month: "short", day: "numeric" } : span < 600 ? { second: "2-digit" } : {};
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  return new Date(seconds * 1000).toLocaleString("en", { ...clock, ...parts });
}

export const shortAddress = (address) => address.replace(/^https?:\/\/(www\.)?/, "").replace(/\/$/, "");

export const spaced = (name) => name.replaceAll("_", " ");
