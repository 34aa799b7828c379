// What is remembered: see it, search it, add to it and erase it.

import { call, session } from "./api.js";
import { button, byId, fill, h, icon } from "./dom.js";
import { ago, count } from "./format.js";
import { facts } from "./hits.js";
import { action, badge, confirmed, empty, load, toast } from "./widgets.js";

const PAGE = 25;
const memory = (verb, body) => call(`memory/${verb}`, { body });
const addressOf = (namespace) => `#memory?${new URLSearchParams({ namespace })}`;

export async function loadNamespaces() {
  const { namespaces } = await call("memory/namespaces");
  fill(
    byId("namespaces"),
    Object.keys(namespaces).map((value) => h("option", { value })),
  );
  return new Map(Object.entries(namespaces));
}

export function showMemory(parameters) {
  const body = h("div");
  const about =
    "What customers have said and what the team has learned. Answers recall it when you name the customer.";
  fill(byId("memory"), h("h1", "Memory"), h("p.lead", about), body);
  const refresh = () => showMemory(parameters);
  return load(body, async () => {
    const counts = await loadNamespaces();
    const chosen = parameters.get("namespace") || counts.keys().next().value;
    const nothing = empty(
      "Nothing is remembered yet",
      "Open a customer by name to add a fact, or choose Remember at the end of a case.",
    );
    return h(
      "div.split",
      chooser(counts, chosen),
      chosen ? namespaceView(chosen, refresh) : h("div.card", nothing),
    );
  });
}

function chooser(counts, chosen) {
  const input = h("input", {
    placeholder: "Find or add a name",
    "aria-label": "Customer or team",
    maxlength: 200,
  });
  const list = h("ul.namespaces");
  const row = ([name, total]) =>
    h(
      "li",
      h(
        "a",
        { href: addressOf(name), "aria-current": name === chosen && "true" },
        h("span", name),
        h("span.muted", `${total}`),
      ),
    );
  const narrow = () => {
    const typed = input.value.trim().toLowerCase();
    fill(
      list,
      [...counts]
        .filter(([name]) => name.toLowerCase().includes(typed))
        .slice(0, 100)
        .map(row),
    );
  };
  const open = action(() => input.value.trim() && location.assign(addressOf(input.value.trim())));
  input.addEventListener("input", narrow);
  narrow();
  return h("div", h("form.row.inline", { onsubmit: open }, input, h("button", "Open")), list);
}

function namespaceView(namespace, refresh) {
  const [records, proposals] = [h("div"), h("div")];
  const query = h("input", {
    type: "search",
    placeholder: "Search these memories",
    "aria-label": "Search these memories",
  });
  const list = (offset = 0) =>
    load(records, () => page(namespace, query.value.trim(), offset, list, refresh));
  const suggest = () => load(proposals, () => suggestions(namespace, refresh));
  const eraseAll = action(async () => {
    const what =
      "Every user's memories, conversations and logged questions in it are erased. This cannot be undone.";
    if (!(await confirmed(`Erase ${namespace}?`, what, "Erase everything"))) return;
    const { deleted } = await memory("delete", { namespace, all_users: true });
    toast(`Erased ${count(deleted, "memory", "memories")}.`);
    refresh();
  });
  list();
  const tools = [
    button(".quiet", suggest, "Suggest facts"),
    session.me.role === "admin" && button(".quiet.risky", eraseAll, "Erase all"),
  ];
  return h(
    "div.card",
    h("div.row.spread", h("h2", namespace), h("span.row", tools)),
    adder(namespace, refresh),
    proposals,
    h("form", { onsubmit: action(() => list()) }, query),
    records,
  );
}

function adder(namespace, refresh) {
  const text = h("input", { placeholder: "Add a fact", "aria-label": "New fact", required: true });
  const own = h("input", { type: "checkbox" });
  const add = action(async () => {
    await memory("add", { namespace, text: text.value, private: own.checked });
    toast("Remembered.");
    await refresh();
    byId("memory").querySelector(".adder input")?.focus();
  });
  const choice = session.me.user && h("label.choice", own, "Only for me");
  return h(
    "form.row.inline.adder",
    { onsubmit: add },
    text,
    choice,
    h("button.primary", icon("plus"), "Add"),
  );
}

async function page(namespace, query, offset, turnTo, refresh) {
  const found = await (query
    ? memory("search", { namespace, query, k: PAGE })
    : memory("list", { namespace, limit: PAGE, offset }));
  const shown = found.hits ?? found.memories;
  if (!shown.length)
    return query
      ? empty("Nothing matches", "Try other words.")
      : empty("Nothing here", "Add a fact above.");
  const pager = h(
    "div.row.spread",
    h("span.muted", `${offset + 1}–${offset + shown.length} of ${found.total}`),
    h(
      "span.row",
      button("", () => turnTo(offset - PAGE), { disabled: offset === 0 }, "Newer"),
      button("", () => turnTo(offset + PAGE), { disabled: offset + PAGE >= found.total }, "Older"),
    ),
  );
  return [
    h(
      "ul.records",
      shown.map((record) => recordRow(record, refresh)),
    ),
    found.total > PAGE && pager,
  ];
}

function recordRow(record, refresh) {
  const forget = action(async () => {
    const reach = record.user
      ? "It is erased for good."
      : "It is shared, so it is erased for the whole team.";
    if (!(await confirmed("Forget this?", reach, "Forget"))) return;
    await memory("delete", { namespace: record.namespace, ids: [record.id] });
    toast("Forgotten.");
    refresh();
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
  return h("li", words, button(".quiet.risky", forget, "Forget"));
}

async function suggestions(namespace, refresh) {
  const { proposals } = await memory("distill", { namespace });
  if (!proposals.length)
    return h("p.muted", "Nothing has come up often enough to suggest as a fact.");
  const row = ({ id, text, episodes }) => {
    const wording = h("input", { value: text, "aria-label": "Suggested fact", required: true });
    const accept = action(async () => {
      await memory("accept", { namespace, id, text: wording.value });
      toast("Remembered.");
      refresh();
    });
    const times = h("span.muted", `Said ${count(episodes.length, "time")}`);
    return h("form.row.inline", { onsubmit: accept }, wording, times, h("button", "Accept"));
  };
  return h("div.picker", h("strong", "These keep coming up"), proposals.map(row));
}
