// The team's voice and rules, which a language model follows in every reply.

import { call } from "./api.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { state, update } from "./state.js";
import { changing, loaded, note } from "./widgets.js";

const MAX_CHARACTERS = 4000;
const EXAMPLE = `For example:
Be warm and brief, and use the customer's own terms.
Never promise a refund or a date.
Always hand over requests to erase personal data.`;

export function guidanceTab(page) {
  const unused = "No language model is set up, so nothing reads this yet. `caselore setup` names one.";
  const load = () => call("admin/guidance");
  return [
    state.status?.llm === false && note("plain", null, unused),
    loaded(page, "guidance", null, load, (stored) => form(page, stored)),
  ];
}

function form(page, { guidance, obstacle }) {
  const text = page.edit?.text ?? guidance;
  const save = async () => {
    await call("admin/guidance", { body: { guidance: text, replaces: guidance } });
    page.edit = { text: text.trim() };
  };
  const editor = h("textarea.reply", {
    value: text,
    rows: Math.max(8, text.split("\n").length + 1),
    maxlength: MAX_CHARACTERS,
    readonly: Boolean(obstacle),
    placeholder: EXAMPLE,
    oninput: ({ target }) => update(page, { edit: { text: target.value } }),
    "aria-label": "Guidance",
    dir: "auto",
  });
  const size = `${number(text.length)} of ${number(MAX_CHARACTERS)} characters`;
  return h(
    "form.card.guidance",
    { onsubmit: changing("Saved. The next draft follows it.", save) },
    obstacle && note("caution", "It cannot be changed here", obstacle),
    editor,
    h("p.muted", "It is sent to the model with every ticket, and a reply may repeat what it says."),
    !obstacle &&
      h(
        "div.row.spread",
        h("span.muted", size),
        h("button.primary", { disabled: text.trim() === guidance.trim() }, "Save"),
      ),
  );
}
