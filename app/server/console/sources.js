// The sources, what was lost in reading them, and the chores that change the knowledge.

import { call } from "./api.js";
import { isChoreRunning, someOf, startChore } from "./chores.js";
import { button, h } from "./dom.js";
import { outOfReach, storeCounts } from "./erasure.js";
import { ago, count, number } from "./format.js";
import { titleOf } from "./hits.js";
import { pickDocument } from "./picker.js";
import { figure } from "./usage.js";
import {
  action,
  badge,
  changing,
  confirmed,
  empty,
  facts,
  loaded,
  note,
  withCode,
} from "./widgets.js";

const TROUBLES = { unreachable: "Unreachable", failed: "Failed", refused: "Refused", held: "Held" };
const LOSSES = { failed: "Not read", warning: "Read with a loss", skipped: "Left out on purpose" };
const MAX_FAILURES = 200;

const chore = (style, work, label, attributes = {}) =>
  button(style, action(work), { disabled: isChoreRunning(), ...attributes }, label);

const load = () => Promise.all([call("status"), call("losses")]);

export const sourcesTab = (page) => loaded(page, "status", null, load, sources);

function sources([status, account]) {
  const failed = status.sources.flatMap((source) => source.failed);
  const run = status.last_run;
  const wentWrong = ["failed", "refused", "interrupted"].includes(run?.outcome);
  const none = empty("No sources yet", "Run `caselore ingest FOLDER` on the server.");
  const resume = changing("Scheduled syncs publish again.", () =>
    call("admin/resume", { method: "POST" }),
  );
  return [
    wentWrong &&
      note(
        "bad",
        `The last run ${run.outcome === "failed" ? "" : "was "}${run.outcome}`,
        run.message,
      ),
    run?.outcome === "running" &&
      !isChoreRunning() &&
      note("plain", null, "An ingest is running now."),
    status.held &&
      note(
        "caution",
        "Publishing is on hold",
        "After a rollback, scheduled syncs publish nothing. Correct the source, then resume.",
        button("", resume, "Resume"),
      ),
    h(
      "div.figures",
      figure("Documents", number(status.documents)),
      figure("Passages", number(status.chunks)),
      figure("Last published", ago(status.published_at)),
      figure("Failed files", number(failed.length)),
    ),
    h(
      "section.card",
      h(
        "div.row.spread",
        h("h2", "Sources"),
        status.sources.length && chore(".primary", () => syncNow(status), "Sync now"),
      ),
      status.sources.length
        ? h(
            "ul.records",
            status.sources.map((source) => sourceRow(source, status)),
          )
        : none,
    ),
    losses(account, failed),
    status.snapshot && h("section.card", h("h2", "Take something back"), takingBack(status)),
    h("p", facts(status.snapshot && `Snapshot ${status.snapshot}`, status.embedding_model)),
  ];
}

async function syncNow({ held }, source) {
  const warning =
    "This publishes the sources as they are now, with whatever you rolled back, and ends the hold.";
  if (!held || (await confirmed("Sync after a rollback?", warning, "Sync")))
    await startChore("sync", { source, resume: held });
}

function sourceRow(source, status) {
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
  return h(
    "li",
    h("div.words", h("span.row", h("span.title", source.name), marks), about),
    chore(".quiet", () => syncNow(status, source.name), "Sync", {
      "aria-label": `Sync ${source.name}`,
    }),
  );
}

function losses({ recorded_at, losses: all }, failed) {
  const example = ({ source, reason }) => h("p.quoted", h("code", source), "\n", withCode(reason));
  const row = ({ source_name, summary, remedy, files, examples }) =>
    h(
      "li",
      h(
        "div.words",
        h("span.title", withCode(summary)),
        h("p.muted", `In ${source_name}. `, remedy && withCode(remedy)),
        h(
          "details",
          h(
            "summary",
            files > examples.length ? `The first ${examples.length} files` : count(files, "file"),
          ),
          examples.map(example),
        ),
      ),
    );
  const group = ([outcome, title]) => {
    const rows = all.filter((loss) => loss.outcome === outcome).map(row);
    return (
      rows.length && h("section.card", { key: outcome }, h("h2", title), h("ul.records", rows))
    );
  };
  // A home from an earlier release has no account until its next sync, only its failed files.
  if (recorded_at) return Object.entries(LOSSES).map(group);
  return (
    failed.length &&
    h("section.card", h("h2", LOSSES.failed), failed.slice(0, MAX_FAILURES).map(example))
  );
}

function takingBack({ previous_snapshots }) {
  const row = (title, about, control) =>
    h("li", h("div.words", h("span.title", title), h("p.muted", about)), control);
  const canReturn = previous_snapshots.length > 0;
  return h(
    "ul.records",
    row(
      "Roll back the last sync",
      canReturn
        ? "Return to the knowledge as it was before."
        : "No earlier version of the knowledge is kept yet.",
      canReturn && chore("", rollBack, "Roll back"),
    ),
    row(
      "Forget a document",
      "Erase an article or a ticket everywhere, and keep it out of later syncs.",
      chore("", forget, "Choose one"),
    ),
  );
}

async function rollBack() {
  const { snapshot, previous_published_at, titles, ...counts } = await call("admin/rollback");
  const effect = (kind, fate) =>
    counts[kind] && [
      `${count(counts[kind], "document")} ${kind} since ${fate}`,
      someOf(titles[kind], counts[kind]),
    ];
  const effects = [
    effect("added", "will go"),
    effect("changed", "will return to the earlier text"),
    effect("removed", "may come back"),
    "Scheduled syncs publish nothing until you resume",
  ];
  const when = new Date(previous_published_at).toLocaleString();
  const what = `Reps get the knowledge of ${when}. Whatever was erased or made internal stays so.`;
  const list = h(
    "ul.effects",
    effects.map((effect) => effect && h("li", effect)),
  );
  if (await confirmed("Roll back?", what, "Roll back", list))
    await startChore("rollback", { snapshot });
}

/** Those of the tickets that were given a note, or opened as a case, and that no sync has read. */
async function unsynced(ids) {
  const hits = [];
  for (const doc_id of ids) {
    const { stores = {} } = await call("admin/forget/preview", { body: { doc_id } }).catch(
      (error) => (error.code === "not_found" ? {} : Promise.reject(error)),
    );
    const text = "It is not in the knowledge, but Caselore holds records of it.";
    if (Object.keys(stores).length) hits.push({ doc_id, text, kind: "ticket", isUnsynced: true });
  }
  return hits;
}

async function forget() {
  const title = "Which document should be forgotten?";
  const hit = await pickDocument({ title, verb: "Forget", unsynced });
  if (!hit) return;
  const body = { doc_id: hit.doc_id };
  const { twins, stores, out_of_reach } = await call("admin/forget/preview", { body });
  const what =
    "It is erased from every version of the knowledge, with the answers, lessons and replies that rest on it.";
  const details = [
    h("p.quoted", hit.doc_id),
    storeCounts(stores),
    outOfReach(out_of_reach),
    twins.length &&
      note("caution", null, `These hold the same text, and stay: ${twins.join(", ")}`),
  ];
  if (await confirmed(`Forget “${titleOf(hit)}”?`, what, "Forget", details))
    await startChore("forget", body);
}
