// What reps send the lead's way: rejected answers, offered replies and lessons.

import { call } from "./api.js";
import { button, h, icon } from "./dom.js";
import { FAULTS } from "./faults.js";
import { ago, userName } from "./format.js";
import { teachArticle } from "./picker.js";
import { articleLink } from "./reader.js";
import { state, update } from "./state.js";
import {
  badge,
  changing,
  confirmed,
  dialogTitle,
  empty,
  facts,
  field,
  foldable,
  loaded,
  note,
  openDialog,
  PAGE,
  pager,
  searchBox,
} from "./widgets.js";

const ORIGINS = { correction: "A correction", vote: "A vote", ticket: "A solved ticket" };

const MADE = { offered: "Offered ", written: "Written " };

const by = (user) => user && `by ${user} `;
const pageOf = (path) => (offset) => call(path, { query: { limit: PAGE, offset } });
const at = (path, id, verb = "") => `${path}/${encodeURIComponent(id)}${verb}`;

const question = (record) => foldable("p", record.question, record);

const list = (page, rows, total, none) =>
  h("div.card", rows.length ? h("ul.records", rows) : none, pager(page, total));

export function rejectedTab(page) {
  const none = empty("Nothing is waiting", "An answer comes here when a rep votes it down.");
  return loaded(page, "rejected", page.offset ?? 0, pageOf("rejected"), ({ rejected, total }) =>
    list(page, rejected.map(rejectedRow), total, none),
  );
}

function rejectedRow(entry) {
  const { answer_id, offered, chosen } = entry;
  const review = () => call(at("rejected", answer_id, "/review"), { method: "POST" });
  const dropLessons = () =>
    Promise.all(entry.lessons.map((id) => call(at("lessons", id), { method: "DELETE" })));
  const confirm = async () => {
    for (const id of entry.lessons) await call(at("lessons", id, "/confirm"), { method: "POST" });
    await review();
  };
  const overrule = async () => {
    const hit = await teachArticle([{ question: entry.question, answer_id }]);
    if (!hit) return false;
    if (hit.doc_id !== chosen?.doc_id) await dropLessons();
    await review();
  };
  const unteach = async () => {
    const what = "Caselore forgets what this vote taught it.";
    if (!(await confirmed("Delete the rep's lesson?", what, "Delete"))) return false;
    await dropLessons();
    await review();
  };
  const isTaught = entry.lessons.length > 0;
  const nothing = entry.answered ? "A memory, or a document that is gone" : "Nothing: it declined";
  const pairs = h(
    "dl.pairs",
    h("dt", "Offered"),
    h(
      "dd",
      offered ? articleLink(offered) : nothing,
      " ",
      entry.certainty && badge("plain", entry.certainty),
    ),
    h("dt", "Chosen"),
    h(
      "dd",
      chosen ? articleLink(chosen) : "No article",
      " ",
      chosen && isTaught && badge("good", icon("lesson"), "Taught"),
    ),
    entry.wrong && [h("dt", "Wrong"), h("dd", FAULTS[entry.wrong])],
    entry.section && [h("dt", "Right part"), h("dd", { dir: "auto" }, entry.section)],
  );
  const actions = isTaught
    ? [
        button("", changing("Confirmed.", confirm), "Confirm the lesson"),
        button(".quiet", changing("Taught.", overrule), "Teach another"),
        button(".quiet.risky", changing("The lesson is deleted.", unteach), "Delete the lesson"),
      ]
    : [
        button("", changing("Taught.", overrule), "Teach an article"),
        button(".quiet", changing("Dismissed.", review), "Dismiss"),
      ];
  const about = facts(entry.user && userName(entry.user), ago(entry.asked_at));
  return h(
    "li",
    { key: answer_id },
    h("div.words", about, question(entry), pairs, h("div.row", actions)),
  );
}

export function repliesTab(page) {
  const none = empty(
    "No replies yet",
    "A rep who has edited a draft can choose Offer for approval. Macros come with each sync.",
  );
  const sections = [
    ["offered", "Waiting for approval"],
    ["held", "Held, and not in use"],
    ["approved", "Approved"],
    ["imported", "Macros that reps get, and nobody has approved"],
  ];
  return loaded(
    page,
    "replies",
    null,
    () => call("replies"),
    ({ replies }) => [
      h("div.row", button("", changing("Approved.", writeReply), "Write a reply")),
      !replies.length && h("div.card", none),
      sections.map(([status, title]) => {
        const rows = replies
          .filter((reply) => reply.status === status)
          .map(replyRow);
        return (
          rows.length && h("section.card", { key: status }, h("h2", title), h("ul.records", rows))
        );
      }),
    ],
  );
}

const WHEN = {
  placeholder: "When it applies, if not always: “the first payment, within 14 days”",
  "aria-label": "When it applies",
  maxlength: 300,
};

const dialogButtons = ({ close }, verb, isReady) =>
  h(
    "div.row.end",
    button("", () => close(false), "Cancel"),
    button(".primary", () => close(true), { disabled: !isReady }, verb),
  );

/** Show what the next customer would get. Resolves to what may stay in it, or else to false. */
async function readThrough(body) {
  const { draft, concerns } = await call("replies/preview", { body });
  const isMendable = concerns.every(({ can_be_kept }) => can_be_kept);
  const listed = concerns.map(({ text, reason }) => h("p", h("b", text), ` ${reason}.`));
  const isAgreed = await openDialog(".confirm", (dialog) => [
    dialogTitle("The next customer gets this"),
    h("textarea.reply", { value: draft, readonly: true, rows: 10, "aria-label": "The draft" }),
    listed.length && note("caution", "Reword it, unless every customer may read this", null, listed),
    dialogButtons(dialog, listed.length ? "Keep these, and approve" : "Approve", isMendable),
  ]);
  return Boolean(isAgreed) && concerns.map(({ text }) => text);
}

async function writeReply() {
  const typed = {};
  const form = (dialog) => [
    dialogTitle("Write a reply"),
    field("textarea", typed, "question", { "aria-label": "The request", placeholder: "The request" }),
    field("textarea.reply", typed, "text", { "aria-label": "The reply", placeholder: "The reply" }),
    field("input", typed, "applies", WHEN),
    dialogButtons(dialog, "Read it through", typed.question?.trim() && typed.text?.trim()),
  ];
  while (await openDialog(".confirm", form)) {
    const keep = await readThrough({ text: typed.text });
    if (keep) return call("replies/write", { body: { ...typed, keep } });
  }
  return false;
}

function replyRow(reply) {
  const { id, status } = reply;
  const isMacro = reply.origin === "macro";
  const own = (state.wordings[id] ??= {});
  const { text = reply.text, applies = reply.applies, doc_ids } = own;
  const isChanged = text !== reply.text || applies !== reply.applies || Boolean(doc_ids);
  const approve = async () => {
    const keep = await readThrough({ id, text, doc_ids });
    if (!keep) return false;
    await call(at("replies", id, "/approve"), { body: { text, applies, doc_ids, keep } });
    delete state.wordings[id];
  };
  const hold = () => call(at("replies", id, "/hold"), { method: "POST" });
  const remove = async () => {
    const what = "It is erased, with the drafts that were made from it and reps' edits to them. Hold keeps those.";
    if (!(await confirmed("Delete this reply?", what, "Delete"))) return false;
    await call(at("replies", id), { method: "DELETE" });
  };
  const editor = h("textarea.reply", {
    value: text,
    rows: Math.min(14, text.split("\n").length + 2),
    readonly: isMacro,
    oninput: ({ target }) => update(own, { text: target.value }),
    "aria-label": "The reply",
    dir: "auto",
  });
  const about = facts(
    isMacro ? "A macro" : [MADE[reply.origin], by(reply.offered_by), ago(reply.offered_at)],
    status === "approved" && ["approved ", by(reply.approved_by), ago(reply.approved_at)],
  );
  const words = h(
    "div.words",
    about,
    question(reply),
    status === "held" && reply.reason && note("caution", null, reply.reason),
    editor,
    field("input", own, "applies", { ...WHEN, value: applies }),
    reply.articles.length &&
      !doc_ids &&
      h(
        "p.muted",
        "Rests on ",
        reply.articles.map((article, n) => [n && ", ", articleLink(article)]),
        button(".quiet", () => update(own, { doc_ids: [] }), "It needs no article"),
      ),
    h(
      "div.row",
      (status !== "approved" || isChanged) &&
        button(".primary", changing("Approved.", approve), "Approve"),
      status !== "held" && button("", changing("Held.", hold), "Hold"),
      !isMacro && button(".quiet.risky", changing("Deleted.", remove), "Delete"),
    ),
  );
  return h("li", { key: id }, words);
}

export function lessonsTab(page) {
  const none = empty(
    "No lessons yet",
    "They come from reps' corrections and votes, and from solved tickets that link to an article.",
  );
  const wanted = { limit: PAGE, offset: page.offset ?? 0, query: page.query ?? "" };
  const load = (query) => call("lessons", { query });
  return [
    searchBox(page, "Search the lessons"),
    loaded(page, "lessons", wanted, load, ({ lessons, total }) =>
      list(page, lessons.map(lessonRow), total, page.query ? h("p", "Nothing matches.") : none),
    ),
  ];
}

function saidBy({ helpful, wrong, section }) {
  if (helpful && (section || !wrong)) return "Is answered by ";
  const said = {
    article: "Is not answered by ",
    part: "Is answered by another part of ",
    wording: "Is answered, in poor words, by ",
    not_covered: "Is not covered. The nearest article is ",
  };
  return said[wrong] ?? "Was not helped by ";
}

function lessonRow(lesson) {
  const remove = async () => {
    const what = "Caselore forgets what this question taught it about the article.";
    if (
      !(await confirmed(
        "Delete this lesson?",
        what,
        "Delete",
        h("p.quoted.folded", lesson.question),
      ))
    )
      return false;
    await call(at("lessons", lesson.id), { method: "DELETE" });
  };
  const origin = lesson.helpful ? ORIGINS[lesson.origin] : "A vote against";
  const source = lesson.ticket ? `ticket ${lesson.ticket.split(":").at(-1)}` : lesson.user;
  const words = h(
    "div.words",
    facts(origin, source, ago(lesson.taught_at), lesson.confirmed_at && "The lead's word"),
    question(lesson),
    h(
      "p",
      h("span.muted", saidBy(lesson)),
      articleLink(lesson),
      lesson.section && `, under “${lesson.section}”`,
    ),
  );
  return h(
    "li",
    { key: lesson.id },
    words,
    button(".quiet.risky", changing("Deleted.", remove), "Delete"),
  );
}
