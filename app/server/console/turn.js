// One question: the reply that is ready to send, and beside it where else an answer may be.

import { call } from "./api.js";
import { forgetMemory, isEdited, panelOf, replyOf, reveal, teach, versionOf } from "./case.js";
import { button, h, icon } from "./dom.js";
import { ask, draft } from "./drafting.js";
import { faults } from "./faults.js";
import { choiceRow, sourceRow, ticketRow } from "./hits.js";
import { certainty, disposition, warning } from "./outcome.js";
import { progressCard } from "./progress.js";
import { openReader } from "./reader.js";
import {
  answerCard,
  citedIn,
  draftCard,
  isInternal,
  retryButton,
  rewrites,
  taughtLine,
  votes,
} from "./reply.js";
import { state } from "./state.js";
import { badge, copy, failure, foldable, loaded, note, searchBox } from "./widgets.js";

export function turnView(kase, turn) {
  const [panel, version, reply] = [panelOf(kase, turn), versionOf(turn), replyOf(turn)];
  const own = turn.chosen ? (version?.is_draft ? null : version?.answer) : turn.answer;
  const outcome = version?.answer ?? own;
  const drafted = reply?.answer.answered && reply.answer;
  // The rep's own answer is shown too where it says more than the customer is told.
  const showsOwn = own?.answered && (isInternal(own) || !drafted);
  const shown = [showsOwn && own, drafted].filter(Boolean);
  const view = { kase, turn, panel, open: (hit) => read(kase, turn, hit, shown) };
  const isDeclined = outcome && !outcome.answered && !reply;
  const listsChoices = isDeclined && outcome.disposition !== "no_reply" && !panel.drafting;
  const hasVotes = !showsOwn && !turn.chosen;
  const hasWarning = own === outcome || own?.notice?.message !== outcome?.notice?.message;
  const cards = [
    reply && draftCard(view, reply, { hasVotes }),
    isDeclined && declinedCard(view, outcome, { hasVotes, listsChoices }),
    !reply && !isDeclined && withoutReply(view, version, own),
  ];
  // What only the team knows comes first, and a mere guess last.
  if (showsOwn) cards.splice(isInternal(own) ? 0 : 3, 0, answerCard(view, own, { hasWarning }));
  return h(
    "article.turn",
    { key: turn.id, id: `turn-${turn.id}`, tabindex: -1, "aria-busy": Boolean(panel.drafting) },
    asked(turn, panel),
    h(
      "div.main",
      panel.failure && failure(panel.failure.error, panel.failure.retry),
      panel.drafting ? progressCard(panel.drafting) : [cards, !reply && taughtLine(view), faults(view)],
      turn.withdrawn_edits?.map(withdrawnEdit),
    ),
    h(
      "div.beside",
      sources(turn, shown, view.open),
      savedReplies(view),
      !listsChoices && choices(view, drafted ? "Other articles" : "Nearest articles"),
      similarTickets(view),
    ),
  );
}

/** A draft that the server could not store, so it can only be read and copied. */
export function unkeptView(answer) {
  const text = answer.answered ? answer.answer : answer.holding_reply;
  return h(
    "div.card.unkept",
    answer.answered ? certainty(answer.certainty, { isDraft: true }) : disposition(answer),
    warning(answer),
    text && h("p.quoted", { dir: "auto", tabindex: 0 }, text),
    text && button(".primary", () => copy(text, "Reply copied."), "Copy this unsaved reply"),
  );
}

const withdrawnEdit = (text) =>
  note(
    "caution",
    "Your edit of a draft that was withdrawn",
    "What it rested on is gone, or no longer for this customer. Do not send it as it is.",
    h("p.quoted", { dir: "auto" }, text),
  );

export function asked({ question, filter }, panel) {
  const chips = Object.entries(filter).map(([key, value]) =>
    badge("plain", `${key.replace("_", " ")}: ${value}`),
  );
  return h("div.asked", foldable("h2", question, panel), h("div.row", chips));
}

function read(kase, turn, hit, shown) {
  const quoted = shown.flatMap(({ sentences, sources }) =>
    sentences
      .filter(({ citations }) => citations.some((n) => sources[n - 1].doc_id === hit.doc_id))
      .map(({ text }) => text),
  );
  const isDocument = hit.kind !== "memory" && !state.me.public_only;
  const answerFrom = () => switchTo(kase, turn, hit);
  const markRight = async () => {
    const marking = teach(kase, turn, hit.doc_id);
    await Promise.all([marking, !isInUse(turn, hit) && answerFrom()]);
  };
  const actions = [
    isDocument && !isInUse(turn, hit) && ["Answer from this", answerFrom],
    isDocument && hit.kind === "article" && ["This is the right article", markRight],
    hit.kind === "memory" && hit.metadata.id && ["Forget this", () => forgetMemory(kase, hit)],
  ];
  return openReader(hit, { quoted, actions });
}

/** Whether the draft in view, or for an internal document the answer, already rests on it. */
function isInUse(turn, hit) {
  const inView = versionOf(turn)?.answer;
  const answer = hit.audience === "public" || turn.chosen ? inView : turn.answer;
  return Boolean(answer) && citedIn(answer).some(({ doc_id }) => doc_id === hit.doc_id);
}

/** The draft that Caselore chose the article for, or else the rep's answer. */
const firstOf = (turn) => turn.versions.find(({ chosen }) => !chosen)?.answer ?? turn.answer;

/** The `chosen` of a document's draft, which is "" where it is Caselore's own choice. */
function chosenFor(turn, hit) {
  if (turn.versions.some(({ chosen }) => chosen === hit.doc_id)) return hit.doc_id;
  const cited = new Set((firstOf(turn) ? citedIn(firstOf(turn)) : []).map((each) => each.doc_id));
  return cited.size === 1 && cited.has(hit.doc_id) ? "" : hit.doc_id;
}

function switchTo(kase, turn, hit) {
  reveal(turn);
  return draft(kase, turn, chosenFor(turn, hit));
}

function withoutReply({ kase, turn, panel }, version, own) {
  if (state.me.public_only) return null;
  if (version) {
    const advice = "Choose a public article, or write to them in your own words.";
    return note("plain", "No reply for the customer", `This document is internal. ${advice}`);
  }
  const isWithdrawn = turn.chosen || !own;
  const retry = turn.answer ? () => draft(kase, turn, "") : () => ask(kase, turn.question);
  const label = turn.answer ? "Draft the reply" : "Ask again";
  const [title, reason] = isWithdrawn
    ? ["This answer was withdrawn", "It rested on something that is gone, internal or another customer's."]
    : [
        "There is no draft",
        "It was not finished, or what it rested on is no longer offered to customers.",
      ];
  return !panel.failure && note("caution", title, reason, button("", retry, label));
}

function declinedCard(view, answer, { hasVotes, listsChoices }) {
  const version = versionOf(view.turn);
  return h(
    "div.card.declined",
    disposition(answer),
    warning(answer, retryButton(view)),
    version && rewrites(view, version),
    listsChoices && choices(view, "Nearest articles"),
    hasVotes && h("div.row.spread", h("span.muted", "Was that right?"), votes(view)),
  );
}

function sources(turn, shown, open) {
  const recalled = turn.answer?.sources.filter(({ kind }) => kind === "memory") ?? [];
  const hits = [...shown.flatMap(citedIn), ...recalled];
  const rows = [...Map.groupBy(hits, (hit) => hit.doc_id).values()].map((each) =>
    sourceRow(each, open),
  );
  return rows.length && h("section.sources", h("h3.caption", "Sources"), h("ul.hits", rows));
}

/** The next best articles, or the hits of a search. One press answers from any of them. */
function choices({ kase, turn, panel, open }, title) {
  const nearest = [firstOf(turn), turn.answer].flatMap((answer) =>
    answer ? [...(answer.answered ? [] : answer.sources), ...answer.alternatives] : [],
  );
  const hasEdits = (doc_id) =>
    turn.versions.some((each) => each.chosen === doc_id && isEdited(kase, each));
  const row = (hit, n) => {
    if (state.me.public_only) return sourceRow([hit], open);
    const doc_id = chosenFor(turn, hit);
    const choose = () => switchTo(kase, turn, hit);
    const marks = hasEdits(doc_id) && badge("plain", "Has your edits");
    const shortcut = n < 9 ? `${n + 1}` : null;
    return choiceRow(hit, {
      verb: "Answer from",
      choose,
      open,
      shortcut,
      marks,
      isChosen: doc_id === turn.chosen,
    });
  };
  const list = (hits, none) => (hits.length ? h("ul.hits", hits.map(row)) : h("p.muted", none));
  const find = (body) => call("search", { body });
  const wanted = { query: panel.query, k: 6, filter: kase.filter };
  const others = nearest.filter((hit) => chosenFor(turn, hit));
  const distinct = [...Map.groupBy(others, (hit) => hit.doc_id).values()].map(([hit]) => hit);
  const back = () => (reveal(turn), draft(kase, turn, ""));
  return h(
    "section.choices",
    h("h3.caption", panel.query ? "Search results" : title),
    turn.helpful === false &&
      !turn.taught &&
      !turn.chosen &&
      !state.me.public_only &&
      h("p.hint", "Is one of these right? Send from it, and Caselore learns."),
    searchBox(panel, "Search for another", { "aria-keyshortcuts": "s" }),
    panel.query
      ? loaded(panel, "hits", wanted, find, ({ hits }) => list(hits, "Nothing matches."))
      : list(distinct, "Nothing else comes close."),
    turn.chosen &&
      turn.answer &&
      button(
        ".quiet.back",
        back,
        { "aria-keyshortcuts": "0" },
        icon("back"),
        "Back to the first answer",
        h("kbd", "0"),
      ),
  );
}

function savedReplies({ kase, turn, open }) {
  const row = (hit) =>
    choiceRow(hit, {
      verb: "Use this reply",
      choose: () => switchTo(kase, turn, hit),
      open,
      isChosen: hit.doc_id === turn.chosen,
    });
  const rows = (firstOf(turn)?.saved_replies ?? []).map(row);
  return (
    rows.length && h("section", h("h3.caption", "Saved replies that may fit"), h("ul.hits", rows))
  );
}

function similarTickets({ turn, open }) {
  const rows = (turn.answer?.similar_tickets ?? []).map((hit) => ticketRow(hit, open));
  return rows.length && h("section", h("h3.caption", "Similar solved tickets"), h("ul.hits", rows));
}
