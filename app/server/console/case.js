// The case in hand: a thread of turns that the server keeps as one conversation.

import { call, session } from "./api.js";
import { composer } from "./composer.js";
import { button, byId, fill, h, icon } from "./dom.js";
import { ago, count } from "./format.js";
import { facts } from "./hits.js";
import { Turn } from "./turn.js";
import { action, confirmed, failure, toast } from "./widgets.js";

const MAX_CHARACTERS = 50000;
const [view, thread] = ["ask", "thread"].map(byId);

let id = null; // the conversation's; null until something is asked
let said = []; // its turns, as {role, text}
let running = null; // the AbortController of the request in flight

const pathOf = (conversation) => `conversations/${encodeURIComponent(conversation)}`;
const newId = () =>
  [...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("");

export const isBusy = () => running !== null;
export const stop = () => running?.abort();

/** `#ask?conversation=ID&customer=NAME&q=TEXT`: each part is optional, and nothing is sent unasked. */
export async function showCase(parameters) {
  const wanted = parameters.get("conversation");
  const isOther = wanted ? wanted !== id : parameters.has("customer") || parameters.has("q");
  if (isOther) clear(wanted);
  if (parameters.has("customer")) composer.customer.value = parameters.get("customer");
  if (parameters.has("q")) composer.write(parameters.get("q"));
  if (isOther && wanted && !session.me.public_only) await restore(wanted);
  arrange();
  if (window === top) composer.box.focus({ preventScroll: true });
}

export function newCase() {
  clear(null);
  arrange();
  composer.box.focus();
}

function clear(conversation) {
  stop();
  [id, said] = [conversation, []];
  composer.customer.value = "";
  fill(thread);
}

async function restore(conversation) {
  try {
    const { turns, namespaces } = await call(pathOf(conversation));
    if (id !== conversation) return;
    said = turns;
    composer.customer.value ||=
      namespaces.find((name) => !composer.namespaces().includes(name)) ?? "";
    turns.forEach(({ role, text }, n) => {
      if (role !== "user") return;
      const turn = new Turn({ question: text });
      turn.recall(turns[n + 1]?.role === "assistant" ? turns[n + 1].text : "", () =>
        begin("ask", text),
      );
      thread.append(turn.element);
    });
  } catch (error) {
    // A helpdesk names the conversation after its ticket before anything has been asked.
    if (error.code !== "not_found")
      toast(`The earlier turns could not be loaded. ${error.message}`);
  }
}

function submit(mode) {
  const question = composer.box.value.trim();
  if (running || !question) return composer.box.focus();
  if (question.length > MAX_CHARACTERS)
    return toast("That is over 50,000 characters. Paste the part that matters.");
  composer.write("");
  composer.showFilters(false);
  composer.box.focus({ preventScroll: true });
  begin(mode, question);
}

function begin(mode, question) {
  if (running) return;
  if (mode === "ask") id ??= newId();
  const memory = session.me.public_only
    ? { history: said.slice(-6) }
    : { conversation: id, namespaces: composer.namespaces() };
  const turn = new Turn({ question, filter: composer.filter(), ...memory });
  thread.append(turn.element);
  arrange();
  run(turn, mode);
}

async function run(turn, mode) {
  if (running) return;
  running = new AbortController();
  const { signal } = running;
  composer.setBusy(true);
  turn.element.setAttribute("aria-busy", true);
  try {
    const result = mode === "ask" ? turn.ask(said.slice(-6), signal) : turn.search(signal);
    turn.element.scrollIntoView({ block: "start" });
    const text = await result;
    if (mode === "ask")
      said.push({ role: "user", text: turn.request.question }, { role: "assistant", text });
  } catch (error) {
    turn.fail(error, () => run(turn, mode));
  }
  running = null;
  composer.setBusy(false);
  turn.element.removeAttribute("aria-busy");
  if (turn.element.isConnected) offerActions();
}

function arrange() {
  const started = thread.childElementCount > 0;
  view.classList.toggle("started", started);
  composer.box.placeholder = started ? "Ask a follow-up" : "Paste a ticket, or ask a question";
  if (!view.hidden)
    history.replaceState(
      null,
      "",
      id ? `#ask?${new URLSearchParams({ conversation: id })}` : "#ask",
    );
  offerActions();
  if (!started && !session.me.public_only) listOpenCases();
}

function offerActions() {
  const isStored = said.length > 0 && !session.me.public_only;
  fill(
    byId("case-actions"),
    button("", newCase, { title: "New case (N)" }, icon("plus"), "New case"),
    isStored &&
      button(
        ".quiet",
        remember,
        { title: "Close the case, and keep it in the customer's memory" },
        "Remember",
      ),
    isStored && button(".quiet", erase, { title: "Erase this conversation" }, "Delete"),
  );
}

const remember = action(async () => {
  const namespace = composer.customer.value.trim();
  if (!namespace) {
    composer.customer.focus();
    return toast("Name the customer first, so that the next rep finds it.");
  }
  const { memories } = await call(`${pathOf(id)}/end`, { body: { namespace } });
  newCase();
  toast(`Case closed. ${count(memories.length, "memory", "memories")} kept for ${namespace}.`);
});

const erase = action(async () => {
  if (
    !(await confirmed(
      "Delete this case?",
      "Its questions, answers and log entries are erased.",
      "Delete",
    ))
  )
    return;
  await call(pathOf(id), { method: "DELETE" });
  newCase();
  toast("Case deleted.");
});

async function listOpenCases() {
  const row = ({ id: conversation, turns, namespaces, updated_at }) => {
    const words = h(
      "span.words",
      h("span.title", turns[0]?.text ?? conversation),
      facts(...namespaces, ago(updated_at)),
    );
    return h("li", h("a.hit", { href: `#ask?${new URLSearchParams({ conversation })}` }, words));
  };
  try {
    const { conversations } = await call("conversations");
    const cases = await Promise.all(conversations.slice(0, 5).map((each) => call(pathOf(each.id))));
    fill(
      byId("open-cases"),
      cases.length && [h("h2.caption", "Your recent cases"), h("ul.hits", cases.map(row))],
    );
  } catch (error) {
    fill(byId("open-cases"), failure(error, listOpenCases));
  }
}

composer.start({ submit, press: () => (running ? stop() : submit("ask")) });
