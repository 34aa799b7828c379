// What is remembered: see it, search it, add to it and erase it.

import { call } from "./api.js";
import { button, h, icon } from "./dom.js";
import { eraseCustomer, exportCustomer, forgetRecord } from "./erasure.js";
import { ago, count } from "./format.js";
import { reload, state, update } from "./state.js";
import {
  action,
  badge,
  empty,
  facts,
  field,
  loaded,
  PAGE,
  pager,
  searchBox,
  toast,
} from "./widgets.js";

const TEAM = "team"; // the namespace that every case recalls
const NAMES_SHOWN = 100;

const memory = (verb, body) => call(`memory/${verb}`, { body });
const addressOf = (namespace) => `#memory?${new URLSearchParams({ namespace })}`;

const isAdmin = () => state.me.role === "admin" && window === top;

/** How many memories each name has. An admin also finds those who have only cases. */
async function names() {
  const { namespaces } = await call("memory/namespaces");
  const { customers = [] } = isAdmin() ? await call("memory/customers") : {};
  return { ...Object.fromEntries(customers.map((name) => [name, 0])), ...namespaces };
}

export function memoryPage() {
  const chosen = state.parameters.get("namespace") || TEAM;
  return h(
    "section.page",
    h("h1", "Memory"),
    h("p.lead", "Every case recalls the team's notes, and those of the customer that you name."),
    h(
      "div.split",
      loaded(state.page, "names", null, names, (counts) => chooser(counts, chosen)),
      namespaceView(chosen),
    ),
  );
}

function chooser(counts, chosen) {
  const { page } = state;
  const typed = (page.name ?? "").trim();
  const row = ([name, total]) =>
    h(
      "li",
      h(
        "a",
        { href: addressOf(name), "aria-current": name === chosen || null },
        h("span", name === TEAM ? "The team's notes" : name),
        h("span.muted", `${total}`),
      ),
    );
  const matching = Object.entries({ [TEAM]: 0, ...counts }).filter(([name]) =>
    name.toLowerCase().includes(typed.toLowerCase()),
  );
  const open = action(() => typed && location.assign(addressOf(typed)));
  const names = { placeholder: "Find a customer", "aria-label": "Customer's name", maxlength: 200 };
  return h(
    "div",
    h(
      "form.row.inline",
      { onsubmit: open },
      field("input", page, "name", names),
      h("button", "Open"),
    ),
    h("ul.namespaces", matching.slice(0, NAMES_SHOWN).map(row)),
  );
}

function namespaceView(namespace) {
  const { page } = state;
  const wanted = { namespace, query: page.query, offset: page.offset };
  const tools = [
    button(".quiet", () => update(page, { suggests: (page.suggests ?? 0) + 1 }), "Suggest facts"),
    isAdmin() &&
      button(
        ".quiet",
        action(() => exportCustomer(namespace)),
        "Export",
      ),
    isAdmin() &&
      button(
        ".quiet.risky",
        action(() => eraseCustomer(namespace)),
        "Erase all",
      ),
  ];
  const distill = () => memory("distill", { namespace });
  return h(
    "div.card",
    { key: namespace },
    h(
      "div.row.spread",
      h("h2", { dir: "auto" }, namespace === TEAM ? "The team's notes" : namespace),
      h("span.row", tools),
    ),
    adder(namespace),
    page.suggests &&
      loaded(page, "proposals", page.suggests, distill, (found) => suggestions(namespace, found)),
    searchBox(page, "Search these memories"),
    loaded(page, "records", wanted, findRecords, records),
  );
}

function adder(namespace) {
  const { page } = state;
  const add = action(async () => {
    await memory("add", { namespace, text: page.fact, private: Boolean(page.isOwn) });
    page.fact = "";
    changed("Remembered.");
  });
  const own = {
    checked: page.isOwn,
    onchange: ({ target }) => update(page, { isOwn: target.checked }),
  };
  return h(
    "form.row.inline",
    { onsubmit: add },
    field("input", page, "fact", {
      placeholder: "Add a fact",
      "aria-label": "New fact",
      required: true,
    }),
    state.me.user && h("label.choice", h("input", { type: "checkbox", ...own }), "Only for me"),
    h("button.primary", icon("plus"), "Add"),
  );
}

function changed(message) {
  reload();
  toast(message);
}

const findRecords = ({ namespace, query, offset = 0 }) =>
  query
    ? memory("search", { namespace, query, k: PAGE })
    : memory("list", { namespace, limit: PAGE, offset });

function records({ hits, memories = hits, total = 0 }) {
  const none = hits
    ? empty("Nothing matches", "Try other words.")
    : empty(
        "Nothing is remembered here",
        "Add a fact above, or choose Remember at the end of a case.",
      );
  return [
    memories.length ? h("ul.records", memories.map(recordRow)) : none,
    !hits && pager(state.page, total),
  ];
}

function recordRow(record) {
  const forget = action(async () => {
    if (await forgetRecord(record)) changed("Forgotten.");
  });
  const kind = record.kind === "semantic" ? badge("memory", "Fact") : badge("plain", "From a case");
  const said = record.said.map(({ role, text }) =>
    h("p.quoted", h("b", role === "user" ? "Asked: " : "Answered: "), text),
  );
  const words = h(
    "div.words",
    h("p", { dir: "auto" }, record.text),
    h("div.row", kind, facts(record.user ? "Only you" : "Shared", ago(record.created_at))),
    said.length && h("details", h("summary", "What was said"), said),
  );
  return h("li", { key: record.id }, words, button(".quiet.risky", forget, "Forget"));
}

function suggestions(namespace, { proposals }) {
  if (!proposals.length)
    return h("p.muted", "Nothing has come up often enough to suggest as a fact.");
  const row = (proposal) => {
    const accept = action(async () => {
      await memory("accept", { namespace, id: proposal.id, text: proposal.text });
      changed("Remembered.");
    });
    return h(
      "form.row.inline",
      { onsubmit: accept, key: proposal.id },
      field("input", proposal, "text", { "aria-label": "Suggested fact", required: true }),
      h("span.muted", `Said ${count(proposal.episodes.length, "time")}`),
      h("button", "Accept"),
    );
  };
  return h("div.inset", h("strong", "These keep coming up"), proposals.map(row));
}
