// Questions, drafts and votes: in all, over time, and by rep, front door and article.

import { call, download } from "./api.js";
import { chart } from "./charts.js";
import { button, h, icon } from "./dom.js";
import { count, day, number, percent, userName } from "./format.js";
import { articleLink } from "./reader.js";
import { update } from "./state.js";
import { action, empty, loaded, segments } from "./widgets.js";

const PERIODS = [
  [7, "7 days"],
  [30, "30 days"],
  [90, "90 days"],
  [null, "All time"],
];
const DOORS = {
  console: "Console",
  http: "HTTP API",
  cli: "Command line",
  python: "Python",
  mcp: "MCP",
  helpdesk: "Helpdesk notes",
};
const TABLES = {
  rep: ["Rep", (row) => userName(row.user)],
  front_door: ["Front door", (row) => DOORS[row.front_door] ?? "Not recorded"],
  article: ["Article", (row) => (row.title == null ? `${row.doc_id} (gone)` : articleLink(row))],
  day: ["Day", (row) => day(row.day)],
};
const series = (...parts) => parts.map(([name, label, tone]) => ({ name, label, tone }));
const QUESTIONS = series(
  ["sure", "Sure", "strong"],
  ["check", "Check", "soft"],
  ["declined", "Declined", "grey"],
);
const DRAFTS = series(
  ["drafts_copied", "Copied as is", "strong"],
  ["drafts_edited", "Edited", "soft"],
  ["drafts_dropped", "Dropped", "grey"],
);
const VOTES = series(["helpful", "Helpful", "strong"], ["not_helpful", "Not helpful", "warm"]);
const UNRATED = { name: "unrated", label: "Answered, not rated", tone: "warm" }; // by an earlier release
const COLUMNS = [{ name: "questions", label: "Questions" }, ...QUESTIONS, ...DRAFTS, ...VOTES];
const PURPOSES = {
  answers: "Answers",
  summaries: "Summaries",
  judge: "The judge",
  evaluation: "Evaluations",
};
const ROWS_AT_FIRST = 15;

export function usageTab(page) {
  const days = "days" in page ? page.days : 30;
  const load = (query) => call("usage", { query });
  const none = empty(
    "No questions in this time",
    "Each question is counted here, whichever way it was asked.",
  );
  return [
    segments("Period", PERIODS, days, (chosen) => update(page, { days: chosen })),
    loaded(page, "usage", { days }, load, (usage) => [
      usage.by_rep.length
        ? [figures(usage), charts(usage), table(page, usage)]
        : h("div.card", none),
      usage.llm.calls > 0 && tokens(usage.llm),
    ]),
  ];
}

export const figure = (label, value, detail) =>
  h(
    "div.card.figure",
    h("span.muted", label),
    h("strong", value),
    detail && h("span.facts", detail),
  );

function figures(usage) {
  const share = (part, whole) => (whole ? percent(part / whole) : "–");
  const drafts = usage.drafts_copied + usage.drafts_edited + usage.drafts_dropped;
  const votes = usage.helpful + usage.not_helpful;
  const reps = usage.by_rep.filter((row) => row.user && row.questions).length;
  return h(
    "div.figures",
    figure("Questions", number(usage.questions), reps && `from ${count(reps, "user")}`),
    figure(
      "Answered",
      share(usage.answered, usage.questions),
      `${share(usage.sure, usage.answered)} of them sure`,
    ),
    figure("Copied as is", share(usage.drafts_copied, drafts), `of ${count(drafts, "draft")}`),
    figure("Voted helpful", share(usage.helpful, votes), `of ${count(votes, "vote")}`),
  );
}

function charts({ by_day }) {
  const days = by_day.map((row) => ({ ...row, unrated: row.answered - row.sure - row.check }));
  const questions = days.some((row) => row.unrated)
    ? QUESTIONS.toSpliced(2, 0, UNRATED)
    : QUESTIONS;
  return [
    chart("Questions", days, questions),
    h("div.pair", chart("Drafts", days, DRAFTS), chart("Votes", days, VOTES)),
  ];
}

function tokens({ by_purpose, today, daily_limit }) {
  const limit = daily_limit ? ` of the ${number(daily_limit)} allowed` : "";
  const head = ["Used for", "Requests", "Prompt tokens", "Completion tokens"];
  const line = (row) =>
    h(
      "tr",
      h("th", { scope: "row" }, PURPOSES[row.purpose]),
      [row.calls, row.prompt_tokens, row.completion_tokens].map((value) => h("td", number(value))),
    );
  return h(
    "section.card",
    h(
      "div.row.spread",
      h("h2", "Language model"),
      h("span.facts", `Tokens today: ${number(today)}${limit}`),
    ),
    h(
      "div.scrolls",
      { tabindex: 0, role: "region", "aria-label": "Tokens" },
      h(
        "table.counts",
        h(
          "thead",
          h(
            "tr",
            head.map((label) => h("th", { scope: "col" }, label)),
          ),
        ),
        h("tbody", by_purpose.map(line)),
      ),
    ),
  );
}

function table(page, usage) {
  const by = page.by ?? "rep";
  const [title, labelOf] = TABLES[by];
  const all = by === "day" ? usage.by_day.toReversed() : usage[`by_${by}`];
  const rows = page.showsAll ? all : all.slice(0, ROWS_AT_FIRST);
  const cell = (value) => h("td", { class: !value && "zero" }, number(value));
  const line = (row) =>
    h(
      "tr",
      h("th", { scope: "row" }, labelOf(row)),
      COLUMNS.map(({ name }) => cell(row[name])),
    );
  const head = h(
    "tr",
    [{ label: title }, ...COLUMNS].map(({ label }) => h("th", { scope: "col" }, label)),
  );
  const choices = Object.entries(TABLES).map(([name, [label]]) => [name, label]);
  const save = action(() =>
    download(`usage-by-${by}.csv`, "usage.csv", { query: { by, days: usage.days } }),
  );
  return h(
    "section.card",
    h(
      "div.row.spread",
      segments("Table", choices, by, (chosen) => update(page, { by: chosen, showsAll: false })),
      button("", save, icon("download"), "Export CSV"),
    ),
    h(
      "div.scrolls",
      { tabindex: 0, role: "region", "aria-label": `Usage by ${title.toLowerCase()}` },
      h("table.counts", h("thead", head), h("tbody", rows.map(line))),
    ),
    rows.length < all.length &&
      h(
        "div",
        button(".quiet", () => update(page, { showsAll: true }), `Show all ${number(all.length)}`),
      ),
  );
}
