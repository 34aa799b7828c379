// What a rep can do to the case in hand. The server keeps the case, and `state.case` shows it.

import { call } from "./api.js";
import { forgetRecord } from "./erasure.js";
import { count } from "./format.js";
import { randomId } from "./keyring.js";
import { hasUnsaved, saveNow, saveSoon } from "./saving.js";
import { reload, state, update } from "./state.js";
import { action, announce, confirmed, copy, focus, toast } from "./widgets.js";

export const MAX_CHARACTERS = 50000;

const post = (verb, body, signal) => call(`cases/${verb}`, { body, signal });
export const isKept = () => !state.me.public_only; // a public key has no memory
// `existing` keeps a tab that was left open from bringing back a case that has been erased.
export const filledIn = ({ id, customer, facts, filter, saved }) => ({
  id,
  customer: customer.trim(),
  facts,
  filter,
  existing: saved,
});

export const addressOf = (id) => `#ask?${new URLSearchParams({ conversation: id })}`;

const blankCase = (id) => ({
  id: id ?? randomId(),
  hasAddress: Boolean(id),
  saved: false, // whether the server is known to hold it
  customer: "",
  facts: "",
  filter: {},
  typed: "",
  turns: [],
  asked_elsewhere: [],
  edits: {}, // by draft, word for word; the server's copy has secrets and cards masked
  panels: {}, // by turn: its search, and what is unfolded or being drafted
  search: null, // a search made before any question
  asking: null,
  closing: null,
  failure: null,
  changes: 0,
});

export const panelOf = (kase, turn) => (kase.panels[turn.id] ??= {});
/** The drafts from the turn's present article: the first, and then each rewrite. */
export const versionsOf = (turn) => turn.versions.filter(({ chosen }) => chosen === turn.chosen);
export const versionOf = (turn) => versionsOf(turn).findLast(({ set_aside }) => !set_aside);

const originalOf = ({ answer }) => (answer.answered ? answer.answer : answer.holding_reply);
export const textOf = (kase, draft) => kase.edits[draft.id] ?? draft.edit ?? originalOf(draft);
export const isEdited = (kase, draft) => textOf(kase, draft) !== originalOf(draft);

const GAP = /\[[A-Z][A-Z_ ]+\](?!\()|\{\{[^{}]*\}\}/g;

/** The masks and blanks in a draft. What its articles write in brackets is neither. */
export const gapsIn = (kase, draft) =>
  [...new Set(textOf(kase, draft).match(GAP))].filter(
    (gap) => !draft.answer.sources.some(({ kind, text }) => kind === "article" && text.includes(gap)),
  );

/** The version in view, if it has words for the customer: an answer or a holding reply. */
export function replyOf(turn) {
  const version = versionOf(turn);
  return version?.is_draft && originalOf(version) ? version : null;
}

/** `#ask?conversation=ID&customer=NAME&question=TEXT`. Each is optional, and nothing is asked yet. */
export async function openCase(parameters) {
  const id = parameters.get("conversation") || null;
  const link = {
    customer: (parameters.get("customer") ?? "").trim(),
    question: parameters.get("question") ?? parameters.get("q") ?? "",
  };
  if (state.case?.id !== id) {
    saveNow();
    state.case = blankCase(id);
  }
  const kase = state.case;
  const isNew = !kase.turns.length;
  update(kase, { opening: isNew && id && isKept(), unopened: null });
  try {
    const { asked } = id && isKept() ? await refresh(kase, link.question) : {};
    if (
      link.customer &&
      kase.customer &&
      kase.customer.toLowerCase() !== link.customer.toLowerCase()
    )
      toast(`The link names ${link.customer}, but you saved this case for ${kase.customer}.`);
    const filled = {
      customer: kase.customer || link.customer,
      typed: kase.typed || (asked ? "" : link.question),
    };
    const isNews = filled.customer !== kase.customer || filled.typed !== kase.typed;
    // A ticket that the rep only looks at is not stored.
    (kase.saved && isNews ? fillIn : Object.assign)(kase, filled);
  } catch (error) {
    kase.unopened = error;
  }
  update(kase, { opening: false });
  if (kase !== state.case) return;
  if (kase.turns.length && !kase.typed) reveal(kase.turns.at(-1));
  else if (window === top) focus("#question");
}

/** Take the case from the server again, since another tab or an erasure may have changed it. */
export async function refresh(kase, question = "") {
  await saveNow();
  const before = kase.changes;
  const opened = await post("open", { id: kase.id, question: question.slice(0, MAX_CHARACTERS) });
  const { asked, saved, customer, facts, filter, typed, turns, asked_elsewhere } = opened;
  if (kase.changes !== before || kase.asking || hasUnsaved()) return { asked };
  // What was typed in this tab stays as it is: the server's copy has masks.
  if (saved) Object.assign(kase, { customer, filter }, !kase.changes && { typed, facts });
  else if (kase.saved) Object.assign(kase, blankCase(kase.id));
  const masked = turns.flatMap((turn) => turn.versions).filter((draft) => draft.edit_masked);
  const edits = Object.entries(kase.edits).filter(([id]) => masked.some((d) => d.id === id));
  update(kase, { saved, turns, asked_elsewhere, edits: Object.fromEntries(edits) });
  return { asked };
}

export function newCase() {
  history.pushState(null, "", "#ask");
  dispatchEvent(new Event("hashchange"));
}

export function touch(kase, changes) {
  Object.assign(kase, { changes: kase.changes + 1, hasAddress: isKept() });
  if (kase === state.case && state.view === "ask" && isKept()) {
    // Without the link's own customer and question, which must not come back on a reload.
    if (location.hash !== addressOf(kase.id))
      history.replaceState(history.state, "", addressOf(kase.id));
  }
  update(kase, changes);
}

/** Change the customer, the facts, the filters or the text in the box. */
export function fillIn(kase, changes) {
  touch(kase, changes);
  keepTyped(kase, kase.typed);
}

/** Another name moves the case, and takes the first customer's memories out of its answers. */
export async function rename(kase, customer) {
  const before = kase.customer.trim();
  fillIn(kase, { customer, naming: null });
  const isOther = ![before.toLowerCase(), ""].includes(customer.trim().toLowerCase());
  if (!(before && isOther && kase.turns.length)) return;
  await refresh(kase);
  if (!hasUnsaved())
    toast(`The case has moved from ${before} to ${customer}. A new ticket needs a new case.`);
}

export function keepTyped(kase, text) {
  const typed = text.slice(0, MAX_CHARACTERS);
  if (isKept()) saveSoon(kase.id, "cases/save", { ...filledIn(kase), typed }, afterSaving(kase));
}

const afterSaving = (kase) => (error) => {
  if (!error) kase.saved = true;
  else if (error.code === "not_found") action(() => refresh(kase))();
};

export const reveal = (turn) =>
  focus(`#turn-${turn.id}`, { preventScroll: true })?.scrollIntoView({ block: "start" });

/** Run a change to a turn after the ones before it, and show the turn that comes back. */
export function change(kase, turn, request) {
  const panel = panelOf(kase, turn);
  const run = async () => {
    kase.changes += 1;
    await saveNow();
    try {
      const changed = await request();
      touch(kase, { turns: kase.turns.map((each) => (each.id === turn.id ? changed : each)) });
      return changed;
    } catch (error) {
      if (error.code === "not_found") await refresh(kase);
      throw error;
    }
  };
  return (panel.latest = (panel.latest ?? Promise.resolve()).then(run, run));
}

/** Go back to the draft before a rewrite, or forward again. */
export async function restore(kase, turn, reply) {
  await change(kase, turn, () => post("restore", { draft: reply.id }));
}

export function edit(kase, reply, text) {
  const { id } = Object.assign(reply, { offered: false });
  touch(kase, { edits: { ...kase.edits, [id]: text } });
  saveSoon(id, "cases/edit", { draft: id, text }, (error, saved) => {
    afterSaving(kase)(error);
    if (saved) update(reply, { edit_masked: saved.masked });
  });
}

/** The blanks of a saved reply that the rep has not filled in yet. */
export const blanksOf = (kase, reply) =>
  reply.answer.blanks.filter((blank) => textOf(kase, reply).includes(blank));

export async function copyReply(kase, turn, reply) {
  const [blank] = blanksOf(kase, reply);
  if (blank) {
    const [field, at] = [focus(`#turn-${turn.id} .reply`), textOf(kase, reply).indexOf(blank)];
    field?.setSelectionRange(at, at + blank.length);
    return toast(`Nothing was copied. Fill in ${blank} first.`);
  }
  const gaps = gapsIn(kase, reply);
  const warning = `The customer would read ${gaps.join(", ")}.`;
  if (gaps.length && !(await confirmed("Copy it unfinished?", warning, "Copy anyway"))) return;
  if (await copy(textOf(kase, reply), "Reply copied.")) await sent(kase, turn, reply);
}

/** The reply is on the clipboard, by the button or by hand. */
export async function sent(kase, turn, reply) {
  const body = { draft: reply.id, text: textOf(kase, reply) };
  const { taught } = await change(kase, turn, () => post("send", body)).catch(async (error) => {
    // It was withdrawn while this tab was open, so it must not stay ready to be pasted.
    if (error.code === "not_found") await copy(" ", "");
    throw error;
  });
  if (taught && taught.doc_id !== turn.taught?.doc_id)
    toast(`Reply copied. You taught “${taught.title}” for this ticket.`);
}

export async function offer(kase, turn, reply) {
  await change(kase, turn, () => post("offer", { draft: reply.id, text: textOf(kase, reply) }));
  toast("Offered. Once an admin approves it, such tickets open with your words.");
}

export async function vote(kase, turn, helpful) {
  const body = { turn: turn.id, helpful: turn.helpful === helpful ? null : helpful };
  if (isKept()) await change(kase, turn, () => post("vote", body));
  else await call("feedback", { body: { answer_id: turn.id, helpful } });
  if (!isKept()) update(turn, { helpful });
  announce("Your vote was saved.");
}

/** Say what was wrong with the answer, and for a wrong part which `section` is right. */
export async function findFault(kase, turn, wrong, section) {
  await change(kase, turn, () => post("vote", { turn: turn.id, helpful: false, wrong, section }));
  announce("Your vote was saved.");
}

/** Mark the right article, or with null undo that. */
export async function teach(kase, turn, doc_id) {
  await change(kase, turn, () => post("teach", { turn: turn.id, doc_id }));
  announce(doc_id ? "Marked as the right article." : "The lesson was undone.");
}

export function search(kase) {
  const query = kase.typed.trim();
  if (!query) return focus("#question");
  const turn = kase.turns.at(-1);
  if (!turn) return update(kase, { search: { query }, showsFilters: false });
  Object.assign(panelOf(kase, turn), { query, text: query });
  fillIn(kase, { typed: "", showsFilters: false });
  focus(`#turn-${turn.id} [type=search]`);
}

export async function forgetMemory(kase, hit) {
  if (!(await forgetRecord({ ...hit.metadata, text: hit.text }))) return;
  await refresh(kase);
  toast("Forgotten.");
}

const hasUnsentEdits = (kase) =>
  kase.turns.some(({ versions }) => versions.some((each) => !each.sent && isEdited(kase, each)));

export async function remember(kase) {
  const customer = kase.customer.trim();
  if (!customer) {
    focus("#customer");
    return toast("Name the customer first, so that the next rep finds it.");
  }
  if (kase.asking) return toast("Wait for the answer, or stop it, before you close the case.");
  const warning = "Closing the case drops the text that you have typed here and not copied.";
  const isAtRisk = hasUnsentEdits(kase) || kase.typed.trim();
  if (isAtRisk && !(await confirmed("Close the case?", warning, "Close and remember"))) return;
  const stopper = new AbortController();
  update(kase, { closing: { stopper } });
  try {
    await saveNow();
    const { memories } = await post("end", { id: kase.id, customer }, stopper.signal);
    const kept = count(memories.length, "memory", "memories");
    leave(kase, `Case closed. ${kept} kept for ${customer}.`);
  } catch (error) {
    if (error.code !== "stopped") throw error;
    toast("Stopped. The case is still open.");
  } finally {
    update(kase, { closing: null });
  }
}

export async function erase(kase) {
  const warning =
    "Its questions, answers, drafts, log entries and lessons are erased. So is any reply that was offered from it, with the drafts that repeat that reply.";
  if (!(await confirmed("Delete this case?", warning, "Delete"))) return;
  await saveNow();
  await post("delete", { id: kase.id });
  leave(kase, "Case deleted.");
}

function leave(kase, message) {
  if (kase === state.case && state.view === "ask") newCase();
  reload();
  toast(message);
}
