// Small pieces that every view uses.

import { button, byId, fill, h, icon } from "./dom.js";

const FAILURES = {
  offline: "The server cannot be reached",
  overloaded: "The server is busy",
  rate_limited: "Too many requests",
  no_snapshot: "There is no knowledge to search yet",
  unauthorized: "You were signed out",
  invalid_request: "That could not be sent",
  not_found: "Not found",
  stopped: "Stopped",
};

export const badge = (tone, ...children) => h(`span.badge.${tone}`, children);

/** Backticks in the server's own messages mark commands. */
export const withCode = (message) =>
  message.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

export function note(tone, title, message, ...more) {
  const words = h("div", title && h("strong", title), message && h("p", withCode(message)), more);
  return h(`div.note.${tone}`, icon(tone === "plain" ? "info" : "warn"), words);
}

export function failure(error, retry) {
  const title = FAILURES[error.code] ?? "Something went wrong";
  const again = retry && button("", retry, "Try again");
  const shown = note(error.code === "stopped" ? "plain" : "bad", title, error.message, again);
  shown.setAttribute("role", "alert");
  return shown;
}

export const skeleton = (label = "Loading") =>
  h("div.skeleton", { role: "img", "aria-label": label }, h("i"), h("i"), h("i"));

export const empty = (title, message) =>
  h("div.empty", h("strong", title), h("p", withCode(message)));

const latest = new WeakMap(); // so that a slow reply never replaces a newer one

/** Show what `render` resolves to, its loading state before, and any failure with a way to retry. */
export async function load(element, render) {
  const mine = {};
  latest.set(element, mine);
  fill(element, skeleton());
  let content;
  try {
    content = await render();
  } catch (error) {
    content = failure(error, () => load(element, render));
  }
  if (latest.get(element) === mine) fill(element, content);
}

/** A handler that ignores a second press while it runs, and reports its failure. */
export function action(work) {
  let running = false;
  return async (event) => {
    event?.preventDefault();
    if (running) return;
    running = true;
    try {
      await work(event);
    } catch (error) {
      toast(error.message);
    } finally {
      running = false;
    }
  };
}

const toastElement = byId("toast");
let hiding;

export function toast(message) {
  // An open dialog covers everything that is not inside it.
  (document.querySelector("dialog[open]") ?? document.body).append(toastElement);
  fill(toastElement, withCode(message));
  clearTimeout(hiding);
  hiding = setTimeout(() => document.body.append(fill(toastElement)), 2000 + 40 * message.length);
}

export const announce = (message) => fill(byId("announcer"), message);

export async function copy(text, done = "Copied.") {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Pages on plain HTTP and in frames have no clipboard API.
    const [focused, area] = [document.activeElement, h("textarea.unseen", text)];
    (document.querySelector("dialog[open]") ?? document.body).append(area);
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    focused.focus();
    if (!copied) return toast("The browser refused. Select the text and copy it yourself.");
  }
  toast(done);
}

/** Resolves to whether the user agreed. Sandboxed frames block the browser's own confirm(). */
export function confirmed(title, message, verb) {
  const choices = h(
    "div.row.end",
    button("", () => dialog.close(), { autofocus: true }, "Cancel"),
    button(".danger", () => dialog.close("yes"), verb),
  );
  const dialog = h(
    "dialog.confirm",
    { "aria-label": title },
    h("h2", title),
    h("p", message),
    choices,
  );
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
