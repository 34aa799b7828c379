// A dialog for finding one document.

import { call } from "./api.js";
import { button, h } from "./dom.js";
import { choiceRow } from "./hits.js";
import { openReader } from "./reader.js";
import { state } from "./state.js";
import { dialogTitle, loaded, openDialog, searchBox } from "./widgets.js";

/**
 * What a search finds, after the document whose id or ticket number the query is. `unsynced` is
 * given the ids that the query may mean, if the knowledge holds none of them.
 */
async function findDocuments(query, filter, unsynced) {
  const search = async (more) =>
    (await call("search", { body: { query, filter: { ...filter, ...more }, k: 6 } })).hits;
  const [, id] = /^(?:ticket )?#?(\S{1,150})$/i.exec(query) ?? [];
  const tickets = (state.status?.sources ?? []).map(({ name }) => `${name}:ticket:${id}`);
  const byId = id ? search({ doc_id: [id, ...tickets] }) : [];
  const [named, found] = await Promise.all([byId, search()]);
  if (unsynced && !named.length && /\d/.test(id ?? ""))
    named.push(...(await unsynced(id.includes(":ticket:") ? [id] : tickets)));
  const isNew = (hit) => !named.some(({ doc_id }) => doc_id === hit.doc_id);
  return { hits: [...named, ...found.filter(isNew)] };
}

/** Resolves to the chosen hit, if any. Until a search is typed, `question` is the query. */
export function pickDocument({ title, verb, question, filter, unsynced }) {
  const find = (query) => findDocuments(query, filter, unsynced);
  return openDialog(".picker", (dialog) => {
    const row = (hit) =>
      choiceRow(hit, { verb, choose: () => dialog.close(hit), open: !hit.isUnsynced && openReader });
    const query = dialog.query || question;
    const list = ({ hits }) =>
      hits.length ? h("ul.hits", hits.map(row)) : h("p.muted", "Nothing matches.");
    return [
      dialogTitle(title),
      question && h("p.quoted.folded", { dir: "auto" }, question),
      searchBox(dialog, "Search", { autofocus: true }),
      query && loaded(dialog, "hits", query, find, list),
      h(
        "div.row.end",
        button("", () => dialog.close(), "Cancel"),
      ),
    ];
  });
}

/**
 * Let the lead choose the article for some questions, and teach it. False if they choose none.
 * Each is {question} with its `ticket` or `answer_id`, by which erasure finds the lesson.
 */
export async function teachArticle(questions) {
  const choice = {
    title: "Which article answers this?",
    verb: "Teach",
    filter: { kind: "article" },
  };
  const hit = await pickDocument({ ...choice, question: questions[0].question });
  if (!hit) return false;
  for (const each of questions) await call("lessons", { body: { ...each, doc_id: hit.doc_id } });
  return hit;
}
