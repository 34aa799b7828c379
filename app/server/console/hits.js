// Sources, tickets and search results as rows.

import { button, h, icon } from "./dom.js";
import { day } from "./format.js";
import { badge, facts } from "./widgets.js";

export const titleOf = (hit) => hit.title || hit.doc_id;

export function audienceBadge(hit) {
  if (hit.kind === "memory") return badge("memory", "Memory");
  if (hit.kind === "reply") return badge("plain", "Saved reply");
  return hit.audience === "public"
    ? badge("good", "Public")
    : badge("caution", icon("lock"), "Internal");
}

export function kindOf(hit) {
  if (hit.kind !== "ticket") return null;
  const number = hit.doc_id.split(":ticket:")[1] ?? "";
  return `${hit.ticket && !hit.ticket.solved ? "Unsolved ticket" : "Ticket"} ${number}`.trim();
}

const title = (hit) => h("span.title", { dir: "auto" }, titleOf(hit));
const excerpt = (hit) => h("span.excerpt", { dir: "auto" }, hit.ticket?.resolution ?? hit.text);

/** One document that an answer rests on. `hits` are its passages among the sources. */
export function sourceRow(hits, open) {
  const [hit] = hits;
  const sections = new Set(hits.map((each) => each.section.split(" > ").at(-1)).filter(Boolean));
  const updated = day(hit.updated_at);
  const about = facts(
    kindOf(hit),
    hit.page && `page ${hit.page}`,
    updated && ["Updated ", updated],
  );
  const parts = sections.size && h("span.facts.one-line", [...sections].join(", "));
  const words = h("span.words", title(hit), parts, about, hit.kind === "memory" && excerpt(hit));
  return h(
    "li",
    { key: hit.doc_id },
    button(".hit", () => open(hit), words, audienceBadge(hit)),
  );
}

/** A document that one press chooses, with a second button to read it first. */
export function choiceRow(hit, { verb, choose, open, shortcut, marks, isChosen }) {
  const words = h(
    "span.words",
    title(hit),
    hit.text && excerpt(hit),
    h(
      "span.row",
      hit.audience !== "public" && audienceBadge(hit),
      kindOf(hit) && facts(kindOf(hit)),
      marks,
    ),
  );
  const names = { "aria-label": `${verb}: ${titleOf(hit)}`, title: verb };
  const read = { "aria-label": `Read: ${titleOf(hit)}`, title: "Read it" };
  return h(
    "li",
    { key: hit.doc_id },
    button(
      ".hit",
      choose,
      { ...names, "aria-keyshortcuts": shortcut, "aria-current": isChosen || null },
      shortcut && h("kbd", shortcut),
      words,
    ),
    open && button(".quiet.square", () => open(hit), read, icon("book")),
  );
}

export function ticketRow(hit, open) {
  const words = h(
    "span.words",
    title(hit),
    excerpt(hit),
    h("span.row", audienceBadge(hit), facts(kindOf(hit), day(hit.updated_at))),
  );
  return h(
    "li",
    button(".hit.ticket", () => open(hit), words),
  );
}
