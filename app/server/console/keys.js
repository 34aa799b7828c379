// Who may use the server, and the record of what they changed.

import { call } from "./api.js";
import { button, h, icon } from "./dom.js";
import { eraseUser } from "./erasure.js";
import { ago, userName } from "./format.js";
import { keepKey } from "./keyring.js";
import { reload, state } from "./state.js";
import {
  action,
  badge,
  changing,
  confirmed,
  copy,
  dialogTitle,
  empty,
  facts,
  field,
  loaded,
  note,
  openDialog,
  PAGE,
  pager,
} from "./widgets.js";

const KINDS = { rep: "Rep", admin: "Admin", public: "Public, for a customers' widget" };
const ACTIONS = {
  sync: "Synced the sources",
  report: "Ran the quality report",
  rollback: "Rolled back the snapshot",
  resume: "Resumed publishing",
  forget: "Forgot the document",
  create_key: "Created the key",
  revoke_key: "Revoked the key",
  review_answer: "Reviewed a rejected answer",
  add_lesson: "Taught the article",
  confirm_lesson: "Confirmed a lesson",
  dismiss_gap: "Dismissed a gap",
  delete_lesson: "Deleted a lesson",
  approve_reply: "Approved a reply",
  hold_reply: "Held a reply",
  delete_reply: "Deleted a reply",
  set_guidance: "Changed the guidance",
  erase_customer: "Erased a customer",
  erase_user: "Erased a user",
  export_customer: "Exported a customer's records",
};

const allKeys = async () => (await call("admin/keys")).keys;

export function keysTab(page) {
  const isFirst = !state.me.user;
  page.kind ??= isFirst ? "admin" : "rep";
  const kinds = Object.entries(KINDS).map(([value, label]) => h("option", { value }, label));
  const warning =
    "This server has no keys, so it answers only on its own machine. Once you create one, everyone needs a key. Make your own first.";
  return [
    isFirst && note("plain", null, warning),
    h(
      "form.card",
      { onsubmit: action(() => create(page)) },
      h("h2", "New key"),
      h(
        "div.row.fields",
        h(
          "label",
          "Name",
          field("input", page, "name", { required: true, maxlength: 100, autocomplete: "off" }),
        ),
        h("label", "Role", field("select", page, "kind", { disabled: isFirst }, kinds)),
        h("button.primary", icon("plus"), "Create key"),
      ),
    ),
    loaded(page, "keys", null, allKeys, (keys) => {
      const ordered = keys.toSorted((a, b) => Boolean(a.revoked_at) - Boolean(b.revoked_at));
      return (
        keys.length && h("section.card", h("h2", "Keys"), h("ul.records", ordered.map(keyRow)))
      );
    }),
  ];
}

async function create(page) {
  const public_only = page.kind === "public";
  const body = { name: page.name.trim(), role: public_only ? "rep" : page.kind, public_only };
  const { key, name } = await call("admin/keys", { body });
  if (!state.me.user) {
    // The first key has just closed the server, so its maker goes on as its user.
    keepKey(key, name, { remember: false });
    Object.assign(state, { key, me: { ...state.me, user: name }, case: null });
  }
  Object.assign(page, { name: "", kind: "rep" });
  reload();
  const shown = ({ close }) => [
    dialogTitle(`The key for ${name}`),
    h("p", "Copy it now. It cannot be shown again."),
    h("code.secret", key),
    h(
      "div.row.end",
      button("", () => close(), "Done"),
      button(".primary", () => copy(key), { autofocus: true }, icon("copy"), "Copy key"),
    ),
  ];
  openDialog(".confirm", shown, { stays: true });
}

function keyRow({ id, name, role, public_only, created_at, revoked_at }, _, keys) {
  const hasLeft = !public_only && keys.every((key) => key.name !== name || key.revoked_at);
  const isOwn = state.key?.startsWith(`cl_${id}_`);
  const revoke = async () => {
    const what = `${isOwn ? "You are signed in with it, and will be" : "Whoever uses it is"} signed out at once. It can never work again. Their cases and memories stay.`;
    if (!(await confirmed(`Revoke ${name}'s key?`, what, "Revoke"))) return false;
    await call(`admin/keys/${id}`, { method: "DELETE" });
  };
  const marks = [
    badge("plain", public_only ? "Public" : KINDS[role]),
    isOwn && badge("good", "You"),
    revoked_at && badge("bad", "Revoked"),
  ];
  const about = facts(
    h("code", id),
    ["created ", ago(created_at)],
    revoked_at && ["revoked ", ago(revoked_at)],
  );
  return h(
    "li",
    { key: id },
    h("div.words", h("span.row", h("span.title", name), marks), about),
    hasLeft &&
      button(
        ".quiet.risky",
        action(() => eraseUser(name)),
        { "aria-label": `Erase ${name}` },
        "Erase",
      ),
    !revoked_at &&
      button(
        ".quiet.risky",
        changing("Revoked.", revoke),
        { "aria-label": `Revoke ${name}` },
        "Revoke",
      ),
  );
}

export function auditTab(page) {
  const load = (offset) => call("admin/audit", { query: { limit: PAGE, offset } });
  const none = empty(
    "Nothing has been changed yet",
    "Each chore that an admin does here is recorded.",
  );
  return loaded(page, "audit", page.offset ?? 0, load, ({ entries, total }) =>
    h(
      "div.card",
      entries.length ? h("ul.records", entries.map(auditRow)) : none,
      pager(page, total),
    ),
  );
}

function auditRow({ at, user, action: name, target, about, outcome }) {
  // Other targets are ids that mean nothing to a reader.
  const subject = about ?? (["sync", "forget"].includes(name) && target);
  const what = h(
    "p",
    { title: target },
    h("span.title", ACTIONS[name] ?? name),
    subject && h("span", { dir: "auto" }, `: ${subject}`),
  );
  const when = h("time", { datetime: at }, new Date(at).toLocaleString());
  const mark = { failed: badge("bad", "Failed"), started: badge("plain", "Not finished") }[outcome];
  return h("li", h("div.words", what, facts(userName(user), when)), mark);
}
