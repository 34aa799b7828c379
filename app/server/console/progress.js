// The card that stands in for a draft while it is being made.

import { button, h } from "./dom.js";
import { state, update } from "./state.js";
import { field, focus, skeleton } from "./widgets.js";

const STAGES = {
  choosing: "Choosing the articles",
  writing: "Writing. Nothing here is checked yet",
  checking: "Checking it against the articles",
  correcting: "Correcting what the check found",
};
const CITATION = / ?\[[\d, ]*(?:\]|$)/g;

export const working = (doing, { stopper }) =>
  h(
    "div.status",
    h("i.spinner"),
    h("span", { role: "status" }, doing),
    button("", () => stopper.abort(), { "aria-keyshortcuts": "Escape", title: "Esc" }, "Stop"),
  );

export const progressCard = (work) =>
  h(
    "div.card.progress",
    working(STAGES[work.stage] ?? "Looking through the knowledge", work),
    work.text
      ? h("div.prose.writing", { dir: "auto" }, work.text.replace(CITATION, ""))
      : skeleton(),
    !state.me.public_only && meanwhile(work),
  );

/** The keys of a finished draft work here too, so a quick rep neither waits nor loses words. */
function meanwhile(work) {
  const type = (event) => {
    const turn = event.target.closest(".turn");
    update(work, { typed: work.typed ?? "" });
    focus(`#${turn.id} .ahead`);
  };
  const label = "Your own words, to go at the end of the draft";
  return [
    work.typed !== null &&
      field("textarea.ahead", work, "typed", {
        "aria-label": label,
        placeholder: label,
        maxlength: 5000,
        dir: "auto",
      }),
    h(
      "div.row.reply-actions",
      button(
        ".quiet",
        () => update(work, { copies: !work.copies }),
        { "aria-keyshortcuts": "c", "aria-pressed": work.copies },
        "Copy when ready",
      ),
      button(".quiet", type, { "aria-keyshortcuts": "e" }, "Add my own words"),
    ),
  ];
}
