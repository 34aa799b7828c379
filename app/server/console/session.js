// Signing in and out. Another user always gets a freshly loaded page.

import { call } from "./api.js";
import { h } from "./dom.js";
import { forgetEverywhere, forgetInTab, keepKey, storedKey, wasSignedOut } from "./keyring.js";
import { hasUnsaved, saveNow } from "./saving.js";
import { state, update } from "./state.js";
import { action, confirmed, failure, field, focus, note } from "./widgets.js";

const LAST_SAVE = 2000; // a server that hangs must not keep a rep signed in

export const session = new EventTarget(); // fires "enter"

export async function signIn(key, { remember = false } = {}) {
  const me = await call("me", { key });
  if (me.user) keepKey(key, me.user, { remember });
  if (state.me && state.me.user !== me.user) return startAfresh();
  Object.assign(state, { key, me, gate: null });
  session.dispatchEvent(new Event("enter"));
}

export async function resumeSession() {
  Object.assign(state, { key: storedKey(), gate: null });
  try {
    await signIn(state.key);
  } catch (error) {
    if (error.code !== "unauthorized") update(state, { gate: { error } });
  }
}

export const signOut = action(async () => {
  await Promise.race([saveNow(), new Promise((done) => setTimeout(done, LAST_SAVE))]);
  const warning = "Your latest changes could not be saved, and will be lost.";
  if (hasUnsaved() && !(await confirmed("Sign out anyway?", warning, "Sign out"))) return;
  forgetEverywhere(state.me.user);
  startAfresh();
});

export function endIfSignedOutElsewhere() {
  if (!wasSignedOut()) return;
  forgetInTab();
  startAfresh();
}

function startAfresh() {
  // Only the user who typed them may have their changes saved, so this comes before any new key.
  saveNow({ leaving: true });
  update(state, { me: null, case: null, page: {}, dialogs: [], announcement: "", gate: null });
  history.replaceState(null, "", location.pathname);
  location.reload();
}

export function gateView(gate) {
  if (gate.error) return h("section.gate", h("div.card", failure(gate.error, resumeSession)));
  const submit = action(async () => {
    const key = (gate.key ?? "").trim();
    try {
      if (!/^[\w-]+$/.test(key)) throw new Error("That is not a key. A key starts with cl_.");
      await signIn(key, gate);
    } catch (error) {
      update(gate, { problem: error.message });
      focus("#key")?.select();
    }
  });
  const remember = ({ target }) => update(gate, { remember: target.checked });
  const secret = { id: "key", type: "password", required: true, autocomplete: "current-password" };
  return h(
    "section.gate",
    h(
      "form.card",
      { onsubmit: submit },
      h("h1", "Sign in"),
      h("p.muted", "Your admin gives you a key, from Admin › Keys."),
      h("div", { role: "alert" }, gate.problem && note("bad", null, gate.problem)),
      h("label", "Access key", field("input", gate, "key", { ...secret, "data-focus": true })),
      h(
        "label.choice",
        h("input", { type: "checkbox", checked: gate.remember, onchange: remember }),
        "Stay signed in on this device",
      ),
      h("button.primary", "Sign in"),
    ),
  );
}
