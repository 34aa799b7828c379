// Signing in, moving between the views, the freshness banner and the keyboard.

import { showAdmin } from "./admin.js";
import { call, session, storedKey, storeKey } from "./api.js";
import { isBusy, newCase, showCase, stop } from "./case.js";
import { composer } from "./composer.js";
import { button, byId, fill, h, icon } from "./dom.js";
import { loadNamespaces, showMemory } from "./memory.js";
import { signInForm } from "./signin.js";
import { device } from "./storage.js";
import { failure, note, toast } from "./widgets.js";

const VIEWS = { ask: showCase, memory: showMemory, admin: showAdmin };
const THEME = "caselore.theme";
const [gate, nav, banner] = ["gate", "nav", "banner"].map(byId);

const isSignedIn = () => session.me !== null && gate.hidden;

function allowedViews() {
  if (session.me.public_only) return ["ask"];
  return session.me.role === "admin" ? ["ask", "memory", "admin"] : ["ask", "memory"];
}

function route() {
  if (!isSignedIn()) return;
  const [, name, query] = /^#?([^?]*)\??(.*)$/.exec(location.hash);
  const shown = allowedViews().includes(name) ? name : "ask";
  for (const view of Object.keys(VIEWS)) byId(view).hidden = view !== shown;
  for (const tab of nav.children) {
    tab.hidden = !allowedViews().includes(tab.hash.slice(1));
    tab.ariaCurrent = tab.hash === `#${shown}` ? "page" : null;
  }
  VIEWS[shown](new URLSearchParams(query));
}

function block(content) {
  for (const view of Object.keys(VIEWS)) byId(view).hidden = true;
  byId("reader").close();
  [gate.hidden, nav.hidden] = [false, true];
  fill(banner);
  showAccount();
  fill(gate, content).querySelector("input, button").focus();
}

function askForKey() {
  if (gate.querySelector("form")) return;
  block(signInForm({ wasRefused: storedKey() !== null, onSignedIn: enter }));
  storeKey(null);
}

function enter(me) {
  // What is on the page belongs to the user who was here before.
  if (session.me && session.me.user !== me.user) return startAfresh();
  session.me = me;
  [fill(gate).hidden, nav.hidden] = [true, false];
  document.body.classList.toggle("outsider", me.public_only);
  showAccount();
  route();
  checkFreshness();
}

function startAfresh() {
  history.replaceState(null, "", location.pathname);
  location.reload();
}

function showAccount() {
  const signOut = () => (storeKey(null), startAfresh());
  const user = isSignedIn() && session.me.user;
  const theme = button(
    ".quiet.square",
    switchTheme,
    { "aria-label": "Switch between light and dark", title: "Light or dark" },
    icon("theme"),
  );
  fill(
    byId("account"),
    user && h("span.user", user),
    theme,
    user && button(".quiet", signOut, "Sign out"),
  );
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  device.setItem(THEME, (root.dataset.theme = isDark ? "light" : "dark"));
}

async function checkFreshness() {
  if (!isSignedIn() || session.me.public_only || document.hidden) return;
  try {
    const { snapshot, sources } = await call("status");
    const stale = sources.filter((source) => source.stale).map((source) => source.name);
    const remedy = session.me.role === "admin" ? "See Admin for details." : "Tell your admin.";
    const late = `The knowledge may be out of date: ${stale.join(", ")} ${stale.length > 1 ? "have" : "has"} not synced lately. ${remedy}`;
    warn(
      snapshot
        ? stale.length && late
        : "There is no knowledge yet. Run `caselore ingest FOLDER` on the server.",
    );
    composer.offerSources(sources.map((source) => source.name));
  } catch (error) {
    if (isSignedIn()) warn(`The freshness of the knowledge is unknown. ${error.message}`);
  }
}

function warn(message) {
  // A screen reader would repeat the banner each time that it was replaced.
  if (banner.dataset.message !== `${message}` || !banner.firstChild)
    fill(banner, message && note("caution", null, message));
  banner.dataset.message = message;
}

function onKey(event) {
  if (byId("ask").hidden || event.ctrlKey || event.metaKey || event.altKey || event.isComposing)
    return;
  if (document.querySelector("dialog[open]")) return;
  const turn = event.target.closest(".turn") ?? byId("thread").lastElementChild;
  if (event.key === "Escape") return isBusy() ? stop() : turn?.focus({ preventScroll: true });
  if (event.target.matches("input, textarea, select")) return;
  const source =
    /^[1-9]$/.test(event.key) && turn?.querySelectorAll(".sources .hit")[event.key - 1];
  if (event.key === "/") composer.box.focus();
  else if (event.key === "n") newCase();
  else if (event.key === "r") turn?.querySelector(".draft-reply")?.click();
  else if (source) source.click();
  else return;
  event.preventDefault();
}

async function start() {
  try {
    enter(await call("me"));
  } catch (error) {
    if (error.code === "unauthorized") askForKey();
    else block(h("div.card", failure(error, start)));
  }
}

if (device.getItem(THEME)) document.documentElement.dataset.theme = device.getItem(THEME);
session.addEventListener("refused", askForKey);
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
byId("composer").addEventListener("focusin", ({ target }) => {
  if (target.list?.id === "namespaces") loadNamespaces().catch((error) => toast(error.message));
});
document.addEventListener("visibilitychange", checkFreshness);
new ResizeObserver(() =>
  document.documentElement.style.setProperty("--banner", `${banner.offsetHeight}px`),
).observe(banner);
setInterval(checkFreshness, 60000);
start();
