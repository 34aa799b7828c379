// A draft for the customer, from public articles only, which the rep edits and copies.

import { call } from "./api.js";
import { button, h, icon } from "./dom.js";
import { announce, badge, copy, load, note } from "./widgets.js";

export async function draftReply(panel, { question, filter }, history) {
  await load(panel, async () => {
    // The earlier turns go as history, so the conversation does not hold the question twice.
    const draft = await call("ask", { body: { question, filter, history, reply: true } });
    if (!draft.answered) return note("caution", "No reply can be drafted", draft.notice.message);
    const text = h(
      "textarea",
      { "aria-label": "Reply to the customer", dir: "auto", rows: 12 },
      draft.answer,
    );
    announce("The reply is drafted.");
    return h(
      "div.draft",
      h(
        "div.row.spread",
        h("strong", "Reply to the customer"),
        badge("good", "Public sources only"),
      ),
      text,
      h(
        "div.row",
        button(".primary", () => copy(text.value, "Reply copied."), icon("copy"), "Copy reply"),
        h("span.muted", "Read it before you send it."),
      ),
    );
  });
  panel.querySelector(".primary")?.focus({ preventScroll: true });
  panel.scrollIntoView({ block: "nearest" });
}
