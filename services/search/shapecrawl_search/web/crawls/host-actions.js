// Asking something for a host, and telling what came of it.

import { get, send } from "../common/api.js";
import { duration } from "../common/format.js";
import { when } from "./words.js";

/** Returns the outcome in words, with all that still holds the host back. */
export async function askForHost(host, action, body) {
  const path = `hosts/${encodeURIComponent(host)}`;
  const waiting = await send("POST", `${path}/${action}`, body);
  if (waiting) return waiting.detail;
  if (action === "block") return `${host} is blocked.`;
  const { hold, trouble, crawl_delay: ownDelay, slowed_to: slowedTo } = await get(path);
  const pace = slowedTo ? `is slowed to ${duration(slowedTo)} between requests` : "is no longer slowed";
  const isOwn = ["throttled", "crawl_delay"].includes(hold?.reason);
  return [
    `${host} ${action === "slow" ? pace : "is unblocked"}.`,
    action === "unblock" && slowedTo > 0 && `It ${pace}.`,
    hold && !hold.until && "It is still blocked.",
    hold?.until && `${isOwn ? "The site’s own wait still holds" : "It is left alone"} until ${when(hold.until)}.`,
    ownDelay > slowedTo && `Its robots.txt still asks for ${duration(ownDelay)} between requests.`,
    trouble?.kind === "denied" && "The site was refusing the crawler, and may do so again.",
  ]
    .filter(Boolean)
    .join(" ");
}
