// Runs in Zendesk's ticket sidebar: what the rep can do there.
"use strict";

let ticket = null; // as it was when it was last drafted for
let drafts = []; // the one in view is last, after those that it was rewritten from
let work = null; // the AbortController of the question that is waited for
let isInserting = false;

function draw() {
  show("work", work);
  show("again", !work);
  show("result", drafts.length && !work);
  write("again", drafts.length ? "Draft again" : "Draft a reply");
  show("console", ticket);
  show("sign-out", SETTINGS.direct && localStorage.getItem(KEY_ITEM));
  if (drafts.length) showDraft(drafts.at(-1), { hasEarlier: drafts.length > 1 });
}

/** Ask about the ticket, in place of any question before. Null if it is stopped. */
async function asking(how) {
  work?.abort();
  const mine = (work = new AbortController());
  const { question, subject, thread, name, customer, facts, brand } = ticket;
  // As a namespace, the customer lets an erasure find this question in the query log.
  const namespaces = customer ? [customer] : [];
  const body = { question, subject, thread, customer_name: name, facts, brand, namespaces, ...how };
  let [text, seconds] = ["", 0];
  const follow = (name, data) => {
    if (work !== mine) return;
    if (name === "stage") say(STAGES[data.stage]);
    if (name === "text") write("writing", withoutCitations((text += data.text)));
  };
  say(how.instruction ? "Rewriting the draft…" : "Drafting a reply…");
  for (const id of ["writing", "seconds"]) write(id, "");
  const clock = setInterval(() => work === mine && write("seconds", `${++seconds} s`), 1000);
  draw();
  try {
    const events = await ask(body, follow, mine.signal);
    return work === mine ? (say(""), events) : null;
  } catch (error) {
    if (work === mine) throw error;
    return null;
  } finally {
    clearInterval(clock);
    if (work === mine) work = null;
    draw();
  }
}

async function draft() {
  if (SETTINGS.direct && !localStorage.getItem(KEY_ITEM)) return show("sign-in", true);
  const read = await readTicket();
  if (!read.question) return say("This ticket has no text to answer.");
  if (read.question !== ticket?.question || read.brand?.name !== ticket.brand?.name) drafts = [];
  ticket = read;
  const question = [!read.thread.length && read.subject, read.question].filter(Boolean).join("\n\n");
  const fields = { conversation: `zendesk-${read.id}`, customer: read.customer };
  const link = new URLSearchParams({ ...fields, question: question.slice(0, 2000) });
  byId("console").href = `${SETTINGS.server}/#ask?${link}`;
  const events = await asking({ with_draft: true });
  if (!events) return;
  drafts = [events.draft];
  showInternal(events.answer);
  draw();
}

async function use({ target }) {
  if (!target.matches("button")) return;
  const events = await asking({ reply: true, doc_id: target.value });
  if (events) drafts = [{ ...events.answer, chosen: target.value }];
  draw();
}

async function rewrite() {
  const [earlier, instruction] = [drafts.at(-1), byId("how").value.trim()];
  if (!instruction) return;
  const { chosen } = earlier;
  const events = await asking({ reply: true, doc_id: chosen, draft: sendable(earlier), instruction });
  if (!events) return;
  drafts.push({ ...events.answer, chosen, instruction });
  byId("how").value = "";
  draw();
}

function undoRewrite() {
  byId("how").value = drafts.pop().instruction;
  draw();
}

function stop() {
  work?.abort();
  work = null;
  say("Stopped.");
  draw();
}

async function insert({ detail: clicks }) {
  if (isInserting || clicks > 1) return;
  const inserted = drafts.at(-1);
  const blank = inserted.blanks.find((each) => sendable(inserted).includes(each));
  if (blank) return say(`Nothing was inserted. Fill in ${blank} first.`);
  isInserting = true;
  await putInEditor(sendable(inserted)).finally(() => (isInserting = false));
  inserted.isInserted = true;
  say("The draft is in the editor. Read it before you send it.");
  draw();
  // The rep found the article that Caselore missed.
  if (inserted.chosen && inserted.answered) await vote(true, inserted);
}

async function vote(helpful, voted = drafts.at(-1)) {
  const doc_id = helpful && voted.answered ? voted.chosen : undefined;
  await post("feedback", { answer_id: voted.id, helpful, doc_id });
  voted.helpful = helpful;
  draw();
}

function guarded(action) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    try {
      await action(event);
    } catch (error) {
      const isKey = error.status === 401;
      const advice = "Caselore refused the app's key. An admin can enter a new one in its settings.";
      say(isKey && !SETTINGS.direct ? advice : forRep(error.message) || "Ask your admin for help.");
      if (isKey && SETTINGS.direct) {
        localStorage.removeItem(KEY_ITEM);
        show("sign-in", true);
        draw();
      }
    }
  };
}

// A ticket that a rep has answered is not drafted unasked: each draft counts as a question.
async function draftIfWaiting() {
  const read = await readTicket();
  if (read.waiting && read.question !== ticket?.question) return draft();
  if (!read.waiting && !ticket) say("The customer is not waiting for a reply.");
}

async function signIn() {
  localStorage.setItem(KEY_ITEM, byId("key").value.trim());
  byId("key").value = "";
  show("sign-in", false);
  await draft();
}

/** Loading the app afresh leaves nothing of this rep's on the page. */
function signOut() {
  localStorage.removeItem(KEY_ITEM);
  location.reload();
}

function useColours(scheme) {
  document.documentElement.classList.toggle("dark", scheme === "dark");
}

const on = (id, type, action) => byId(id).addEventListener(type, guarded(action));
on("insert", "click", insert);
on("helpful", "click", () => vote(true));
on("not-helpful", "click", () => vote(false));
on("alternatives", "click", use);
on("rewrite", "submit", rewrite);
on("earlier", "click", undoRewrite);
on("stop", "click", stop);
on("again", "click", draft);
on("sign-in", "submit", signIn);
on("sign-out", "click", signOut);
// The apps of the rep's other open tickets share the key.
addEventListener("storage", ({ key, newValue }) => key === KEY_ITEM && !newValue && location.reload());
new ResizeObserver(() => {
  zendesk.invoke("resize", { width: "100%", height: `${document.body.scrollHeight}px` });
}).observe(document.body);
zendesk.on("ticket.conversation.changed", guarded(draftIfWaiting));
zendesk.on("colorScheme.changed", useColours);
useColours(new URLSearchParams(location.search).get("colorScheme"));
draw();
guarded(draftIfWaiting)();
