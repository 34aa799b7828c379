// All that the console knows. The page is drawn from this object and keeps nothing of its own.
// So add a field here, never a variable or an element that remembers something by itself.
//
// Each part has one owner and goes with it: `case` is replaced when another case opens, `page`
// when the address changes, and everything when the user does. Slow work holds on to the part
// that it began with, so a late reply can never land in another case.

export const state = {
  key: null, // this tab's; storage is read once, at the start
  me: null, // whose key it is
  gate: null, // the sign-in form or a failure, while it hides the rest
  view: "ask",
  parameters: new URLSearchParams(),
  case: null,
  page: {},
  status: null, // the freshness of the knowledge, and whether there is a language model
  unsaved: "", // why the rep's latest changes are not on the server
  wordings: {}, // by reply: what the lead has typed, and not approved yet
  customers: [],
  chore: null,
  dialogs: [],
  toast: "",
  announcement: "",
};

/** Whether a language model writes the replies. */
export const hasModel = () => Boolean(state.status?.llm);

/** On a server without keys, only the admin's token lists cases and customers. */
export const mayList = () => Boolean(state.me.user) || state.me.role === "admin";

let draw = () => {};

export const drawWith = (drawing) => (draw = drawing);

/** Change some part of the state, and draw the page again. */
export function update(part = state, changes = {}) {
  Object.assign(part, changes);
  draw();
}

/** What `load(wanted)` gave, kept in `part` as {data, error, busy}. It loads when `wanted` changes. */
export function remote(part, name, wanted, load) {
  const slot = ((part.remote ??= {})[name] ??= {});
  if (slot.wanted !== JSON.stringify(wanted)) {
    const request = load(wanted);
    Object.assign(slot, { wanted: JSON.stringify(wanted), request, busy: true, error: null });
    const settle = (result) => slot.request === request && update(slot, { ...result, busy: false });
    request.then(
      (data) => settle({ data }),
      (error) => settle({ error }),
    );
  }
  return slot;
}

/** Load again all that `remote` keeps in this part. */
export function reload(part = state.page) {
  for (const slot of Object.values(part.remote ?? {})) slot.wanted = null;
  update();
}
