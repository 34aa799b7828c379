// The drawer that shows a whole document, scrolled to the passage that was cited.

import { call } from "./api.js";
import { button, byId, fill, h, icon, isWebAddress, link } from "./dom.js";
import { count, day } from "./format.js";
import { audienceBadge, facts, kindOf, titleOf } from "./hits.js";
import { passage } from "./prose.js";
import { action, confirmed, copy, load, note, toast } from "./widgets.js";

const AROUND = 25; // passages shown either side at first, as a manual can have thousands
const dialog = byId("reader");

// The content fills the drawer, so a press that reaches the dialog itself was on its backdrop.
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());

/** `quoted` are the sentences to mark. `onRight` offers "This is the right article". */
export async function openReader(hit, { quoted = [], onRight } = {}) {
  const body = h("div.body", {
    tabindex: 0,
    autofocus: true,
    role: "region",
    "aria-label": "Text",
  });
  fill(dialog, heading(hit), body, footer(hit, onRight));
  if (!dialog.open) dialog.showModal();
  if (hit.kind === "memory") return fill(body, h("div.passage.cited", passage(hit, quoted)));
  await load(body, async () => {
    const { passages } = await call(`document?${new URLSearchParams({ doc_id: hit.doc_id })}`);
    // Chunk ids are positions, so after an edit the text is the only safe match.
    const at = passages.findIndex((each) => each.text === hit.text && each.section === hit.section);
    const changed =
      at < 0 && note("caution", null, "This document has changed since it was found.");
    return [changed, around(passages, at, quoted)];
  });
  const target = body.querySelector("mark") ?? body.querySelector(".cited");
  if (target && target.getBoundingClientRect().bottom > innerHeight / 2)
    target.scrollIntoView({ block: "center" });
}

function heading(hit) {
  const updated = day(hit.updated_at);
  const about = facts(
    kindOf(hit),
    hit.page && `page ${hit.page}`,
    updated ? ["Updated ", updated] : "No date",
  );
  return h(
    "header",
    h(
      "div",
      h("h2", { id: "reader-title", dir: "auto" }, titleOf(hit)),
      h("div.row", audienceBadge(hit), about),
    ),
    button(
      ".quiet.square",
      () => dialog.close(),
      { "aria-label": "Close", title: "Close (Esc)" },
      icon("close"),
    ),
  );
}

function around(passages, at, quoted) {
  const section = (hit, n) =>
    h(
      n === at ? "div.passage.cited" : "div.passage",
      hit.section &&
        hit.section !== passages[n - 1]?.section &&
        h("h3", hit.section.replaceAll(" > ", " › ")),
      passage(hit, n === at ? quoted : []),
    );
  const shown = h(
    "div",
    passages.map((hit, n) => Math.abs(n - at) <= AROUND && section(hit, n)),
  );
  if (shown.children.length < passages.length) {
    const showAll = () =>
      fill(shown, passages.map(section)).querySelector(".cited")?.scrollIntoView();
    shown.append(button("", showAll, `Show all ${count(passages.length, "passage")}`));
  }
  return shown;
}

function footer(hit, onRight) {
  const choose = action(async () => {
    dialog.close();
    await onRight(hit);
  });
  const forget = action(async () => {
    if (!(await confirmed("Forget this?", "It is erased for everyone who can see it.", "Forget")))
      return;
    await call("memory/delete", {
      body: { namespace: hit.metadata.namespace, ids: [hit.metadata.id] },
    });
    dialog.close();
    toast("Forgotten.");
  });
  const hasLink = isWebAddress(hit.url);
  return h(
    "footer.row",
    onRight &&
      hit.kind === "article" &&
      button("", choose, icon("check"), "This is the right article"),
    hit.kind === "memory" && hit.metadata.id && button("", forget, "Forget this"),
    hasLink && button(".quiet", () => copy(hit.url, "Link copied."), icon("copy"), "Copy link"),
    hasLink
      ? link(hit.url, "Open original", icon("out"))
      : hit.source && h("span.facts", hit.source),
  );
}
