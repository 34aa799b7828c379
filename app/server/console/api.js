// Calls to the server. Addresses are relative, so a proxy may serve the console under any path.

import { device, tab } from "./storage.js";

const ROOT = new URL("../v1/", import.meta.url);
const KEY = "caselore.key";

/** Who is signed in. It fires "refused" when the server stops accepting the key. */
export const session = Object.assign(new EventTarget(), { me: null });

export class Failure extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const storedKey = () => tab.getItem(KEY) ?? device.getItem(KEY);

export function storeKey(key, { remember } = {}) {
  tab.removeItem(KEY);
  device.removeItem(KEY);
  if (key) (remember ? device : tab).setItem(KEY, key);
}

export async function send(path, { body, method, signal, key = storedKey() } = {}) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  method ??= body ? "POST" : "GET";
  let response;
  try {
    response = await fetch(new URL(path, ROOT), {
      method,
      headers,
      signal,
      body: JSON.stringify(body),
    });
  } catch (error) {
    throw lost(error);
  }
  if (response.ok) return response;
  // A proxy's own error page is not JSON.
  const { error } = await response.json().catch(() => ({}));
  if (response.status === 401 && path !== "me") session.dispatchEvent(new Event("refused"));
  throw new Failure(
    error?.code ?? "error",
    error?.message ?? `The server answered ${response.status}.`,
  );
}

export const call = async (path, options) => (await send(path, options)).json();

/** Ask, passing each event before the checked answer to `onEvent(name, data)`. */
export async function ask(body, signal, onEvent) {
  const response = await send("ask", { body: { ...body, stream: true }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = ""; ;) {
    const { value, done } = await reader.read().catch((error) => Promise.reject(lost(error)));
    if (done) throw new Failure("offline", "The connection closed before the answer was checked.");
    const frames = (pending + value).split("\n\n");
    pending = frames.pop();
    for (const frame of frames) {
      const [, name, json] = /^event: (\w+)\ndata: (.*)$/s.exec(frame) ?? [];
      if (!name) continue;
      const data = JSON.parse(json);
      if (name === "answer") return data;
      if (name === "error") throw new Failure(data.error.code, data.error.message);
      onEvent(name, data);
    }
  }
}

function lost(error) {
  if (error.name === "AbortError") return new Failure("stopped", "Nothing was answered.");
  return new Failure("offline", "Check your connection, or ask whether Caselore is running.");
}
