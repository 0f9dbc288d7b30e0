// Requests to the API.

export class ApiError extends Error {
  constructor(message, status = 0, fields = {}) {
    super(message);
    Object.assign(this, { status, fields });
  }

  /** The server, or a proxy before it, cannot answer for now. */
  get isOutage() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

const PROBE_SECONDS = 2;
let probing = false;

/** Runs `action` once, when the server next answers after an outage. */
export const whenBack = (action) => addEventListener("server-back", () => action(), { once: true });

async function awaitServer() {
  if (probing) return;
  probing = true;
  const answers = () => fetch(apiPath("session")).then(({ ok }) => ok, () => false);
  do await new Promise((resolve) => setTimeout(resolve, PROBE_SECONDS * 1000));
  while (document.hidden || !(await answers()));
  probing = false;
  dispatchEvent(new Event("server-back"));
}

/** Leaves out what is empty, and repeats a name for each item of a list. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text.replaceAll("%2C", ",")}`;
}

export const apiPath = (path, query = {}) => `/api/v1/${path}${queryString(query)}`;

export const get = (path, query, signal) => request(apiPath(path, query), { signal });

export function send(method, path, body, signal) {
  const isFile = body instanceof Blob;
  const headers = body ? { "Content-Type": isFile ? "application/octet-stream" : "application/json" } : {};
  return request(apiPath(path), { method, headers, signal, body: isFile ? body : JSON.stringify(body) });
}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  options.signal?.throwIfAborted();
  // An answer that breaks off is as good as none.
  const isLost = !response || (response.status === 200 && answer === null);
  if (!isLost && response.ok) return answer;
  const error = isLost
    ? new ApiError("The server cannot be reached.")
    : new ApiError(
        answer?.detail ?? `The server answered with status ${response.status}.`,
        response.status,
        answer?.fields ?? {},
      );
  if (error.status === 401) dispatchEvent(new Event("signed-out"));
  if (error.isOutage) awaitServer();
  throw error;
}

/** Returns a runner whose each task cancels the one before, so that a late answer is never shown. */
export function newestOnly() {
  let running;
  return async (task, onError) => {
    running?.abort();
    const { signal } = (running = new AbortController());
    try {
      await task(signal);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof ApiError)) throw error;
      onError(error);
    }
  };
}
