// The signed-out state.

import { call, storeKey } from "./api.js";
import { fill, h } from "./dom.js";
import { action, note } from "./widgets.js";

export function signInForm({ wasRefused, onSignedIn }) {
  const key = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    placeholder: "cl_…",
  });
  const remember = h("input", { type: "checkbox" });
  const problem = h(
    "div",
    { role: "alert" },
    wasRefused && note("caution", null, "Your key no longer works. Enter another."),
  );
  const signIn = action(async () => {
    const secret = key.value.trim();
    try {
      if (!/^[\w-]+$/.test(secret)) throw new Error("That is not a key. A key starts with cl_.");
      const me = await call("me", { key: secret });
      storeKey(secret, { remember: remember.checked });
      onSignedIn(me);
    } catch (error) {
      fill(problem, note("bad", null, error.message));
      key.select();
    }
  });
  return h(
    "form.card",
    { onsubmit: signIn },
    h("h1", "Sign in"),
    h(
      "p.muted",
      "Ask your admin for a key. They make one with",
      h("br"),
      h("code", "caselore keys create NAME"),
    ),
    problem,
    h("label", "Access key", key),
    h("label.choice", remember, "Stay signed in on this device"),
    h("button.primary", "Sign in"),
  );
}
