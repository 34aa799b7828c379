// What the sidebar shows. Text from tickets and articles is only ever set as text.
"use strict";

const byId = (id) => document.getElementById(id);
const MOST_OTHERS = 4;
const STAGES = {
  choosing: "Choosing the articles…",
  writing: "Writing. Nothing here is checked yet…",
  checking: "Checking it against the articles…",
  correcting: "Correcting what the check found…",
};
const VERDICTS = {
  sure: ["Sure", "This draft can be sent as it is."],
  check: ["Check", "Read it against the ticket before you send it."],
  chosen: ["Your choice", "Read it first. Inserting it teaches the article."],
  clarify: ["Ask first", "Send this question. A new draft comes when they reply."],
  escalate: ["Needs a person", "Send this, and pass the ticket to someone who can act."],
  not_covered: ["Not covered", "Send this while you find out, or use an article below."],
  choose: ["Choose an article", "Use one below, and the reply is drafted from it."],
  no_reply: ["No reply needed", "If it does ask something, use an article below."],
};
const INTERNAL_ONLY = ["No public article", "Only internal sources cover this."];
const WITHOUT_A_DRAFT = "Use an article below, or write to them in your own words.";

/** The draft's text, with what the rep has `typed` for its blanks. */
const sendable = ({ answered, answer, holding_reply, blanks, typed }) =>
  blanks.reduce(
    (text, blank) => text.replaceAll(blank, () => typed?.[blank]?.trim() || blank),
    answered ? answer : holding_reply,
  );

function fieldFor(draft, blank) {
  const field = Object.assign(element("input"), { value: draft.typed?.[blank] ?? "" });
  field.addEventListener("input", () => {
    draft.typed = { ...draft.typed, [blank]: field.value };
    write("draft", sendable(draft));
  });
  return element("label", `Fill in ${blank}`, field);
}

/** A draft is an answer for the customer, with the `chosen` article and its `instruction`. */
function showDraft(draft, { hasEarlier }) {
  const kind = !draft.answered ? draft.disposition : draft.chosen ? "chosen" : draft.certainty;
  const [word, next] = VERDICTS[kind] ?? VERDICTS.check;
  const isFollowed = sendable(draft) || ["choose", "no_reply"].includes(kind);
  byId("certainty").className = kind;
  const isPrivate = draft.notice?.code === "no_public_source";
  const [title, reason] = isPrivate ? INTERNAL_ONLY : [word, draft.answered ? "" : draft.answer];
  write("certainty", title);
  write("reason", forRep(reason));
  write("next", isFollowed ? next : WITHOUT_A_DRAFT);
  showNotice(draft);
  write("instruction", `Rewritten: “${draft.instruction}”`);
  show("rewritten", hasEarlier);
  write("draft", sendable(draft));
  list("blanks", "blanks", draft.blanks.map((blank) => fieldFor(draft, blank)));
  write("insert", draft.isInserted ? "Insert again" : "Insert draft");
  for (const id of ["draft", "insert"]) show(id, sendable(draft));
  show("rewrite", sendable(draft) && draft.llm);
  const open = draft.answered ? draft.requests.filter((request) => !request.answered) : [];
  write("unanswered", open.map(({ text }) => `Not answered: ${text}`).join("\n"));
  byId("helpful").setAttribute("aria-pressed", draft.helpful === true);
  byId("not-helpful").setAttribute("aria-pressed", draft.helpful === false);
  const cited = citedIn(draft);
  list("sources", "from", cited.map((hit) => element("li", titled(hit))));
  const near = [...(draft.saved_replies ?? []).slice(0, 1), ...draft.sources, ...draft.alternatives];
  const others = distinct([...cited, ...near]).slice(cited.length);
  write("others-title", draft.answered ? "Other articles" : "Nearest articles");
  list("alternatives", "others", others.slice(0, MOST_OTHERS).map(offered));
}

function showNotice({ answered, answer, notice }) {
  // Without an answer, the notice is the reason for that, and then any failure of the model.
  const message = (answered ? notice?.message : notice?.message.replace(answer, "").trim()) ?? "";
  const isFailure = !answered || notice?.code.startsWith("llm_");
  const fault = notice?.code === "unsupported" ? "The checks found a fault" : "";
  write("notice-title", isFailure ? "The language model failed" : fault);
  write("notice-text", forRep(message));
  show("notice", message);
}

/** What the rep's own answer knows, and a customer may not be told. */
function showInternal(answer) {
  const cited = citedIn(answer).filter(isInternal);
  const near = [...answer.similar_tickets, ...answer.alternatives];
  const hits = answer.disposition === "no_reply" ? [] : distinct([...cited, ...near]);
  const excerpt = (hit) => (hit.ticket?.resolution ?? hit.text).replace(/(?<=.{140})\s.*/s, "…");
  const entry = (hit) =>
    element("li", titled(hit), cited.includes(hit) ? "" : element("p", excerpt(hit)));
  write("for-rep", cited.length ? withoutCitations(answer.answer) : "");
  list("findings", "internal", hits.filter(isInternal).slice(0, MOST_OTHERS).map(entry));
}

const isInternal = (hit) => hit.audience !== "public";
const withoutCitations = (text) => text.replace(/ ?\[[\d, ]*(?:\]|$)/g, "");

/** A rep has no shell, so advice to run a command is left out. */
const forRep = (message) =>
  message
    .split(/(?<=\.) (?=[A-Z])/)
    .filter((sentence) => !sentence.includes("`"))
    .join(" ");

const citedIn = ({ sentences, sources }) =>
  distinct(sentences.flatMap(({ citations }) => citations.map((number) => sources[number - 1])));

const distinct = (hits) =>
  hits.filter((hit, n) => n === hits.findIndex(({ doc_id }) => doc_id === hit.doc_id));

function offered(hit) {
  const button = Object.assign(element("button", "Use"), { value: hit.doc_id });
  button.setAttribute("aria-label", `Use ${hit.title}`);
  return element("li", element("span", titled(hit)), button);
}

function titled(hit) {
  const title = hit.title || hit.doc_id;
  if (!/^https?:\/\//i.test(hit.url ?? "")) return title;
  return Object.assign(element("a", title), { href: hit.url, target: "_blank", rel: "noreferrer" });
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function list(id, section, entries) {
  byId(id).replaceChildren(...entries);
  show(section, entries.length);
}

function show(id, shown) {
  byId(id).hidden = !shown;
}

function write(id, text) {
  byId(id).textContent = text ?? "";
}

const say = (message) => write("status", message);
