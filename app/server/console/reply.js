// The cards of a turn: the draft for the customer, and the answer for the rep alone.

import {
  blanksOf,
  copyReply,
  edit,
  gapsIn,
  isEdited,
  offer,
  restore,
  sent,
  teach,
  textOf,
  versionsOf,
  vote,
} from "./case.js";
import { button, h, icon } from "./dom.js";
import { draftAgain, rewrite } from "./drafting.js";
import { day } from "./format.js";
import { titleOf } from "./hits.js";
import { certainty, disposition, warning } from "./outcome.js";
import { sentences } from "./prose.js";
import { hasModel, state, update } from "./state.js";
import { action, badge, copy, field, focus, note, toast } from "./widgets.js";

const METHODS = { quoted: "Quoted from the sources", generated: "Written by a model, and checked" };
const MOST_OF_THE_TEXT = 0.8;

export const citedIn = ({ sentences: lines, sources }) =>
  [...new Set(lines.flatMap(({ citations }) => citations))].map((n) => sources[n - 1]);

export const isInternal = (answer) => citedIn(answer).some((hit) => hit.audience !== "public");

export const retryButton = ({ kase, turn }) =>
  !state.me.public_only &&
  button(
    "",
    action(() => draftAgain(kase, turn)),
    "Draft again",
  );

/** An answer for the customer, or else a holding reply. */
export function draftCard(view, reply, { hasVotes }) {
  const { kase, turn } = view;
  const { answer } = reply;
  const teaches = !reply.sent && !answer.approved_reply;
  const ownKind = turn.chosen ? (teaches ? "chosen" : "picked") : answer.certainty;
  const gaps = [...new Set([...blanksOf(kase, reply), ...gapsIn(kase, reply)])];
  const kind = !answer.answered ? "held" : ownKind === "sure" && gaps.length ? "check" : ownKind;
  const basis = answer.approved_reply ? "approved reply or its article" : "article";
  const toChoices = () =>
    focus(`#turn-${turn.id} .choices .hit`) ?? focus(`#turn-${turn.id} [type=search]`);
  const others = button(".text.narrow-only", toChoices, "Other articles");
  return h(
    "div.card.draft",
    { class: kind },
    answer.answered ? certainty(kind, { isDraft: true }, others) : disposition(answer, others),
    answer.answered && [origin(answer), requests(view, answer)],
    warning(answer, retryButton(view)),
    answer.outdated &&
      note("caution", null, `The ${basis} has changed since this was drafted.`, retryButton(view)),
    reply.edit_masked &&
      note("caution", null, "Something private, such as a password, is masked in the saved copy."),
    gaps.length && note("caution", null, `Fill in or remove ${gaps.join(", ")} before you send.`),
    rewrites(view, reply),
    editor(view, reply),
    h("div.send", replyActions(view, reply, hasVotes), taughtLine(view)),
    hasModel() && rewriteForm(view, reply),
    answer.answered &&
      !answer.approved_reply &&
      h(
        "details",
        { key: reply.id },
        h("summary", METHODS[answer.method]),
        withCitations(answer, view.open),
      ),
  );
}

function editor({ kase, turn }, reply) {
  const text = textOf(kase, reply);
  const copyIt = action(() => copyReply(kase, turn, reply));
  return h("textarea.reply", {
    key: reply.id,
    value: text,
    rows: text.split("\n").length + 3, // for browsers that cannot size a field to its text
    maxlength: 50000,
    oninput: ({ target }) => edit(kase, reply, target.value),
    onkeydown: (event) =>
      event.key === "Enter" && (event.ctrlKey || event.metaKey) && copyIt(event),
    oncopy: ({ target: { selectionStart, selectionEnd } }) => {
      const copied = text.slice(selectionStart, selectionEnd);
      const gap = gapsIn(kase, reply).find((each) => copied.includes(each));
      if (gap) toast(`What you copied still holds ${gap}.`);
      const isWhole = selectionEnd - selectionStart >= MOST_OF_THE_TEXT * text.length;
      if (isWhole && !blanksOf(kase, reply).length)
        action(() => sent(kase, turn, reply))();
    },
    "aria-label": "Reply to the customer",
    "aria-keyshortcuts": "e",
    dir: "auto",
  });
}

function replyActions(view, reply, hasVotes) {
  const { kase, turn } = view;
  const isChanged = isEdited(kase, reply);
  const quiet = (work, label) => button(".quiet", action(work), { key: label }, label);
  return h(
    "div.row.reply-actions",
    button(
      ".primary",
      action(() => copyReply(kase, turn, reply)),
      { "aria-keyshortcuts": "c", title: "C, or Ctrl+Enter while editing" },
      icon("copy"),
      "Copy reply",
    ),
    reply.offered
      ? badge("plain", "Offered for approval")
      : (isChanged || reply.instruction) &&
          quiet(() => offer(kase, turn, reply), "Offer for approval"),
    (isChanged || hasModel()) && quiet(() => draftAgain(kase, turn), "Start over"),
    reply.sent && h("span.thanks", icon("check"), "Copied"),
    hasVotes && votes(view),
  );
}

const rewriteForm = ({ kase, turn, panel }, reply) =>
  h(
    "form.rewrite",
    { onsubmit: action(() => rewrite(kase, turn, reply)) },
    field("input", panel, "instruction", {
      placeholder: "“Shorter”, “she is on a Mac”",
      maxlength: 2000,
      autocomplete: "off",
      "aria-label": "How to rewrite the draft",
      "aria-keyshortcuts": "w",
    }),
    h("button", "Rewrite"),
  );

/** The instruction behind a version, and the way to those before and after it. */
export function rewrites({ kase, turn }, version) {
  const versions = versionsOf(turn);
  if (versions.length < 2) return null;
  const at = versions.indexOf(version);
  const step = (to, label) =>
    to &&
    button(
      ".text",
      action(() => restore(kase, turn, to)),
      { key: label },
      label,
    );
  const about = version.instruction ? ["Rewritten: ", h("q", version.instruction)] : "First draft";
  return h(
    "p.rewrites",
    h("span", { dir: "auto" }, about),
    step(versions[at - 1], "Earlier draft"),
    step(versions[at + 1], "Later draft"),
  );
}

export function answerCard(view, answer, { hasWarning }) {
  const { turn } = view;
  const internal = isInternal(answer);
  const copied = internal
    ? "Copied. It draws on internal sources, so keep it in the team."
    : "Copied.";
  const kind = turn.chosen ? "picked" : answer.certainty;
  return h(
    "div.card.answer",
    { class: kind },
    h(
      "div.row.spread",
      certainty(kind, { isDraft: false }),
      internal && badge("caution", icon("lock"), "Not for the customer"),
    ),
    origin(answer),
    requests(view, answer),
    hasWarning && warning(answer),
    answer.outdated && note("caution", null, "A source has changed since this was answered."),
    withCitations(answer, view.open),
    h(
      "div.row.reply-actions",
      button(".quiet", () => copy(answer.answer, copied), icon("copy"), "Copy"),
      h("span.muted.method", METHODS[answer.method]),
      !turn.chosen && votes(view),
    ),
  );
}

const withCitations = (answer, open) =>
  sentences(answer, (number) => {
    const hit = answer.sources[number - 1];
    const names = { "aria-label": `Source ${number}: ${titleOf(hit)}`, title: titleOf(hit) };
    return button(".number.cited", () => open(hit), names, `${number}`);
  });

/** Where the team's own knowledge, and not the search, decided the answer. */
function origin({ approved_reply: approved, lesson, method }) {
  const line = (symbol, title, ...words) =>
    h("p.origin", icon(symbol), h("span", h("b", title), words));
  const by = lesson?.user ?? "a colleague";
  const how =
    lesson &&
    {
      correction: `${by} chose this article for a ticket like this`,
      vote: `${by} voted for this article on a ticket like this`,
      ticket: `ticket ${lesson.ticket?.split(":").at(-1)} was solved with this article`,
    }[lesson.origin];
  const adapted = method === "generated" ? "adapted by the model from " : "";
  const approver = approved?.approved_by ? `by ${approved.approved_by} ` : "";
  const words = `: ${adapted}the team's own words, approved ${approver}on `;
  const standing = lesson?.confirmed_at ? ". That is the lead's word." : ".";
  if (approved?.approved_at)
    return line("sure", "Approved reply", words, day(approved.approved_at), ".");
  if (approved) return line("lesson", "Macro", `: ${adapted}the team's own words.`);
  return (
    lesson && line("lesson", "From a lesson", `: ${how}, on `, day(lesson.taught_at), standing)
  );
}

function requests({ turn, panel }, answer) {
  if (answer.requests.length < 2) return null;
  const look = (text) => {
    update(panel, { query: text, text });
    focus(`#turn-${turn.id} [type=search]`);
  };
  const row = ({ text, answered }) =>
    h(
      "li",
      answered
        ? badge("good", icon("check"), "Answered")
        : badge("bad", icon("close"), "Not covered"),
      h(
        "span",
        { dir: "auto" },
        text,
        " ",
        !answered && button(".text", () => look(text), "Search for this"),
      ),
    );
  return h("ul.requests", { "aria-label": "What the ticket asks" }, answer.requests.map(row));
}

export function votes({ kase, turn }) {
  const thumb = (helpful, symbol, label) =>
    button(
      ".quiet",
      action(() => vote(kase, turn, helpful)),
      { "aria-pressed": turn.helpful === helpful, title: label },
      icon(symbol),
      h("span.label", label),
    );
  return (
    turn.answer &&
    h("span.votes", thumb(true, "up", "Helpful"), thumb(false, "down", "Not helpful"))
  );
}

export function taughtLine({ kase, turn }) {
  if (!turn.taught || state.me.public_only) return null;
  const undo = action(() => teach(kase, turn, null));
  return h(
    "p.taught",
    icon("lesson"),
    h(
      "span",
      "You taught ",
      h("b", turn.taught.title),
      h("span.wide-only", " as the right article"),
      ".",
    ),
    button(".quiet", undo, "Undo"),
  );
}
