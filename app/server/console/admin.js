// For the support lead: sources and their freshness, quality reports, and gaps.

import { call } from "./api.js";
import { byId, fill, h, icon } from "./dom.js";
import { ago, count, percent } from "./format.js";
import { gaps } from "./gaps.js";
import { facts } from "./hits.js";
import { badge, empty, load, note } from "./widgets.js";

const TABS = new Map([
  ["sources", ["Sources", sources]],
  ["gaps", ["Gaps", gaps]],
  ["reports", ["Reports", reports]],
]);
const TROUBLES = { unreachable: "Unreachable", failed: "Failed", refused: "Refused", held: "Held" };
const MODES = { bm25: "Keywords", vector: "Meaning", hybrid: "Hybrid", reranked: "Reranked" };
const MAX_FAILURES = 200;

const [tabs, body] = [h("nav.tabs", { "aria-label": "Admin" }), h("div.stack")];
tabs.append(...[...TABS].map(([name, [label]]) => h("a", { href: `#admin?tab=${name}` }, label)));
fill(byId("admin"), h("h1", "Admin"), tabs, body);

export function showAdmin(parameters) {
  const chosen = TABS.has(parameters.get("tab")) ? parameters.get("tab") : "sources";
  for (const tab of tabs.children) tab.ariaCurrent = tab.hash.endsWith(chosen) ? "page" : null;
  return load(body, TABS.get(chosen)[1]);
}

const figure = (label, value) => h("div.card.figure", h("span.muted", label), h("strong", value));

async function sources() {
  const status = await call("status");
  const failed = status.sources.flatMap((source) => source.failed);
  const run = status.last_run;
  const wentWrong = ["failed", "refused", "interrupted"].includes(run?.outcome);
  const none = empty("No sources yet", "Run `caselore ingest FOLDER` on the server.");
  return [
    wentWrong &&
      note(
        "bad",
        `The last run ${run.outcome === "failed" ? "" : "was "}${run.outcome}`,
        run.message,
      ),
    run?.outcome === "running" && note("plain", null, "An ingest is running now."),
    status.held &&
      note(
        "caution",
        "Publishing is on hold",
        "After a rollback, scheduled runs publish nothing. See `caselore rollback --help`.",
      ),
    h(
      "div.figures",
      figure("Documents", status.documents.toLocaleString("en")),
      figure("Passages", status.chunks.toLocaleString("en")),
      figure("Last published", ago(status.published_at)),
      figure("Failed files", failed.length.toLocaleString("en")),
    ),
    h(
      "section.card",
      h("h2", "Sources"),
      status.sources.length ? h("ul.records", status.sources.map(sourceRow)) : none,
    ),
    failed.length && h("section.card", h("h2", "Files that could not be read"), failures(failed)),
    h("p", facts(status.snapshot && `Snapshot ${status.snapshot}`, status.embedding_model)),
  ];
}

function sourceRow(source) {
  const changes = ["added", "changed", "removed"]
    .filter((name) => source[name])
    .map((name) => `${source[name]} ${name}`);
  const synced = source.last_success ? ["synced ", ago(source.last_success)] : "no sync recorded";
  const about = facts(source.type, count(source.documents, "document"), synced, changes.join(", "));
  const trouble = TROUBLES[source.outcome];
  const marks = [
    trouble && badge("bad", trouble),
    source.failed.length && badge("bad", `${source.failed.length} failed`),
    source.stale
      ? badge("caution", "Stale")
      : !trouble && source.last_success && badge("good", "Fresh"),
  ];
  return h("li", h("div.words", h("span.title", source.name), about), h("span.row.end", marks));
}

function failures(failed) {
  const row = ({ source, reason }) =>
    h("li", h("div.words", h("code", source), h("p.muted", reason)));
  const more =
    failed.length > MAX_FAILURES && note("plain", null, "`caselore status --json` lists them all.");
  return [h("ul.records", failed.slice(0, MAX_FAILURES).map(row)), more];
}

async function reports() {
  const found = (await call("reports")).reports;
  const none = empty(
    "No reports yet",
    "Run `caselore eval` on the server. It scores search on your solved tickets and on reps' feedback.",
  );
  return found.length ? found.slice(0, 30).map(reportCard) : h("div.card", none);
}

function reportCard(report) {
  // The viewer takes the key from this tab's storage, which a new tab inherits only from its opener.
  const viewer = {
    href: `console/report.html#${encodeURIComponent(report.id)}`,
    target: "_blank",
    rel: "opener",
  };
  const score = ([mode, metrics]) => {
    const { mean, low, high } = metrics["recall@10"];
    const name = h(
      "span",
      MODES[mode] ?? mode,
      " ",
      mode === report.current && badge("good", "In use"),
    );
    const bar = h("progress", { value: mean, "aria-label": `${MODES[mode] ?? mode} recall` });
    return h(
      "li",
      name,
      bar,
      h(
        "span",
        h("b", percent(mean)),
        " ",
        h("span.muted", `(${Math.round(low * 100)}–${percent(high)})`),
      ),
    );
  };
  return h(
    "section.card",
    h(
      "div.row.spread",
      facts(ago(report.created_at), count(report.questions, "question"), report.dataset),
      report.available && h("a", viewer, "Open the report", icon("out")),
    ),
    h("h2.headline", report.headline),
    h("h3.caption", "Right documents found in the top 10"),
    h("ul.scores", Object.entries(report.modes).map(score)),
  );
}
