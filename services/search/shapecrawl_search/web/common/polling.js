// Keeping a view current.

import { newestOnly } from "./api.js";

export const BUSY = 1;
export const IDLE = 5;

/**
 * Runs `update` again and again while the tab is visible. It returns the seconds to wait.
 * `onOutcome` gets each round's error, or null. The function returned starts a round at once.
 */
export function poll(update, onOutcome) {
  const run = newestOnly();
  let timer;
  const later = (seconds, error) => {
    onOutcome(error);
    if (error?.status !== 401) timer = setTimeout(() => document.hidden || now(), seconds * 1000);
  };
  const now = () => {
    clearTimeout(timer);
    return run(
      async (signal) => later(await update(signal), null),
      (error) => later(IDLE, error),
    );
  };
  document.addEventListener("visibilitychange", () => document.hidden || now());
  now();
  return now;
}

export const troubleText = (error) => (error ? `${error.message} This page keeps trying.` : "");
