// Runs in Zendesk's ticket sidebar. Text from tickets and articles is only ever set as text.
"use strict";

const zendesk = ZAFClient.init();
const byId = (id) => document.getElementById(id);
const KEY_ITEM = `caselore-key ${SETTINGS.server}`;
const LONGEST_TEXT = 20000;
const HISTORY_TURNS = 6;
const CERTAINTY = { sure: "Sure", check: "Check this draft before you send it" };

let ticket = null; // what was asked: {question, history, customer, waiting, id}
let answer = null;
let latest = 0; // numbers the drafts, so that a slow one cannot replace a newer one

// The ticket

async function readTicket() {
  const fields = ["id", "subject", "description", "conversation", "requester", "status"];
  const got = await zendesk.get(fields.map((field) => `ticket.${field}`));
  const turns = (got["ticket.conversation"] ?? [])
    .filter((entry) => entry.channel?.name !== "internal")
    .filter((entry) => ["end-user", "agent", "admin"].includes(entry.author?.role))
    .map((entry) => ({
      role: entry.author.role === "end-user" ? "user" : "assistant",
      text: textOf(entry.message).slice(0, LONGEST_TEXT),
    }))
    .filter((turn) => turn.text);
  // A ticket that a rep opened for a customer has no message from them, only its description.
  if (!turns.some((turn) => turn.role === "user")) {
    turns.splice(0, 1, { role: "user", text: got["ticket.description"] ?? "" });
  }
  const end = turns.findLastIndex((turn) => turn.role === "user") + 1;
  const start = turns.slice(0, end).findLastIndex((turn) => turn.role !== "user") + 1;
  const opening = turns.find((turn) => turn.role === "user");
  opening.text = `${got["ticket.subject"] ?? ""}\n\n${opening.text}`.trim();
  const said = turns.slice(start, end).map((turn) => turn.text);
  return {
    id: got["ticket.id"],
    question: said.join("\n\n").slice(0, LONGEST_TEXT),
    history: turns.slice(0, start).slice(-HISTORY_TURNS),
    customer: (got["ticket.requester"]?.name ?? "").trim().slice(0, 200),
    waiting: end === turns.length && !["solved", "closed"].includes(got["ticket.status"]),
  };
}

function textOf(message) {
  const content = message?.content ?? "";
  if (message?.contentType !== "text/html") return content.trim();
  // A parsed document is inert: it runs no script and loads no picture.
  const body = new DOMParser().parseFromString(content, "text/html").body;
  for (const unseen of body.querySelectorAll("script, style")) unseen.remove();
  for (const block of body.querySelectorAll("p, div, br, li, tr, pre, h1, h2, h3")) block.after("\n");
  return body.textContent.replace(/\n\s*\n\s*/g, "\n\n").trim();
}

// The server

class Refusal extends Error {
  constructor(status, body) {
    super(body?.error?.message ?? unreachable());
    this.status = status;
  }
}

function unreachable() {
  const advice = SETTINGS.direct
    ? `that this computer can reach it, and that server.allowed_origins lists ${location.origin}. ` +
      "Chrome and Edge may also block Zendesk's apps from calling a private address"
    : "that it is running, and can be reached from the internet";
  return `Caselore did not answer at ${SETTINGS.server}. Check ${advice}.`;
}

async function call(route, body) {
  const url = `${SETTINGS.server}/v1/${route}`;
  // Zendesk's proxy fills in placeholders, so a ticket's own braces are sent as JSON escapes.
  const data = JSON.stringify(body).replace(/\{(?=\{)/g, "\\u007b");
  if (SETTINGS.direct) {
    const key = localStorage.getItem(KEY_ITEM);
    const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
    const reply = await fetch(url, { method: "POST", headers, body: data }).catch(() => null);
    const result = await reply?.json().catch(() => null);
    if (reply?.ok && result) return result;
    throw new Refusal(reply?.status, result);
  }
  const headers = { Authorization: "Bearer {{setting.key}}" };
  const options = { type: "POST", contentType: "application/json", dataType: "json", secure: true };
  return zendesk.request({ url, headers, data, ...options }).catch((reply) => {
    throw new Refusal(reply.status, reply.responseJSON);
  });
}

// What the rep does

async function draft(docId) {
  const number = ++latest;
  show("answer", false);
  show("others", false);
  if (SETTINGS.direct && !localStorage.getItem(KEY_ITEM)) return show("sign-in", true);
  say("Looking for an answer…");
  const read = await readTicket();
  if (!read.question) return say("This ticket has no text to answer.");
  const asked = { history: read.history };
  // The customer's name lets an erasure find this question in the query log.
  const namespaces = read.customer ? [read.customer] : [];
  const [reply, internal] = await Promise.all([
    call("ask", { ...asked, question: read.question, namespaces, reply: true, doc_id: docId }),
    call("search", { ...asked, query: read.question, k: 3 }),
  ]);
  if (number !== latest) return;
  [ticket, answer] = [read, { ...reply, chosen: docId }];
  showAnswer();
  showInternal(internal.hits.filter((hit) => hit.audience === "internal"));
}

async function insert() {
  await zendesk.invoke("ticket.editor.insert", asHtml(answer.answer));
  say("The draft is in the editor. Read it before you send it.");
  if (answer.chosen) await vote(true); // the rep found the article that Caselore missed
}

async function vote(helpful) {
  const taught = helpful ? answer.chosen : undefined;
  await call("feedback", { answer_id: answer.id, helpful, doc_id: taught });
  showVote(helpful);
}

function asHtml(text) {
  const holder = document.createElement("div");
  // Zendesk would fill in {{ and {% when the reply is sent.
  for (const paragraph of text.replace(/\{(?=[{%])/g, "{ ").split(/\n{2,}/)) {
    const lines = paragraph.split("\n").flatMap((line) => [element("br"), ...withLinks(line)]);
    holder.append(element("p", ...lines.slice(1)));
  }
  return holder.innerHTML;
}

function withLinks(line) {
  const kept = line.replace(/^ +/, (indent) => "\u00a0".repeat(indent.length));
  return kept.split(/(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)])/).map((piece, position) => {
    return position % 2 ? Object.assign(element("a", piece), { href: piece }) : piece;
  });
}

// The page

function showAnswer() {
  say(answer.answered ? "" : (answer.notice?.message ?? "Caselore has no answer."));
  show("answer", answer.answered);
  byId("certainty").textContent = answer.chosen
    ? "From the article that you chose"
    : (CERTAINTY[answer.certainty] ?? "");
  byId("draft").textContent = answer.answer;
  const open = (answer.requests ?? []).filter((request) => !request.answered);
  byId("unanswered").textContent = open.map(({ text }) => `Not answered: ${text}`).join(" ");
  showVote(null);
  const used = distinct(answer.answered ? answer.sources : []);
  byId("sources").replaceChildren(...used.map((hit) => element("li", titled(hit))));
  const others = distinct([...answer.sources, ...(answer.alternatives ?? [])]).slice(used.length);
  byId("others-title").textContent = answer.answered ? "Other articles" : "Nearest articles";
  byId("alternatives").replaceChildren(...others.map(offered));
  show("others", others.length > 0);
  const fields = { conversation: `zendesk-${ticket.id}`, customer: ticket.customer };
  const link = new URLSearchParams({ ...fields, question: ticket.question.slice(0, 2000) });
  byId("console").href = `${SETTINGS.server}/#ask?${link}`;
  show("console", true);
}

function showInternal(hits) {
  const excerpt = (hit) => (hit.ticket?.resolution ?? hit.text).replace(/(?<=.{240})\s.*/s, "…");
  const entries = hits.map((hit) => element("li", titled(hit), element("p", excerpt(hit))));
  byId("findings").replaceChildren(...entries);
  show("internal", hits.length > 0);
}

function showVote(helpful) {
  byId("helpful").setAttribute("aria-pressed", helpful === true);
  byId("not-helpful").setAttribute("aria-pressed", helpful === false);
}

function offered(hit) {
  const button = element("button", "Use");
  button.setAttribute("aria-label", `Use ${hit.title}`);
  button.addEventListener("click", guarded(() => draft(hit.doc_id)));
  return element("li", titled(hit), button);
}

function titled(hit) {
  const title = hit.title || hit.doc_id;
  if (!/^https?:\/\//i.test(hit.url ?? "")) return title;
  return Object.assign(element("a", title), { href: hit.url, target: "_blank", rel: "noreferrer" });
}

function distinct(hits) {
  return [...new Map(hits.map((hit) => [hit.doc_id, hit])).values()];
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function show(id, shown) {
  byId(id).hidden = !shown;
}

function say(message) {
  byId("status").textContent = message;
}

function guarded(action) {
  return async (event) => {
    event?.preventDefault?.();
    try {
      await action();
    } catch (error) {
      const isKey = error.status === 401;
      const advice = "Caselore refused the app's key. An admin can enter a new one in its settings.";
      say(isKey && !SETTINGS.direct ? advice : error.message);
      if (isKey && SETTINGS.direct) {
        localStorage.removeItem(KEY_ITEM);
        show("sign-in", true);
      }
    }
  };
}

// A ticket that a rep has answered is not drafted unasked: each draft counts as a question.
async function draftIfWaiting() {
  const read = await readTicket();
  if (read.waiting && read.question !== ticket?.question) return draft();
  if (!read.waiting && !answer) say("The customer is not waiting for a reply.");
}

async function signIn() {
  localStorage.setItem(KEY_ITEM, byId("key").value.trim());
  byId("key").value = "";
  show("sign-in", false);
  await draft();
}

function useColours(scheme) {
  document.documentElement.classList.toggle("dark", scheme === "dark");
}

byId("insert").addEventListener("click", guarded(insert));
byId("helpful").addEventListener("click", guarded(() => vote(true)));
byId("not-helpful").addEventListener("click", guarded(() => vote(false)));
byId("again").addEventListener("click", guarded(() => draft()));
byId("sign-in").addEventListener("submit", guarded(signIn));
new ResizeObserver(() => {
  zendesk.invoke("resize", { width: "100%", height: `${document.body.scrollHeight}px` });
}).observe(document.body);
zendesk.on("ticket.conversation.changed", guarded(draftIfWaiting));
zendesk.on("colorScheme.changed", useColours);
useColours(new URLSearchParams(location.search).get("colorScheme"));
guarded(draftIfWaiting)();
