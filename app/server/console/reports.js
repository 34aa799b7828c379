// Backtests and reports on search, and running new ones.

import { call } from "./api.js";
import { isChoreRunning, startChore } from "./chores.js";
import { button, h, icon } from "./dom.js";
import { ago, count, percent } from "./format.js";
import { gradingPage } from "./grading.js";
import { state } from "./state.js";
import { action, badge, confirmed, empty, facts, loaded } from "./widgets.js";

const MODES = { bm25: "Keywords", vector: "Meaning", hybrid: "Hybrid", reranked: "Reranked" };
const OUTCOMES = {
  send: "Send as it is",
  trim: "Trim, then send",
  rewrite: "Rewrite",
  wrong: "Wrong",
  right_article: "Right article",
  other_article: "Another source",
  no_draft: "No draft",
};
const REPORTS_SHOWN = 30;

async function startBacktest() {
  const { tokens, message } = await call("admin/backtest");
  if (!tokens || (await confirmed("Run the backtest?", message, "Run it")))
    await startChore("backtest");
}

export function reportsTab(page) {
  if (state.parameters.has("grade")) return gradingPage(page, state.parameters.get("grade"));
  const disabled = isChoreRunning();
  const none = empty(
    "No reports yet",
    "A backtest drafts replies to your newest solved tickets, and shows how many could be sent.",
  );
  const cards = ({ reports, backtests }) =>
    [...backtests, ...reports]
      .sort((one, other) => other.id.localeCompare(one.id))
      .slice(0, REPORTS_SHOWN)
      .map(reportCard);
  return [
    h(
      "div.row",
      button(".primary", action(startBacktest), { disabled }, "Run a backtest"),
      button(
        "",
        action(() => startChore("report")),
        { disabled },
        "Score search",
      ),
    ),
    loaded(
      page,
      "reports",
      null,
      () => call("reports"),
      (found) => (cards(found).length ? cards(found) : h("div.card", none)),
    ),
  ];
}

// The viewer takes the key from this tab's storage, which a new tab inherits only from its opener.
const reportLink = (id) =>
  h(
    "a",
    { href: `console/report.html#${encodeURIComponent(id)}`, target: "_blank", rel: "opener" },
    "Open the report",
    icon("out"),
  );

function reportCard(report) {
  const isBacktest = report.kind === "backtest";
  const grading = { href: `#admin?tab=reports&grade=${encodeURIComponent(report.id)}` };
  const about = isBacktest
    ? [`Backtest of ${count(report.questions, "ticket")}`]
    : [count(report.questions, "question"), report.dataset];
  return h(
    "section.card",
    h(
      "div.row.spread",
      facts(ago(report.created_at), ...about),
      report.available
        ? h("span.row", isBacktest && h("a", grading, "Grade drafts"), reportLink(report.id))
        : h("span.muted", "Only the scores are kept: its text expired, or quoted something erased."),
    ),
    h("h2.headline", report.headline),
    isBacktest ? outcomes(report) : recalls(report),
  );
}

const bar = (label, name, share, ...figure) =>
  h(
    "li",
    h("span", label),
    h("progress", { value: `${share}`, "aria-label": name }),
    h("span", figure),
  );

function outcomes(report) {
  const counts = Object.entries(report.outcomes);
  const total = counts.reduce((sum, [, tickets]) => sum + tickets, 0);
  const row = ([name, tickets]) =>
    bar(OUTCOMES[name], OUTCOMES[name], tickets / total, h("b", `${tickets}`));
  return total > 0 && h("ul.scores", counts.map(row));
}

function recalls(report) {
  const row = ([mode, metrics]) => {
    const { mean, low, high } = metrics["recall@10"];
    const name = MODES[mode] ?? mode;
    const label = [name, " ", mode === report.current && badge("good", "In use")];
    const range = h("span.muted", `(${Math.round(low * 100)}–${percent(high)})`);
    return bar(label, `${name} recall`, mean, h("b", percent(mean)), " ", range);
  };
  return [
    h("h3.caption", "Right documents found in the top 10"),
    h("ul.scores", Object.entries(report.modes).map(row)),
  ];
}
