// Grading a backtest's drafts by keyboard. Nothing shows what wrote a draft, or what a judge said.

import { call } from "./api.js";
import { button, h, link } from "./dom.js";
import { state, update } from "./state.js";
import { announce, empty, loaded, note, toast } from "./widgets.js";

const GRADES = [
  ["send", "Send", "As it is"],
  ["trim", "Trim", "Under 20 seconds' work"],
  ["rewrite", "Rewrite", "The point is missing or buried"],
  ["wrong", "Wrong", "Off the subject, or untrue"],
];
const ENOUGH = 30;

let keys = {}; // what each key does on the page as it was last drawn

addEventListener("keydown", (event) => {
  const isOpen = document.querySelector(".grading") && !state.dialogs.length;
  if (!isOpen || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  keys[event.key]?.();
});

export function gradingPage(page, id) {
  const path = `admin/backtest/${encodeURIComponent(id)}`;
  const part = ((page.grading ??= {})[id] ??= { saving: Promise.resolve() });
  const load = () => call(`${path}/drafts`);
  const view = ({ drafts }) =>
    drafts.length
      ? grading(part, path, drafts)
      : h("div.card", empty("Nothing to grade", "This backtest made no draft."));
  return loaded(page, `drafts of ${id}`, id, load, view);
}

function grading(part, path, drafts) {
  const done = drafts.filter(({ grade }) => grade).length;
  const firstOpen = drafts.findIndex(({ grade }) => !grade);
  const last = firstOpen < 0 ? drafts.length : firstOpen; // none is skipped, or the sample is unfair
  const place = Math.min(part.place ?? last, last);
  const draft = drafts[place];
  const move = (to) => {
    update(part, { place: Math.max(0, to) });
    announce(to < drafts.length ? `Draft ${to + 1} of ${drafts.length}` : "All are graded");
    scrollTo(0, 0);
  };
  const give = (grade) => {
    if (!draft) return;
    const before = draft.grade;
    draft.grade = grade;
    const next = drafts.findIndex((other) => !other.grade); // an earlier run may have graded many
    move(next < 0 ? drafts.length : next);
    // In turn, so that a changed grade is not overtaken by the one that it replaces.
    part.saving = part.saving
      .then(() => call(`${path}/grades`, { body: { draft: draft.id, grade }, lasting: true }))
      .catch((error) => {
        update(draft, { grade: before });
        toast(`A grade was not saved. ${error.message}`);
      });
  };
  const finish = () => part.saving.then(() => (location.hash = "admin?tab=reports"));
  keys = { ArrowLeft: () => place > 0 && move(place - 1) };
  keys.ArrowRight = () => place < last && move(place + 1);
  GRADES.forEach(([grade], n) => (keys[n + 1] = () => give(grade)));
  const choice = ([grade, name, meaning], n) =>
    button(
      "",
      () => give(grade),
      { "aria-pressed": draft.grade === grade, "aria-keyshortcuts": `${n + 1}` },
      h("span", h("kbd", `${n + 1}`), " ", h("b", name)),
      h("small.muted", meaning),
    );
  const goal = done < ENOUGH && drafts.length > ENOUGH && ` ${ENOUGH} give a first figure.`;
  return h(
    "div.stack.grading",
    h(
      "div.row.spread",
      h("span", h("b", `${done} of ${drafts.length} graded.`), h("span.muted", goal)),
      h(
        "span.row",
        button("", keys.ArrowLeft, { disabled: !place }, h("kbd", "←"), " Back"),
        button(draft ? "" : ".primary", finish, "Finish"),
      ),
    ),
    draft
      ? [sides(draft), h("div.grades", { role: "group", "aria-label": "Grade" }, GRADES.map(choice))]
      : note("good", "All are graded", "The report now counts your grades."),
  );
}

function sides({ id, question, reply, draft, articles }) {
  const text = (title, words) => [h("h2.caption", title), h("p.words", { dir: "auto" }, words)];
  return h(
    "div.sides",
    { key: id },
    h("section.card", text("The ticket", question), text("What the rep replied", reply)),
    h(
      "section.card",
      text("Would you send this draft?", draft),
      articles.map(({ title, url }) => h("p.muted", "From ", link(url, title))),
    ),
  );
}
