// The drawer that shows a whole document, scrolled to the passage that was cited.

import { call } from "./api.js";
import { button, h, icon, isWebAddress, link } from "./dom.js";
import { count, day } from "./format.js";
import { audienceBadge, kindOf, titleOf } from "./hits.js";
import { passage } from "./prose.js";
import { update } from "./state.js";
import { action, copy, dialogTitle, facts, loaded, note, openDialog } from "./widgets.js";

const AROUND = 25; // passages shown either side at first, as a manual can have thousands

const passagesOf = async (doc_id) => (await call("document", { query: { doc_id } })).passages;

/** `quoted` are the sentences to mark, and `actions` pairs of a label and what it does. */
export function openReader(hit, { quoted = [], actions = [] } = {}) {
  const load = async (doc_id) => {
    const passages = await passagesOf(doc_id);
    requestAnimationFrame(revealCited);
    return passages;
  };
  return openDialog(".reader", (dialog) => [
    heading(hit, dialog),
    h(
      "div.body",
      { tabindex: 0, autofocus: true, role: "region", "aria-label": "Text" },
      hit.kind === "memory" || hit.kind === "reply"
        ? h("div.passage.cited", passage(hit, quoted))
        : loaded(dialog, "text", hit.doc_id, load, (all) => around(all, hit, quoted, dialog)),
    ),
    footer(hit, actions, dialog),
  ]);
}

/** A document's title as a button that opens it. */
export function articleLink({ doc_id, title }) {
  const open = action(async () => void openReader((await passagesOf(doc_id))[0]));
  return button(".text", open, { dir: "auto" }, title || doc_id);
}

function revealCited() {
  const target = document.querySelector(".reader mark") ?? document.querySelector(".reader .cited");
  if (target && target.getBoundingClientRect().bottom > innerHeight / 2)
    target.scrollIntoView({ block: "center" });
}

function heading(hit, { close }) {
  const updated = day(hit.updated_at);
  const about = facts(
    kindOf(hit),
    hit.page && `page ${hit.page}`,
    updated ? ["Updated ", updated] : "No date",
  );
  const names = { "aria-label": "Close", title: "Close (Esc)" };
  return h(
    "div.head",
    h("div", dialogTitle(titleOf(hit)), h("div.row", audienceBadge(hit), about)),
    button(".quiet.square", () => close(), names, icon("close")),
  );
}

function around(passages, hit, quoted, dialog) {
  // Chunk ids are positions, so after an edit the text is the only safe match.
  const at = passages.findIndex((each) => each.text === hit.text && each.section === hit.section);
  const isShown = (n) => dialog.showsAll || Math.abs(n - at) <= AROUND;
  const section = (each, n) =>
    h(
      "div.passage",
      { key: n, class: n === at && "cited" },
      each.section &&
        each.section !== passages[n - 1]?.section &&
        h("h3", each.section.replaceAll(" > ", " › ")),
      passage(each, quoted),
    );
  const showAll = () => update(dialog, { showsAll: true });
  return [
    at < 0 && note("caution", null, "This document has changed since it was found."),
    h(
      "div",
      passages.map((each, n) => isShown(n) && section(each, n)),
      !(isShown(0) && isShown(passages.length - 1)) &&
        button("", showAll, `Show all ${count(passages.length, "passage")}`),
    ),
  ];
}

function footer(hit, actions, { close }) {
  const offer = ([label, work]) =>
    button(
      "",
      action(() => (close(), work())),
      label,
    );
  const hasLink = isWebAddress(hit.url);
  return h(
    "div.foot.row",
    actions.filter(Boolean).map(offer),
    hasLink && button(".quiet", () => copy(hit.url, "Link copied."), icon("copy"), "Copy link"),
    hasLink
      ? link(hit.url, "Open original", icon("out"))
      : hit.source && h("span.facts", hit.source),
  );
}
