// Reading the open ticket from Zendesk, and writing into its editor.
"use strict";

const zendesk = ZAFClient.init();
const LONGEST_TEXT = 20000;
const THREAD_TURNS = 10;
const MOST_FACTS = 10;
// Other fields and tags can say what the team thinks of a customer, which no draft may draw on.
const FACT =
  /^((app|product|software|os|subscription) )?(plan|product|edition|version|platform|os|operating system|device|browser)$/i;

async function readTicket() {
  const fields = ["id", "subject", "description", "conversation", "requester", "status", "brand"];
  const got = await zendesk.get(fields.map((field) => `ticket.${field}`));
  const subject = (got["ticket.subject"] ?? "").trim().slice(0, 500);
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
    turns.splice(0, 1, { role: "user", text: got["ticket.description"]?.trim() || subject });
  }
  const end = turns.findLastIndex((turn) => turn.role === "user") + 1;
  const start = turns.slice(0, end).findLastIndex((turn) => turn.role !== "user") + 1;
  const said = turns.slice(start, end).map((turn) => turn.text);
  const { name, subdomain } = got["ticket.brand"] ?? {};
  const requester = got["ticket.requester"] ?? {};
  const requesterName = (requester.name ?? "").trim().slice(0, 160);
  return {
    brand: name && subdomain ? { name, subdomain } : undefined,
    id: got["ticket.id"],
    subject,
    question: said.join("\n\n").slice(0, LONGEST_TEXT),
    thread: turns.slice(0, start).slice(-THREAD_TURNS),
    name: requesterName,
    // Two requesters can share a name. `erasure/namesakes.py` reads this form.
    customer: requester.id ? `${requesterName} (Zendesk ${requester.id})`.trim() : requesterName,
    facts: await readFacts(),
    waiting: end === turns.length && !["solved", "closed"].includes(got["ticket.status"]),
  };
}

/** The custom fields whose labels say that they tell of the customer's plan or equipment. */
async function readFacts() {
  const { ticketFields = [] } = await zendesk.get(["ticketFields"]);
  const telling = ticketFields
    .filter(({ name, label }) => name.startsWith("custom_field_") && FACT.test(label?.trim()))
    .slice(0, MOST_FACTS)
    .map(({ name, label }) => [label.trim(), `ticket.customField:${name}`]);
  const got = telling.length ? await zendesk.get(telling.map(([, path]) => path)) : {};
  const facts = telling.map(([label, path]) => [label, `${got[path] ?? ""}`.slice(0, 100)]);
  return Object.fromEntries(facts.filter(([, value]) => value));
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

function putInEditor(text) {
  const holder = document.createElement("div");
  // Zendesk would fill in {{ and {% when the reply is sent.
  for (const paragraph of text.replace(/\{(?=[{%])/g, "{ ").split(/\n{2,}/)) {
    const lines = paragraph.split("\n").flatMap((line) => [element("br"), ...withLinks(line)]);
    holder.append(element("p", ...lines.slice(1)));
  }
  return zendesk.invoke("ticket.editor.insert", holder.innerHTML);
}

function withLinks(line) {
  const kept = line.replace(/^ +/, (indent) => "\u00a0".repeat(indent.length));
  return kept.split(/(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)])/).map((piece, position) => {
    return position % 2 ? Object.assign(element("a", piece), { href: piece }) : piece;
  });
}
