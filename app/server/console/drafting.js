// Asking, drafting and rewriting: the work that a rep may have to wait for, and can stop.

import { stream } from "./api.js";
import {
  change,
  copyReply,
  edit,
  filledIn,
  fillIn,
  isEdited,
  isKept,
  keepTyped,
  MAX_CHARACTERS,
  panelOf,
  replyOf,
  reveal,
  textOf,
  touch,
  versionOf,
  versionsOf,
} from "./case.js";
import { summaryOf } from "./outcome.js";
import { saveNow } from "./saving.js";
import { state, update } from "./state.js";
import { action, announce, confirmed, focus, toast } from "./widgets.js";

const newWork = () => ({
  stopper: new AbortController(),
  stage: null,
  text: "",
  copies: false, // the rep has asked for the draft to be copied when it comes
  typed: null, // what they type for it meanwhile
});

/** Follow a stream in `work`, and resolve to its last event. */
const follow = (path, body, work) =>
  stream(path, { body, signal: work.stopper.signal }, (name, data) => {
    if (name === "stage") update(work, { stage: data.stage });
    if (name === "text") update(work, { text: work.text + data.text });
  });

/** Stop all that the case waits for. False if there was nothing. */
export function stop(kase) {
  const drafting = Object.values(kase.panels).map((panel) => panel.drafting);
  const running = [kase.asking, kase.closing, ...drafting].filter(Boolean);
  for (const work of running) work.stopper.abort();
  return running.length > 0;
}

/** With `doc_id`, the first reply is drafted from that document. */
export async function ask(kase, question = kase.typed.trim(), doc_id = null) {
  if (kase.asking || kase.closing || !question) return focus("#question");
  if (question.length > MAX_CHARACTERS)
    return toast("That is over 50,000 characters. Paste the part that matters.");
  const asking = { ...newWork(), question };
  const typed = question === kase.typed.trim() ? "" : kase.typed;
  touch(kase, { asking, typed, search: null, failure: null, unkept: null, showsFilters: false });
  focus("#asking")?.scrollIntoView({ block: "start" });
  try {
    await saveNow();
    const turn = await (isKept()
      ? follow("cases/ask", { ...filledIn(kase), question, doc_id }, asking)
      : askAsOutsider(kase, asking));
    const isWatched = document.activeElement.matches("#asking, #asking *, body");
    touch(kase, { asking: null, saved: isKept(), turns: [...kase.turns, turn] });
    if (kase.typed) fillIn(kase, {});
    if (isWatched && kase === state.case) reveal(turn);
    announce(summaryOf(turn));
    catchUpWithRep(kase, turn, asking);
  } catch (failure) {
    if (failure.code === "storage_unavailable" && isKept())
      kase.unkept = await askWithoutCase(kase, asking, doc_id).catch(() => null);
    const others = joined(kase.typed, asking.typed);
    fillIn(kase, { asking: null, failure, typed: joined(question, others) });
    // A stopped question is back in the box to be changed, but is not kept unless it is.
    if (failure.code === "stopped") (keepTyped(kase, others), saveNow());
    if (kase === state.case) focus("#question");
  }
}

/** A full disk keeps no case, but the customer can still be answered. */
function askWithoutCase({ turns, filter }, asking, doc_id) {
  const history = turns.slice(-3).map(({ question }) => ({ role: "user", text: question }));
  const body = { question: asking.question, filter, history, doc_id, reply: true };
  return follow("ask", { ...body, stream: true, stages: true }, asking);
}

async function askAsOutsider({ turns, filter }, asking) {
  const history = turns.slice(-3).flatMap((turn) => [
    { role: "user", text: turn.question },
    { role: "assistant", text: turn.answer.answer },
  ]);
  const { question } = asking;
  const body = { question, filter, history, stream: true, stages: true };
  const answer = await follow("ask", body, asking);
  return { id: answer.id, question, filter, answer, versions: [], chosen: "", helpful: null };
}

/** Draft from a document, or with "" from Caselore's own choice. Earlier edits are kept. */
export const draft = (kase, turn, doc_id, { again = false } = {}) =>
  redraft(kase, turn, "draft", { turn: turn.id, doc_id: doc_id || null, again });

export async function draftAgain(kase, turn) {
  const versions = versionsOf(turn);
  const isAtRisk = versions.length > 1 || versions.some((each) => isEdited(kase, each));
  const warning = "Your edits to this draft, and its rewrites, are dropped.";
  if (isAtRisk && !(await confirmed("Draft again?", warning, "Drop my edits"))) return;
  await draft(kase, turn, turn.chosen, { again: true });
}

/** Have the model rewrite a draft as it stands, with the rep's edits. */
export async function rewrite(kase, turn, reply) {
  const panel = panelOf(kase, turn);
  const instruction = (panel.instruction ?? "").trim();
  if (!instruction) return focus(`#turn-${turn.id} .rewrite input`);
  const body = { draft: reply.id, text: textOf(kase, reply), instruction };
  const retry = () => rewrite(kase, turn, reply); // the rep may edit it first
  if (await redraft(kase, turn, "rewrite", body, retry)) update(panel, { instruction: "" });
}

/** Resolves to whether the turn has changed. It takes the place of any such work before it. */
async function redraft(kase, turn, verb, body, retry = () => redraft(kase, turn, verb, body)) {
  const panel = panelOf(kase, turn);
  const work = { ...newWork(), typed: panel.drafting?.typed ?? null };
  panel.drafting?.stopper.abort();
  update(panel, { drafting: work, failure: null });
  const changed = await change(kase, turn, () =>
    follow(`cases/${verb}`, { ...body, stream: true }, work),
  ).catch((error) => {
    work.copies = false;
    if (panel.drafting === work && error.code !== "stopped") panel.failure = { error, retry };
  });
  if (panel.drafting !== work) return false;
  update(panel, { drafting: null });
  if (changed) announce(summaryOf(changed));
  else if (!panel.failure) toast("Stopped. Nothing has changed.");
  catchUpWithRep(kase, kase.turns.find(({ id }) => id === turn.id) ?? turn, work);
  return Boolean(changed);
}

/** Do for a draft that has just come what the rep asked for while they waited. */
function catchUpWithRep(kase, turn, { typed, copies }) {
  const reply = replyOf(turn);
  if (typed !== null) {
    if (typed && reply) edit(kase, reply, joined(textOf(kase, reply), typed));
    else if (typed) fillIn(kase, { typed: joined(kase.typed, typed) });
    const field = kase === state.case && focus(reply ? `#turn-${turn.id} .reply` : "#question");
    if (field) field.setSelectionRange(field.value.length, field.value.length);
  }
  if (!copies || kase !== state.case) return;
  if (reply && versionOf(turn).answer.answered) action(() => copyReply(kase, turn, reply))();
  else toast("Nothing was copied, because there is no answer to send.");
}

const joined = (...texts) => texts.filter((text) => text?.trim()).join("\n\n");
