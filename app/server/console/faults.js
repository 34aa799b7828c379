// After "Not helpful": what was wrong. Each choice teaches something else.

import { call } from "./api.js";
import { findFault } from "./case.js";
import { button, h } from "./dom.js";
import { state } from "./state.js";
import { action, dialogTitle, loaded, openDialog } from "./widgets.js";

export const FAULTS = {
  article: "The wrong article",
  part: "The wrong part of it",
  wording: "The wording",
  not_covered: "Nothing answers this",
};
const EFFECTS = {
  article: "Other articles now come first for this ticket.",
  part: "The article stays, and is marked Check.",
  wording: "The article stays, and is marked Check. Edit the draft, and offer it for approval.",
  not_covered: "This ticket is now declined, and is listed among the articles to write.",
};

export function faults({ kase, turn }) {
  if (turn.helpful !== false || turn.taught || turn.chosen || state.me.public_only) return null;
  const { answered, sentences, sources, requests, approved_reply } = turn.answer ?? {};
  if (!sources?.length || requests.length > 1 || approved_reply) return null;
  const cited = sources[sentences.flatMap(({ citations }) => citations)[0] - 1];
  const choose = async (wrong) => {
    if (wrong === turn.wrong) return findFault(kase, turn);
    return findFault(kase, turn, wrong, wrong === "part" ? await pickSection(cited) : undefined);
  };
  const choice = ([wrong, label]) =>
    ((answered && cited?.kind === "article") || wrong === "not_covered") &&
    button(
      ".quiet",
      action(() => choose(wrong)),
      { key: wrong, "aria-pressed": wrong === turn.wrong },
      label,
    );
  const effect = turn.section ? `“${turn.section}” is now quoted instead.` : EFFECTS[turn.wrong];
  return h(
    "div.card",
    { role: "group", "aria-label": "What was wrong?" },
    h("div.row", h("span.muted", "What was wrong?"), Object.entries(FAULTS).map(choice)),
    effect && h("p.muted", effect),
  );
}

/** Resolves to the heading that the rep chooses, if any. */
const pickSection = ({ doc_id }) =>
  openDialog(".confirm", (dialog) => {
    const load = () => call("sections", { query: { doc_id } });
    const row = (heading) =>
      h(
        "li",
        button(".text", () => dialog.close(heading), { dir: "auto" }, heading),
      );
    return [
      dialogTitle("Which part answers it?"),
      loaded(dialog, "sections", doc_id, load, ({ sections }) =>
        sections.length ? h("ul", sections.map(row)) : h("p.muted", "It has no headings."),
      ),
      h(
        "div.row.end",
        button("", () => dialog.close(), "None of these"),
      ),
    ];
  });
