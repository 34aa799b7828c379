// Erasing a customer or a user, with what will go shown first, and exporting a customer's records.

import { call, download } from "./api.js";
import { button, h } from "./dom.js";
import { number } from "./format.js";
import { reload, state } from "./state.js";
import { confirmed, dialogTitle, openDialog, toast, withCode } from "./widgets.js";

const STORES = {
  query_log: "Logged questions",
  conversation_turns: "Questions, answers and drafts",
};

const labelOf = (store) =>
  STORES[store] ?? store[0].toUpperCase() + store.slice(1).replaceAll("_", " ");

export function storeCounts(stores = {}) {
  const row = ([store, total]) => h("li", h("span", labelOf(store)), h("b", number(total)));
  return Object.keys(stores).length && h("ul.stores", Object.entries(stores).map(row));
}

export const eraseCustomer = (namespace) => eraseAll(namespace, "erase-customer", { namespace });

export const eraseUser = (user) => eraseAll(user, "erase-user", { user });

async function eraseAll(name, verb, subject) {
  const erase = (dry_run) => call(`memory/${verb}`, { body: { ...subject, dry_run } });
  const preview = storeCounts((await erase(true)).stores);
  const what = preview
    ? "This erases the records below. It cannot be undone, even from a backup."
    : "Nothing is held under this name now. Erasing it still keeps a backup from bringing anything back.";
  if (!(await confirmed(`Erase ${name}?`, what, "Erase everything", preview))) return;
  const { stores, out_of_reach } = await erase(false);
  Object.assign(state, { case: null, customers: [], wordings: {}, announcement: "" });
  reload();
  openDialog(".confirm", ({ close }) => [
    dialogTitle(`${name} is erased`),
    storeCounts(stores) || h("p", "Nothing was held under this name."),
    outOfReach(out_of_reach),
    h(
      "div.row.end",
      button("", () => close(), { autofocus: true }, "Done"),
    ),
  ]);
}

export const outOfReach = (sentences) =>
  sentences.length && [
    h("h3.caption", "Out of Caselore's reach"),
    h(
      "ul.effects",
      sentences.map((sentence) => h("li", withCode(sentence))),
    ),
  ];

export async function exportCustomer(namespace) {
  const body = { namespace };
  const { stores } = await call("memory/erase-customer", { body: { ...body, dry_run: true } });
  if (Object.keys(stores).length)
    await download(`${namespace}.json`, "memory/export-customer", { body });
  else toast(`Nothing is held under the name “${namespace}”. Choose the customer from the list.`);
}

/** Resolves to whether the memory was forgotten. */
export async function forgetRecord({ namespace, id, user, text }) {
  const forget = (dry_run) => call("memory/delete", { body: { namespace, ids: [id], dry_run } });
  const reach = user ? "It is erased for good" : "It is shared, so it is erased for the whole team";
  const what = `${reach}, with its copies below. A lesson or a reply loses only these words.`;
  const details = [h("p.quoted", text), storeCounts((await forget(true)).stores)];
  return (await confirmed("Forget this?", what, "Forget", details)) && forget(false);
}
