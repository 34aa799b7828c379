// The articles that are missing, voted down or written twice.

import { call } from "./api.js";
import { button, h } from "./dom.js";
import { ago, count, percent } from "./format.js";
import { facts } from "./hits.js";
import { openReader } from "./reader.js";
import { action, empty, note } from "./widgets.js";

export async function gaps() {
  const { topics, voted_down, duplicates, notes } = await call("gaps");
  const none = empty(
    "No gaps found",
    "Declined questions, votes against answers and tickets that no article covers gather here.",
  );
  const section = (title, rows) =>
    rows.length && h("section.card", h("h2", title), h("ul.records", rows));
  return [
    notes.map((text) => note("plain", null, text)),
    section("Articles to write", topics.map(topicRow)) || h("div.card", none),
    section("Often found, and voted down", voted_down.map(votedRow)),
    section("Near-duplicates", duplicates.map(duplicateRow)),
  ];
}

function article({ doc_id, title }) {
  const open = action(async () => {
    const { passages } = await call(`document?${new URLSearchParams({ doc_id })}`);
    await openReader(passages[0]);
  });
  return button(".text", open, title);
}

function topicRow(topic) {
  const about = facts(
    topic.tickets && count(topic.tickets, "ticket"),
    topic.declined && `${topic.declined} declined`,
    topic.voted_down && `${topic.voted_down} voted down`,
    topic.last_seen && ["last seen ", ago(topic.last_seen)],
  );
  const words = h(
    "div.words",
    h("span.title", { dir: "auto" }, topic.title),
    about,
    h(
      "details",
      h("summary", "Examples"),
      topic.examples.map(({ text }) => h("p.quoted", { dir: "auto" }, text)),
    ),
    topic.nearest && h("p.muted", "Nearest article: ", article(topic.nearest)),
  );
  return h("li", h("span.tally", { title: "Times it came up" }, `${topic.count}`), words);
}

const votedRow = (row) =>
  h(
    "li",
    h(
      "div.words",
      h("p", article(row)),
      facts(`found ${count(row.retrieved, "time")}`, `${row.down} down`, `${row.up} up`),
    ),
  );

const duplicateRow = ({ first, second, overlap }) =>
  h(
    "li",
    h(
      "div.words",
      h("p", article(first), " and ", article(second)),
      facts(`${percent(overlap)} alike`, first.doc_id, second.doc_id),
    ),
  );
