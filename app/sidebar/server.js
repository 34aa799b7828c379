// Calling Caselore, through Zendesk's proxy or from this browser.
"use strict";

const KEY_ITEM = `caselore-key ${SETTINGS.server}`;

class Refusal extends Error {
  constructor(status, json) {
    super(messageIn(json) ?? unreachable());
    this.status = status;
  }
}

function messageIn(json) {
  try {
    return JSON.parse(json).error.message;
  } catch {
    return null; // a proxy's own error page
  }
}

function unreachable() {
  const advice = SETTINGS.direct
    ? `that this computer can reach it, and that server.allowed_origins lists ${location.origin}. ` +
      "Chrome and Edge may also block Zendesk's apps from calling a private address"
    : "that it is running, and can be reached from the internet";
  return `Caselore did not answer at ${SETTINGS.server}. Check ${advice}.`;
}

/** Post a body, and pass the reply's text to `onText`. The proxy gives it whole, at the end. */
async function post(route, body, onText = () => {}, signal = undefined) {
  const url = `${SETTINGS.server}/v1/${route}`;
  // Zendesk's proxy fills in placeholders, so a ticket's own braces are sent as JSON escapes.
  const data = JSON.stringify(body).replace(/\{(?=\{)/g, "\\u007b");
  if (!SETTINGS.direct) {
    const headers = { Authorization: "Bearer {{setting.key}}" };
    const options = { type: "POST", contentType: "application/json", dataType: "text", secure: true };
    const text = await zendesk.request({ url, headers, data, ...options }).catch((reply) => {
      throw new Refusal(reply.status, reply.responseText);
    });
    return onText(text);
  }
  const key = localStorage.getItem(KEY_ITEM);
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  const lost = () => Promise.reject(new Refusal());
  const reply = await fetch(url, { method: "POST", headers, body: data, signal }).catch(lost);
  if (!reply.ok) throw new Refusal(reply.status, await reply.text());
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece; !(piece = await reader.read().catch(lost)).done; ) onText(piece.value);
}

/** Resolves to the last of each event, by name. `onEvent(name, data)` hears them as they come. */
async function ask(body, onEvent, signal) {
  const request_id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  // A request through the proxy cannot be hung up, so the server is told to end it.
  const stop = () => post("ask/stop", { request_id }).catch(() => null);
  if (!SETTINGS.direct) signal.addEventListener("abort", stop);
  const events = {};
  let pending = "";
  const read = (text) => {
    const frames = (pending + text).split("\n\n");
    pending = frames.pop();
    for (const frame of frames) {
      const [, name, json] = /^event: (\w+)\ndata: (.*)$/s.exec(frame) ?? [];
      if (name === "error") throw new Refusal(null, json);
      if (name) onEvent(name, (events[name] = JSON.parse(json)));
    }
  };
  // Even where it cannot be watched, a stream keeps proxies from taking the wait for silence.
  await post("ask", { ...body, request_id, stream: true, stages: true }, read, signal);
  if (!events.answer) throw new Refusal();
  return events;
}
