// The frame of the page, moving between the views, and keeping what is shown up to date.

import { adminPage } from "./admin.js";
import { call } from "./api.js";
import { addressOf, openCase, refresh } from "./case.js";
import { casesPage } from "./case-list.js";
import { casePage, nameCustomer, onCaseKey } from "./case-page.js";
import { button, h, icon, patch } from "./dom.js";
import { device, guardAddress, takeTokenFromLink } from "./keyring.js";
import { memoryPage } from "./memory.js";
import { hasUnsaved, saveNow } from "./saving.js";
import { endIfSignedOutElsewhere, gateView, resumeSession, session, signOut } from "./session.js";
import { drawWith, state, update } from "./state.js";
import { fitFolds, note, withCode } from "./widgets.js";

const VIEWS = new Map([
  ["ask", ["Ask", casePage]],
  ["cases", ["Cases", casesPage]],
  ["memory", ["Memory", memoryPage]],
  ["admin", ["Admin", adminPage]],
]);
const THEME = "caselore.theme";
const root = document.getElementById("console");

const isSignedIn = () => state.me !== null && !state.gate;

function allowedViews() {
  if (state.me.public_only) return ["ask"];
  // In a frame, another site's page could lay its own buttons over Admin's.
  const isAdmin = state.me.role === "admin" && window === top;
  return [...VIEWS.keys()].filter((name) => name !== "admin" || isAdmin);
}

function route() {
  guardAddress();
  if (!isSignedIn()) return;
  const [, name, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash);
  const view = allowedViews().includes(name) ? name : "ask";
  const dialogs = state.dialogs.filter(({ stays }) => stays);
  Object.assign(state, { view, parameters: new URLSearchParams(query), page: {}, dialogs });
  if (view === "ask") openCase(state.parameters);
  else update();
  scrollTo(0, 0);
}

function page() {
  const isIn = isSignedIn();
  const dialogs = isIn ? state.dialogs : [];
  const toast = h("div.toast", { id: "toast", role: "status" }, withCode(state.toast));
  return [
    h(
      "header.top",
      h(
        "span.brand",
        h("img", { src: "console/icon.svg", alt: "", width: 24, height: 24 }),
        h("b", "Caselore"),
      ),
      isIn && h("nav", { "aria-label": "Views" }, allowedViews().map(tab)),
      account(isIn && state.me.user),
    ),
    h(
      "main",
      { tabindex: -1 },
      h("div.banners", { id: "banner", role: "status" }, isIn && banners()),
      state.gate ? gateView(state.gate) : isIn && VIEWS.get(state.view)[1](),
      h("div.unseen", { role: "status" }, isIn && state.announcement),
      !dialogs.length && toast,
    ),
    // An open dialog covers everything that is not inside it.
    dialogs.map((dialog) => dialogView(dialog, dialog === dialogs.at(-1) && toast)),
  ];
}

function tab(name) {
  const href = name === "ask" && state.case?.hasAddress ? addressOf(state.case.id) : `#${name}`;
  return h("a", { href, "aria-current": name === state.view ? "page" : null }, VIEWS.get(name)[0]);
}

function account(user) {
  const names = { "aria-label": "Switch between light and dark", title: "Light or dark" };
  return h(
    "span.account",
    user && h("span.user", user),
    button(".quiet.square.theme", switchTheme, names, icon("theme")),
    user && button(".quiet", signOut, "Sign out"),
  );
}

function banners() {
  const { snapshot, sources = [], error } = state.status ?? {};
  const stale = sources.filter((source) => source.stale).map((source) => source.name);
  const remedy = state.me.role === "admin" ? "See Admin › Sources." : "Tell your admin.";
  const messages = [
    state.unsaved && `Your latest changes are not saved. ${state.unsaved}`,
    error && !state.unsaved && `The freshness of the knowledge is unknown. ${error.message}`,
    snapshot === null && "There is no knowledge yet. Run `caselore ingest FOLDER` on the server.",
    stale.length &&
      `The knowledge may be out of date: ${stale.join(", ")} ${stale.length > 1 ? "have" : "has"} not synced lately. ${remedy}`,
  ];
  return messages.map((message) => message && note("caution", null, message));
}

function dialogView(dialog, toast) {
  const dismiss = (event) => (event.preventDefault(), dialog.stays ? update() : dialog.close());
  // The content fills the dialog, so a press that reaches the element itself was on its backdrop.
  const onmousedown = (event) => event.target === event.currentTarget && dismiss(event);
  const handlers = { oncancel: dismiss, onclose: dismiss, onmousedown };
  return h(`dialog${dialog.style}`, handlers, h("div.content", dialog.view(dialog)), toast);
}

let isDrawing = false;

function draw() {
  // Removing a field fires its change event, whose handler asks for another drawing.
  if (isDrawing) return queueMicrotask(draw);
  isDrawing = true;
  const hadFocus = document.activeElement;
  const around = hadFocus.closest(".turn") ?? hadFocus.closest("main");
  try {
    patch(root, page());
  } finally {
    isDrawing = false;
  }
  for (const dialog of root.querySelectorAll("dialog:not([open])")) {
    dialog.ariaLabel = dialog.querySelector("[data-title]").textContent;
    dialog.showModal();
  }
  fitFolds();
  if (!hadFocus.isConnected) around?.focus({ preventScroll: true });
  for (const field of root.querySelectorAll("[data-focus]")) {
    field.removeAttribute("data-focus");
    if (window === top) field.focus();
  }
  document.title =
    isSignedIn() && state.view !== "ask" ? `${VIEWS.get(state.view)[0]} · Caselore` : "Caselore";
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  device.setItem(THEME, (dataset.theme = isDark ? "light" : "dark"));
}

/** An open tab must notice a stale source, a withdrawn article and an erased customer. */
async function catchUp({ withCase = true } = {}) {
  endIfSignedOutElsewhere();
  if (!isSignedIn() || state.me.public_only) return;
  if (document.hidden) return saveNow({ leaving: true });
  try {
    update(state, { status: await call("status") });
    if (withCase && state.case?.saved) await refresh(state.case);
  } catch (error) {
    update(state, { status: { ...state.status, error } });
  }
}

function onKey(event) {
  if (!isSignedIn() || state.view !== "ask" || state.dialogs.length) return;
  if (!(event.ctrlKey || event.metaKey || event.altKey || event.isComposing)) onCaseKey(event);
}

if (device.getItem(THEME)) document.documentElement.dataset.theme = device.getItem(THEME);
drawWith(draw);
session.addEventListener("enter", () => {
  saveNow();
  // After a replaced key, the same user finds the page as it was.
  if (state.case && state.view === "ask" && !state.case.unopened) update();
  else route();
  catchUp({ withCase: false });
});
addEventListener("hashchange", () => (nameCustomer(state.case), route()));
addEventListener("resize", fitFolds);
addEventListener("keydown", onKey);
addEventListener("storage", endIfSignedOutElsewhere);
addEventListener("pageshow", endIfSignedOutElsewhere);
addEventListener("beforeunload", (event) => {
  nameCustomer(state.case);
  if (state.unsaved && hasUnsaved() && state.me) event.preventDefault();
  saveNow({ leaving: true });
});
document.addEventListener("visibilitychange", () => catchUp());
setInterval(catchUp, 60000);
takeTokenFromLink();
guardAddress();
draw();
resumeSession();
