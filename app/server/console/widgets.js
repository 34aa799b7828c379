// Small pieces that every view uses.

import { button, h, icon } from "./dom.js";
import { number } from "./format.js";
import { reload, remote, state, update } from "./state.js";

const FAILURES = {
  offline: "The server cannot be reached",
  overloaded: "The server is busy",
  rate_limited: "Too many requests",
  no_snapshot: "There is no knowledge to search yet",
  unauthorized: "You were signed out",
  invalid_request: "That could not be sent",
  forbidden: "Not allowed",
  not_found: "Not found",
  not_rewritten: "Try another instruction",
  model_unavailable: "The model failed",
  storage_unavailable: "The server cannot store anything now",
  stopped: "Stopped",
};
export const PAGE = 25;

export const badge = (tone, ...children) => h(`span.badge.${tone}`, children);

export const facts = (...items) =>
  h(
    "span.facts",
    items.filter(Boolean).map((item) => h("span", item)),
  );

/** Backticks in the server's own messages mark commands. */
export const withCode = (message) =>
  message.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

export function note(tone, title, message, ...more) {
  const words = h("div", title && h("strong", title), message && h("p", withCode(message)), more);
  return h(`div.note.${tone}`, icon({ plain: "info", good: "sure" }[tone] ?? "warn"), words);
}

export function failure(error, retry) {
  const title = FAILURES[error.code] ?? "Something went wrong";
  const again = retry && button("", retry, "Try again");
  const tone = error.code === "stopped" ? "plain" : "bad";
  return h("div", { role: "alert" }, note(tone, title, error.message, again));
}

export const skeleton = () =>
  h("div.skeleton", { role: "img", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

export const empty = (title, message) =>
  h("div.empty", h("strong", title), h("p", withCode(message)));

/** `view(data)` once `load(wanted)` has resolved; before that its loading state, or its failure. */
export function loaded(part, name, wanted, load, view) {
  const { data, error, busy } = remote(part, name, wanted, load);
  if (error) return failure(error, () => reload(part));
  return h("div.stack", { key: name, "aria-busy": busy }, data ? view(data) : skeleton());
}

/** A field that shows and changes `part[name]`. */
export function field(selector, part, name, attributes = {}, ...children) {
  const oninput = ({ target }) => update(part, { [name]: target.value });
  return h(selector, { value: part[name] ?? "", oninput, ...attributes }, children);
}

/** A search box that sets `part.query` on Enter, after a pause, and when it is emptied. */
export function searchBox(part, label, attributes = {}) {
  const search = (event) => {
    event?.preventDefault();
    clearTimeout(part.pause);
    update(part, { query: (part.text ?? "").trim(), offset: 0 });
  };
  const oninput = ({ target }) => {
    clearTimeout(part.pause);
    update(part, { text: target.value, pause: setTimeout(search, target.value ? 300 : 0) });
  };
  const names = { type: "search", placeholder: label, "aria-label": label, maxlength: 200 };
  return h(
    "form",
    { onsubmit: search },
    field("input", part, "text", { ...names, ...attributes, oninput }),
  );
}

/** "Newer" and "Older" for a list that is loaded from `part.offset`. */
export function pager(part, total) {
  const offset = part.offset ?? 0;
  if (total <= PAGE && !offset) return null;
  const turn = (label, to, disabled) =>
    button("", () => update(part, { offset: to }), { disabled, key: label }, label);
  return h(
    "div.row.spread",
    h(
      "span.muted",
      `${Math.min(offset + 1, total)}–${Math.min(offset + PAGE, total)} of ${number(total)}`,
    ),
    h(
      "span.row",
      turn("Newer", offset - PAGE, offset === 0),
      turn("Older", offset + PAGE, offset + PAGE >= total),
    ),
  );
}

const working = new WeakSet(); // the controls whose work has not ended

/** A handler that ignores a second press while it runs, and reports its failure. */
export function action(work) {
  return async (event) => {
    event?.preventDefault();
    const control = event?.currentTarget ?? work;
    if (working.has(control)) return;
    working.add(control);
    try {
      await work(event);
    } catch (error) {
      if (!error.code) reportError(error);
      toast(error.message);
    } finally {
      working.delete(control);
    }
  };
}

export function focus(selector, options) {
  const element = document.querySelector(selector);
  element?.focus(options);
  return element;
}

let hiding;

export function toast(message) {
  clearTimeout(hiding);
  hiding = setTimeout(() => update(state, { toast: "" }), 2000 + 50 * message.length);
  update(state, { toast: message });
}

export const announce = (announcement) => update(state, { announcement });

/** Resolves to whether the text reached the clipboard. */
export async function copy(text, done = "Copied.") {
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Pages on plain HTTP and in frames have no clipboard API.
    const supply = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener("copy", supply, true);
    copied = document.execCommand("copy");
    removeEventListener("copy", supply, true);
  }
  toast(copied ? done : "The browser refused. Select the text and copy it yourself.");
  return copied;
}

/**
 * Show `view(dialog)` over the page. Resolves to what `dialog.close` is given.
 * One that `stays` is closed by its own buttons alone.
 */
export function openDialog(style, view, { stays = false } = {}) {
  const opener = document.activeElement;
  return new Promise((resolve) => {
    const close = (result) => {
      if (!state.dialogs.includes(dialog)) return;
      update(state, { dialogs: state.dialogs.filter((other) => other !== dialog) });
      (opener.isConnected ? opener : document.querySelector("main")).focus({ preventScroll: true });
      resolve(result);
    };
    const dialog = { style, view, close, stays };
    update(state, { dialogs: [...state.dialogs, dialog] });
  });
}

export const dialogTitle = (title) => h("h2", { dir: "auto", "data-title": true }, title);

/** Resolves to whether the user agreed. Sandboxed frames block the browser's own confirm(). */
export const confirmed = (title, message, verb, ...details) =>
  openDialog(".confirm", ({ close }) => [
    dialogTitle(title),
    h("p", withCode(message)),
    details,
    h(
      "div.row.end",
      button("", () => close(false), { autofocus: true }, "Cancel"),
      button(".danger", () => close(true), verb),
    ),
  ]);

/** A row of buttons of which one is pressed. `choices` are pairs of a value and its label. */
export const segments = (label, choices, chosen, choose) =>
  h(
    "div.segments",
    { role: "group", "aria-label": label },
    choices.map(([value, text]) =>
      button("", () => choose(value), { "aria-pressed": value === chosen }, text),
    ),
  );

/** A handler for a change on the lead's pages. Unless `work` gives false, it loads the page again. */
export const changing = (done, work) =>
  action(async () => {
    if ((await work()) === false) return;
    reload();
    toast(done);
  });

/** A long text cut to a few lines, and the button that shows all of it. */
export function foldable(selector, text, part) {
  const isOpen = Boolean(part.isUnfolded);
  const fold = () => update(part, { isUnfolded: !isOpen });
  return [
    h(selector, { dir: "auto", class: !isOpen && "folded" }, text.replace(/\n\s*\n/g, "\n")),
    button(".text.unfold", fold, { "aria-expanded": isOpen }, isOpen ? "Show less" : "Show all"),
  ];
}

/** Hide that button where nothing is cut off, which only the layout can tell. */
export function fitFolds() {
  const folds = [...document.querySelectorAll(".folded + .unfold")];
  const fits = folds.map(({ previousSibling: text }) => text.scrollHeight <= text.clientHeight);
  folds.forEach((fold, n) => (fold.hidden = fits[n]));
}
