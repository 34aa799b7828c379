// Starting the server's long work, and following it.

import { call } from "./api.js";
import { button, h } from "./dom.js";
import { ago, count, number } from "./format.js";
import { reload, remote, state, update } from "./state.js";
import { action, confirmed, note } from "./widgets.js";

const POLL = 700;
const SHOWN_FOR = 10 * 60000; // after its end
const NAMES = {
  sync: ["Syncing", "The sync"],
  report: ["Running the quality report", "The quality report"],
  backtest: ["Running the backtest", "The backtest"],
  rollback: ["Rolling back", "The rollback"],
  forget: ["Forgetting the document", "Forgetting"],
};

export const isChoreRunning = () => Boolean(state.chore && !state.chore.finished_at);

let timer;

function follow(chore) {
  const hasEnded = isChoreRunning() && chore?.finished_at;
  update(state, { chore });
  clearTimeout(timer);
  if (hasEnded && state.view === "admin") reload();
  if (hasEnded) dispatchEvent(new Event("knowledgechange"));
  if (isChoreRunning() && state.view === "admin")
    timer = setTimeout(() => look().catch(() => follow(state.chore)), POLL);
}

const look = async () => state.gate || follow((await call("admin/chore")).chore);

export async function startChore(name, body = {}) {
  follow((await call(`admin/${name}`, { body })).chore);
  scrollTo(0, 0);
}

export function choreBanner() {
  remote(state.page, "chore", null, look);
  const { chore } = state;
  const isNews = chore && !(Date.now() - Date.parse(chore.finished_at) > SHOWN_FOR);
  const isReport = ["report", "backtest"].includes(chore?.name);
  const belongs = state.parameters.get("tab") === (isReport ? "reports" : "sources");
  return h(
    "div.chore",
    isChoreRunning() && running(chore),
    h("div", { role: "status" }, isNews && belongs && chore.finished_at && ended(chore)),
  );
}

function running({ name, user, started_at, progress }) {
  const { stage = "Starting", done, total } = progress ?? {};
  const counted = done ? `: ${number(done)}${total ? ` of ${number(total)}` : ""}` : "";
  return h(
    "div.card",
    h(
      "div.row.spread",
      h("span.row", h("i.spinner"), h("strong", NAMES[name][0]), h("span.muted", stage + counted)),
      h("span.muted", "Started ", user && `by ${user} `, ago(started_at)),
    ),
    h("progress", { value: total ? `${done / total}` : "0", "aria-label": NAMES[name][0] }),
  );
}

/** The titles of documents. The server sends only the first of a long list. */
export const someOf = (titles = [], total = titles.length) =>
  titles.length > 0 &&
  h(
    "p.quoted",
    { dir: "auto" },
    titles.join("\n"),
    total > titles.length && `\nand ${number(total - titles.length)} more`,
  );

function ended({ name, options, result, error }) {
  const subject = NAMES[name][1];
  if (error) {
    const insist = action(async () => {
      const names = someOf(error.documents);
      if (await confirmed("Remove these documents?", error.message, "Sync and remove them", names))
        await startChore("sync", { ...options, allow_removals: true });
    });
    const isGuarded = name === "sync" && error.message.includes("--allow-removals");
    return note(
      "bad",
      `${subject} did not finish`,
      error.message,
      isGuarded && button("", insist, "Allow the removals"),
    );
  }
  if (name !== "sync") return note("good", `${subject} is done`);
  const changes = ["added", "changed", "removed"].filter((kind) => result[kind]);
  const sentences = [
    changes.length
      ? `${changes.map((kind) => `${number(result[kind])} ${kind}`).join(", ")}.`
      : "Nothing had changed.",
    result.failed && `${count(result.failed, "file")} could not be read.`,
    result.unreachable && `${count(result.unreachable, "source")} could not be reached.`,
  ];
  const tone = result.failed || result.unreachable ? "caution" : "good";
  return note(tone, "The sync is done", sentences.filter(Boolean).join(" "));
}
