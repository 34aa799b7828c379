// The articles to write, to teach and to mend, and those that were written twice.

import { call } from "./api.js";
import { button, h, icon, isWebAddress, link } from "./dom.js";
import { ago, count, percent } from "./format.js";
import { teachArticle } from "./picker.js";
import { articleLink } from "./reader.js";
import { hasModel } from "./state.js";
import {
  badge,
  changing,
  confirmed,
  copy,
  dialogTitle,
  empty,
  facts,
  field,
  loaded,
  note,
  openDialog,
} from "./widgets.js";

export const gapsTab = (page) => [
  loaded(page, "gaps", null, () => call("gaps"), gaps),
  page.remote.gaps.busy &&
    h("p.muted", "Checking each ticket and question against the articles. This can take a minute."),
];

function gaps({ topics, not_found, unhelpful, undecided, duplicates, notes }) {
  const section = (title, about, rows) =>
    rows.length &&
    h(
      "section.card",
      { key: title },
      h("div", h("h2", title), h("p.muted", about)),
      h("ul.records", rows),
    );
  const sections = [
    section(
      "Articles to teach",
      "The article exists, and Caselore did not find it.",
      not_found.map(toTeach),
    ),
    section("Articles to write", "No article covers these.", topics.map(toWrite)),
    section("Articles to mend", "The article was found, and did not help.", unhelpful.map(toMend)),
    section(
      "Questions to look into",
      "There was no good answer, and nothing shows whether an article is missing.",
      undecided.map(toWrite),
    ),
    section(
      "Near-duplicates",
      "If a pair says the same, merge it, so that only one needs keeping up to date.",
      duplicates.map(duplicateRow),
    ),
  ];
  const none = empty(
    "No gaps found",
    "Declined questions, votes against answers and tickets that no article covers gather here.",
  );
  return [
    notes.map((text) => note("plain", null, text)),
    sections.some(Boolean) ? sections : h("div.card", none),
  ];
}

function gapRow(gap, title, ...rest) {
  const about = facts(
    gap.tickets && count(gap.tickets, "ticket"),
    gap.declined && `${gap.declined} declined`,
    gap.guessed && `${gap.guessed} guessed`,
    gap.voted_down && `${gap.voted_down} voted down`,
    gap.last_seen && ["last seen ", ago(gap.last_seen)],
  );
  const dismiss = async () => {
    const what = "It is not listed again, even if the same question comes back.";
    if (!(await confirmed("Dismiss this for good?", what, "Dismiss"))) return false;
    await call("gaps/dismiss", { body: { ids: gap.ids } });
  };
  const tally = h("span.tally", { title: "Times it came up" }, `${gap.count}`);
  return h(
    "li",
    { key: gap.ids[0] },
    tally,
    h("div.words", h("span.title", { dir: "auto" }, title), about, rest),
    button(".quiet", changing("Dismissed.", dismiss), "Dismiss"),
  );
}

const quotes = (records) => records.map(({ text }) => h("p.quoted.folded", { dir: "auto" }, text));
const folded = (title, records) =>
  records.length && h("details", h("summary", title), quotes(records));

function toTeach(gap) {
  const teach = async () => {
    for (const body of gap.lessons) await call("lessons", { body });
    gap.isTaught = true;
  };
  const questions = gap.lessons.map(({ question }) => ({ text: question }));
  const label = `Teach it for ${count(questions.length, "question")}`;
  return gapRow(
    gap,
    articleLink(gap.nearest),
    quotes(questions.slice(0, 3)),
    folded("The other questions", questions.slice(3)),
    h(
      "div.row",
      gap.isTaught
        ? badge("good", icon("check"), "Taught")
        : button("", changing("Taught.", teach), icon("lesson"), label),
    ),
  );
}

function toWrite(gap) {
  const outline = [
    `# ${gap.title}`,
    "## What customers ask",
    ...gap.examples.map(({ text }) => text),
    ...(gap.resolutions.length ? ["## How it was solved"] : []),
    ...gap.resolutions.map(({ text }) => text),
  ];
  const copied = "Copied. It quotes tickets, so rewrite it before you publish.";
  const teach = () =>
    teachArticle(
      gap.examples.map(({ text, kind, id }) => ({
        question: text,
        [kind === "ticket" ? "ticket" : "answer_id"]: id,
      })),
    );
  return gapRow(
    gap,
    gap.title,
    folded("What customers ask", gap.examples),
    folded("How reps solved it", gap.resolutions),
    gap.nearest && h("p.muted", "Nearest article: ", articleLink(gap.nearest)),
    h(
      "div.row",
      hasModel() && gap.resolutions.length
        ? button("", () => draftArticle(gap), "Draft the article")
        : button("", () => copy(outline.join("\n\n"), copied), icon("copy"), "Copy an outline"),
      button(".quiet", changing("Taught.", teach), "An article covers it"),
    ),
  );
}

const draftArticle = ({ ids }) =>
  openDialog(".confirm", (dialog) => {
    const load = () => call("gaps/draft", { body: { ids } });
    const view = ({ text, doubts }) => [
      doubts.map((doubt) => note("caution", null, `Check it: ${doubt}.`)),
      field("textarea.reply", dialog, "text", {
        value: dialog.text ?? text,
        rows: 18,
        "aria-label": "The article",
      }),
      button(".primary", () => copy(dialog.text ?? text), icon("copy"), "Copy the article"),
    ];
    return [
      dialogTitle("A draft of the missing article"),
      h("p.muted", "The model writes it from solved tickets. It is not saved or published."),
      loaded(dialog, "article", ids, load, view),
      h(
        "div.row.end",
        button("", () => dialog.close(), "Close"),
      ),
    ];
  });

const toMend = (gap) =>
  gapRow(
    gap,
    articleLink(gap.nearest),
    quotes(gap.examples.slice(0, 3)),
    isWebAddress(gap.nearest.url) && h("p", link(gap.nearest.url, "Open it to mend", icon("out"))),
  );

const duplicateRow = ({ first, second, overlap }) =>
  h(
    "li",
    h(
      "div.words",
      h("p", articleLink(first), " and ", articleLink(second)),
      facts(`${percent(overlap)} alike`, first.doc_id, second.doc_id),
    ),
  );
