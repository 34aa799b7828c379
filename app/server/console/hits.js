// Sources, tickets and search results as rows that open the reader.

import { button, h, icon } from "./dom.js";
import { day } from "./format.js";
import { badge } from "./widgets.js";

export const titleOf = (hit) => hit.title || hit.doc_id;

export function audienceBadge(hit) {
  if (hit.kind === "memory") return badge("memory", "Memory");
  return hit.audience === "public"
    ? badge("good", "Public")
    : badge("caution", icon("lock"), "Internal");
}

export function kindOf(hit) {
  if (hit.kind !== "ticket") return null;
  const number = hit.doc_id.split(":ticket:")[1] ?? "";
  return `${hit.ticket && !hit.ticket.solved ? "Unsolved ticket" : "Ticket"} ${number}`.trim();
}

export const facts = (...items) =>
  h(
    "span.facts",
    items.filter(Boolean).map((item) => h("span", item)),
  );

const place = (hit) => [hit.section.replaceAll(" > ", " › "), hit.page && `page ${hit.page}`];

export function hitRow(hit, open, { number, cited = true, excerpt = false } = {}) {
  const words = h(
    "span.words",
    h("span.title", { dir: "auto" }, titleOf(hit)),
    facts(kindOf(hit), ...place(hit), day(hit.updated_at)),
    (excerpt || hit.kind === "memory") && h("span.excerpt", { dir: "auto" }, hit.text),
  );
  const numbered = number && h(cited ? "span.number.cited" : "span.number", `${number}`);
  return h(
    "li",
    button(".hit", () => open(hit), numbered, words, audienceBadge(hit)),
  );
}

export function ticketCard(hit, open) {
  const card = button(
    ".ticket",
    () => open(hit),
    h("span.title", { dir: "auto" }, titleOf(hit)),
    h("span.excerpt", { dir: "auto" }, hit.ticket?.resolution ?? hit.text),
    h("span.row.spread", facts(kindOf(hit), day(hit.updated_at)), audienceBadge(hit)),
  );
  return h("li", card);
}

export function suggestTags(hits) {
  const list = document.getElementById("tags");
  const known = new Set([...list.options].map((option) => option.value));
  const tags = new Set(hits.flatMap((hit) => hit.metadata.tags ?? []).map(String));
  list.append(...[...tags].filter((tag) => !known.has(tag)).map((value) => h("option", { value })));
}
