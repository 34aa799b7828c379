// What Caselore makes of a ticket, in words: how sure it is, or why there is no answer.

import { h, icon } from "./dom.js";
import { state } from "./state.js";
import { note } from "./widgets.js";

const CERTAINTIES = {
  sure: ["sure", "Sure", "This draft can be sent as it is."],
  check: ["warn", "Check", "Read it against the ticket before you send it."],
  chosen: ["person", "Your choice", "Read it first. Copying it teaches the article."],
  picked: ["person", "Your choice", ""],
};
const OF_AN_ANSWER = { sure: "The sources bear this out.", check: "This is a best guess." };
const DISPOSITIONS = {
  clarify: ["info", "Ask first", "Send this question, and paste their reply here when it comes."],
  escalate: ["person", "Needs a person", "Send this, and pass the ticket to someone who can act."],
  not_covered: ["warn", "Not covered", "Send this while you find out, or choose an article."],
  choose: ["book", "Choose an article", "Press its number, and the reply is drafted from it."],
  no_reply: ["check", "No reply needed", "If it does ask something, choose an article."],
};
const WITHOUT_A_DRAFT = "Choose an article, or write to them in your own words.";
const INTERNAL_ONLY = "Only internal sources cover this.";
const MODEL_FAILED = "The language model failed";

const verdict = (kind, symbol, word, meaning, more) =>
  h("p.certainty", h("strong", { class: kind }, icon(symbol), word), h("span", meaning), more);

export function certainty(kind, { isDraft }, more) {
  const [symbol, word, meaning] = CERTAINTIES[kind] ?? CERTAINTIES.check;
  return verdict(kind, symbol, word, isDraft ? meaning : OF_AN_ANSWER[kind], more);
}

/** Why there is no answer, and what to do next. */
export function disposition(answer, more) {
  const [symbol, word, next] = DISPOSITIONS[answer.disposition];
  const isPrivate = answer.notice?.code === "no_public_source";
  const isFollowed = answer.holding_reply || ["choose", "no_reply"].includes(answer.disposition);
  const title = isPrivate ? "No public article" : word;
  // An admin is also told how to make a source public.
  const reason = isPrivate && state.me.role !== "admin" ? INTERNAL_ONLY : forReader(answer.answer);
  return [
    verdict("held", symbol, title, reason, more),
    !state.me.public_only && h("p.next", isFollowed ? next : WITHOUT_A_DRAFT),
  ];
}

/** A model's failure, or what the checks found. `retry` is a button. */
export function warning({ answered, answer, notice }, retry) {
  // Without an answer, the notice is the reason for that, and then any failure of the model.
  const message = answered ? notice?.message : notice?.message.replace(answer, "").trim();
  if (!message) return null;
  if (notice.code === "unsupported") return note("caution", "The checks found a fault", message);
  const isFailure = !answered || notice.code.startsWith("llm_");
  return note("caution", isFailure && MODEL_FAILED, forReader(message), isFailure && retry);
}

/** Only an admin can use advice to run a command. */
const forReader = (message) =>
  state.me.role === "admin"
    ? message
    : message
        .split(/(?<=\.) (?=[A-Z])/)
        .filter((sentence) => !sentence.includes("`"))
        .join(" ");

/** What a screen reader is told when a turn's work ends. */
export function summaryOf(turn) {
  const version = turn.versions.findLast((each) => each.chosen === turn.chosen && !each.set_aside);
  const answer = version?.answer ?? turn.answer;
  if (!answer) return "This answer was withdrawn.";
  if (!answer.answered)
    return `${DISPOSITIONS[answer.disposition][1]}. ${forReader(answer.answer)}`;
  if (!version?.is_draft) return answer.answer;
  return `The reply is drafted. ${CERTAINTIES[answer.certainty][2]}`;
}
