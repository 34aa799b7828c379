// The frame of the lead's pages.

import { call } from "./api.js";
import { choreBanner } from "./chores.js";
import { h } from "./dom.js";
import { gapsTab } from "./gaps.js";
import { guidanceTab } from "./guidance.js";
import { auditTab, keysTab } from "./keys.js";
import { reportsTab } from "./reports.js";
import { lessonsTab, rejectedTab, repliesTab } from "./review.js";
import { sourcesTab } from "./sources.js";
import { remote, state } from "./state.js";
import { usageTab } from "./usage.js";

const TABS = new Map([
  ["usage", ["Usage", usageTab, "Whether the team uses Caselore, and whether it helps."]],
  [
    "rejected",
    [
      "Rejected answers",
      rejectedTab,
      "Answers that a rep voted down, or sent from another article.",
    ],
  ],
  [
    "replies",
    [
      "Replies",
      repliesTab,
      "Reps' own words. Once you approve a reply, tickets like its own open with it.",
    ],
  ],
  [
    "lessons",
    ["Lessons", lessonsTab, "Each lesson ties a question to the article that answers it."],
  ],
  [
    "guidance",
    ["Guidance", guidanceTab, "Your team's tone and rules, in plain words, for every reply."],
  ],
  ["gaps", ["Gaps", gapsTab, "What the knowledge fails to answer, and what to do about it."]],
  ["sources", ["Sources", sourcesTab, "Where the knowledge comes from, and how fresh it is."]],
  [
    "reports",
    ["Reports", reportsTab, "How well Caselore does on your own tickets, and what to mend next."],
  ],
  ["keys", ["Keys", keysTab, "Who may use this server."]],
  ["audit", ["Audit trail", auditTab, "Who changed what through this server, and when."]],
]);

async function countWaiting() {
  const [{ total }, { replies }] = await Promise.all([
    call("rejected", { query: { limit: 1 } }),
    call("replies"),
  ]);
  return { rejected: total, replies: replies.filter(({ status }) => ["offered", "held"].includes(status)).length };
}

export function adminPage() {
  const chosen = TABS.has(state.parameters.get("tab")) ? state.parameters.get("tab") : "usage";
  const [title, view, about] = TABS.get(chosen);
  const waiting = remote(state.page, "waiting", null, countWaiting).data ?? {};
  const tab = ([name, [label]]) =>
    h(
      "a",
      { href: `#admin?tab=${name}`, "aria-current": name === chosen ? "page" : null },
      label,
      waiting[name] && h("span.number", { title: "Waiting for you" }, `${waiting[name]}`),
    );
  return h(
    "div.page.admin",
    h("nav.tabs", { "aria-label": "Admin" }, [...TABS].map(tab)),
    h(
      "section.stack",
      { key: chosen, id: "admin" },
      h("div", h("h1", title), h("p.lead", about)),
      choreBanner(),
      view(state.page),
    ),
  );
}
