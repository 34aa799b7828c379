// The page of one case: its customer, its turns, and the box that takes the next question.

import { call } from "./api.js";
import { erase, fillIn, newCase, openCase, remember, rename, search } from "./case.js";
import { recentCases } from "./case-list.js";
import { button, h, icon } from "./dom.js";
import { ask, stop } from "./drafting.js";
import { count } from "./format.js";
import { choiceRow } from "./hits.js";
import { progressCard, working } from "./progress.js";
import { linked } from "./prose.js";
import { openReader } from "./reader.js";
import { hasModel, mayList, state, update } from "./state.js";
import { asked, turnView, unkeptView } from "./turn.js";
import { action, badge, empty, failure, focus, loaded, skeleton, toast } from "./widgets.js";

const isStaff = () => !state.me.public_only;

export function casePage() {
  const kase = state.case;
  if (kase.unopened) {
    const retry = () => openCase(state.parameters);
    return h("section.case", h("h1.unseen", "Ask"), failure(kase.unopened, retry));
  }
  if (kase.opening) return h("section.case", h("h1.unseen", "Ask"), skeleton());
  const isStarted = Boolean(kase.turns.length || kase.asked_elsewhere.length || kase.asking);
  const attributes = { key: kase.id, class: isStarted && "started" };
  if (!isStarted)
    return h(
      "section.case",
      attributes,
      h(
        "div.welcome",
        h("h1", "What does the customer need?"),
        h("p", "Paste the ticket, and get a reply to check and send."),
      ),
      composer(kase, false),
      keys(["Enter", "ask"], ["Shift Enter", "new line"], ["Ctrl Enter", "search"]),
      kase.search ? searchResults(kase) : isStaff() && recentCases(kase),
    );
  return h(
    "section.case",
    attributes,
    h("h1.unseen", "The case in hand"),
    caseBar(kase),
    kase.asked_elsewhere.map((turn) => turnFromElsewhere(kase, turn)),
    kase.turns.map((turn) => turnView(kase, turn)),
    kase.asking && askingView(kase.asking),
    h(
      "div.dock",
      composer(kase, true),
      isStaff() &&
        keys(
          ["C", "copy"],
          ["E", "edit"],
          hasModel() && ["W", "rewrite"],
          ["1–9", "other article"],
          ["O", "open source"],
          ["S", "search"],
          ["N", "new case"],
          ["/", "follow up"],
        ),
    ),
  );
}

const keys = (...pairs) =>
  h(
    "p.keys",
    pairs.filter(Boolean).map(([key, use]) => h("span", h("kbd", key), ` ${use}`)),
  );

function caseBar(kase) {
  const offer = (work, title, label) =>
    isStaff() &&
    button(
      ".quiet",
      action(() => work(kase)),
      { title, key: label },
      label,
    );
  return h(
    "div.case-bar",
    customerField(kase),
    factsField(kase),
    h(
      "span.row",
      kase.closing
        ? working("Summing up the case", kase.closing)
        : offer(remember, "Close the case, and keep it in the customer's memory", "Remember"),
      offer(erase, "Erase this case", "Delete"),
      button("", newCase, { "aria-keyshortcuts": "n" }, icon("plus"), "New case"),
    ),
  );
}

function customerField(kase) {
  const suggest = () =>
    mayList() &&
    call("memory/namespaces").then(
      ({ namespaces }) => update(state, { customers: Object.keys(namespaces) }),
      (error) => toast(error.message),
    );
  // A name is saved when it is whole: each saved name moves the case to that customer.
  const input = h("input", {
    id: "customer",
    value: kase.naming ?? kase.customer,
    oninput: ({ target }) => update(kase, { naming: target.value }),
    onchange: () => nameCustomer(kase),
    onfocus: suggest,
    list: "customers",
    maxlength: 200,
    placeholder: "Customer",
    "aria-label": "Customer",
    autocomplete: "off",
  });
  const known = state.customers.map((value) => h("option", { value }));
  const title = "Recalls what this person or company has said before";
  return (
    isStaff() &&
    h("label.customer", { title }, icon("person"), input, h("datalist", { id: "customers" }, known))
  );
}

function factsField(kase) {
  const input = h("input", {
    value: kase.facts,
    oninput: ({ target }) => fillIn(kase, { facts: target.value }),
    maxlength: 1000,
    placeholder: "Plan, platform",
    "aria-label": "Facts about the customer",
    autocomplete: "off",
  });
  const title = "What you know of the customer. The model reads it with the ticket.";
  return hasModel() && h("label.customer.known", { title }, icon("info"), input);
}

export function nameCustomer(kase) {
  if (kase?.naming != null) action(() => rename(kase, kase.naming))();
}

function composer(kase, isFollowUp) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    (event.ctrlKey || event.metaKey ? search : ask)(kase);
  };
  const box = h("textarea", {
    id: "question",
    rows: Math.min(12, kase.typed.split("\n").length),
    value: kase.typed,
    oninput: ({ target }) => fillIn(kase, { typed: target.value }),
    onkeydown,
    placeholder: isFollowUp ? "Ask a follow-up" : "Paste a ticket, or ask a question",
    "aria-label": "Question or ticket",
    dir: "auto",
  });
  const chosen = Object.keys(kase.filter).length;
  const toggle = () => update(kase, { showsFilters: !kase.showsFilters });
  const onsubmit = (event) => (event.preventDefault(), ask(kase));
  return [
    kase.failure && failure(kase.failure, () => ask(kase)),
    kase.failure && kase.unkept && unkeptView(kase.unkept),
    h(
      "form.composer",
      { onsubmit },
      box,
      h(
        "div.tools",
        !isFollowUp && [customerField(kase), factsField(kase)],
        button(
          ".quiet",
          toggle,
          { "aria-expanded": Boolean(kase.showsFilters) },
          "Filters",
          chosen && h("span.number.cited", `${chosen}`),
        ),
        h(
          "span.actions",
          button(
            "",
            () => search(kase),
            { title: "List articles without an answer (Ctrl+Enter)" },
            "Search",
          ),
          h("button", { class: !isFollowUp && "primary", disabled: Boolean(kase.asking) }, "Ask"),
        ),
      ),
      kase.showsFilters && filters(kase),
    ),
  ];
}

function filters(kase) {
  const bound = (name) => ({
    value: kase.filter[name] ?? "",
    oninput: ({ target }) => {
      const all = Object.entries({ ...kase.filter, [name]: target.value.trimStart() });
      fillIn(kase, { filter: Object.fromEntries(all.filter(([, value]) => value)) });
    },
  });
  const select = (label, name, choices) =>
    isStaff() &&
    h(
      "label",
      label,
      h(
        "select",
        bound(name),
        choices.map(([value, text]) => h("option", { value }, text)),
      ),
    );
  const sources = (state.status?.sources ?? []).map(({ name }) => [name, name]);
  const hits = kase.turns.flatMap(({ answer }) =>
    answer ? [...answer.sources, ...answer.alternatives] : [],
  );
  const tags = [...new Set(hits.flatMap((hit) => hit.metadata.tags ?? []))];
  const tag = { list: "tags", placeholder: "Any", autocomplete: "off", maxlength: 200 };
  return h(
    "div.filters",
    select("Look in", "kind", [
      ["", "Everything"],
      ["article", "Articles"],
      ["ticket", "Tickets"],
    ]),
    select("Audience", "audience", [
      ["", "Any"],
      ["public", "Public"],
      ["internal", "Internal"],
    ]),
    select("Source", "source", [["", "Any"], ...sources]),
    h("label", "Tag", h("input", { ...bound("tag"), ...tag })),
    h(
      "datalist",
      { id: "tags" },
      tags.map((value) => h("option", { value: `${value}` })),
    ),
    h("label", "Updated since", h("input", { ...bound("updated_after"), type: "date" })),
    button(".quiet", () => fillIn(kase, { filter: {} }), "Clear filters"),
  );
}

function searchResults(kase) {
  const { query } = kase.search;
  const row = (hit) => {
    const choose = () => ask(kase, kase.typed.trim() || query, hit.doc_id);
    const open = () => openReader(hit, { actions: [isStaff() && ["Answer from this", choose]] });
    const [verb, press] = isStaff() ? ["Answer from", choose] : ["Open", open];
    return choiceRow(hit, { verb, choose: press, open });
  };
  const find = (body) => call("search", { body });
  const close = () => (update(kase, { search: null }), focus("#question"));
  return h(
    "section.card.results",
    loaded(kase.search, "hits", { query, filter: kase.filter }, find, ({ hits }) => [
      h(
        "div.row.spread",
        h("h2.caption", { role: "status" }, count(hits.length, "result")),
        button(".quiet", close, "Close"),
      ),
      hits.length
        ? h("ul.hits", hits.map(row))
        : empty("Nothing matches", "Try other words, or fewer filters."),
    ]),
  );
}

const askingView = (asking) =>
  h(
    "article.turn",
    { id: "asking", tabindex: -1, "aria-busy": true },
    asked({ question: asking.question, filter: {} }, asking),
    h("div.main", progressCard(asking)),
  );

/** A turn from another front door or an earlier release, of which only the words were kept. */
const turnFromElsewhere = (kase, { question, answer }) =>
  h(
    "article.turn",
    asked({ question, filter: {} }, (kase.panels[question] ??= {})),
    h(
      "div.main",
      h(
        "div.card",
        h(
          "div.status",
          "Kept without its sources",
          badge("caution", icon("lock"), "Not for the customer"),
        ),
        answer && h("div.prose", { dir: "auto" }, h("p", linked(answer))),
        h(
          "div.row",
          button("", () => ask(kase, question), "Ask again for a reply"),
        ),
      ),
    ),
  );

/** Single keys, which work anywhere in the case but in a field. */
export function onCaseKey(event) {
  const kase = state.case;
  const turn = event.target.closest(".turn") ?? [...document.querySelectorAll(".turn")].at(-1);
  if (event.key === "Escape") return stop(kase) || turn?.focus({ preventScroll: true });
  if (event.target.matches("input, textarea, select")) return;
  const key = event.key.toLowerCase().replace(/^r$/, "e");
  const control = /^\w$/.test(key) && turn?.querySelector(`[aria-keyshortcuts="${key}"]`);
  if (key === "/") focus("#question");
  else if (key === "n") newCase();
  else if (key === "o") turn?.querySelector(".sources .hit")?.click();
  else if (!control) return;
  else if (control.matches("button")) control.click();
  else control.focus();
  event.preventDefault();
}
