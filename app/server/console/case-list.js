// The rep's own cases: the latest on the first page, and all of them with a search.

import { call } from "./api.js";
import { addressOf } from "./case.js";
import { h, icon } from "./dom.js";
import { ago, count } from "./format.js";
import { saveNow } from "./saving.js";
import { mayList, state } from "./state.js";
import { badge, empty, facts, loaded, PAGE, pager, searchBox } from "./widgets.js";

const RECENT = 5;

const find = async (body) => (await saveNow(), call("cases/list", { body }));

function caseRow({ id, title, customer, updated_at, questions, sent }) {
  const about = facts(customer, questions > 1 && count(questions, "question"), ago(updated_at));
  const mark = sent
    ? badge("good", icon("check"), "Copied")
    : !questions && badge("plain", "Not asked yet");
  const words = h("span.words", h("span.title.folded", { dir: "auto" }, title), about);
  return h("li", { key: id }, h("a.hit", { href: addressOf(id) }, words, mark));
}

export const recentCases = (kase) =>
  mayList() &&
  loaded(state.page, "recent", { limit: RECENT + 1 }, find, ({ cases }) => {
    const others = cases.filter(({ id }) => id !== kase.id).slice(0, RECENT);
    return (
      others.length &&
      h(
        "section.recent",
        h(
          "div.row.spread",
          h("h2.caption", "Your recent cases"),
          h("a", { href: "#cases" }, "All cases"),
        ),
        h("ul.hits", others.map(caseRow)),
      )
    );
  });

export function casesPage() {
  const { page } = state;
  const wanted = { query: page.query ?? "", limit: PAGE, offset: page.offset ?? 0 };
  const none = wanted.query
    ? empty("No case matches", "Try other words.")
    : empty("No cases yet", "Each ticket that you paste under Ask is kept here.");
  return h(
    "section.page.narrow",
    h("h1", "Cases"),
    h("p.lead", "Your open cases, as you left them. Nobody else sees them."),
    h(
      "div.card",
      searchBox(page, "Search your cases", { "data-focus": true }),
      loaded(page, "cases", wanted, find, ({ cases, total }) => [
        cases.length ? h("ul.hits", cases.map(caseRow)) : none,
        pager(page, total),
      ]),
    ),
  );
}
