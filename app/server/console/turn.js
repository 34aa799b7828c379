// One question and what came of it: loading, streaming, answered, declined or failed.

import { ask, call, session } from "./api.js";
import { button, fill, h, icon } from "./dom.js";
import { feedbackOn } from "./feedback.js";
import { count } from "./format.js";
import { hitRow, suggestTags, ticketCard, titleOf } from "./hits.js";
import { linked, sentences } from "./prose.js";
import { openReader } from "./reader.js";
import { draftReply } from "./reply.js";
import { announce, badge, copy, empty, failure, note, skeleton } from "./widgets.js";

const METHODS = { quoted: "Quoted from the sources", generated: "Written by a model, and checked" };

export class Turn {
  #card = h("div.card");
  #aside = h("aside.similar", { "aria-label": "Similar solved tickets" });

  constructor(request) {
    this.request = request;
    this.element = h("article.turn", { tabindex: -1 }, asked(request), this.#card, this.#aside);
  }

  /** Resolves to the answer's text. */
  async ask(history, signal) {
    const text = h("div.prose.writing", { dir: "auto" });
    const [state, body, sources] = [
      h("span", "Looking through the knowledge"),
      h("div", skeleton()),
      h("div"),
    ];
    fill(this.#card, h("header.status", h("i.spinner"), state), body, sources);
    const answer = await ask(this.request, signal, (name, data) => {
      if (name === "sources") {
        fill(
          sources,
          sourceList("Sources", data.sources, (hit) => hitRow(hit, openReader)),
        );
        fill(state, "Writing. Nothing here is checked yet");
      } else {
        if (!text.isConnected) fill(body, text);
        text.append(data.text);
      }
    });
    this.#show(answer, history);
    return answer.answer;
  }

  async search(signal) {
    const { question: query, filter } = this.request;
    fill(this.#card, h("header.status", h("i.spinner"), "Searching"), skeleton());
    const { hits } = await call("search", { body: { query, filter }, signal });
    const rows = hits.map((hit) => hitRow(hit, openReader, { excerpt: true }));
    const none = empty("Nothing matches", "Try other words, or fewer filters.");
    fill(
      this.#card,
      hits.length ? [h("header.status", count(hits.length, "result")), h("ul.hits", rows)] : none,
    );
    suggestTags(hits);
    announce(count(hits.length, "result"));
  }

  fail(error, retry) {
    fill(this.#card, failure(error, retry));
  }

  /** A turn from before this page was opened, of which the server keeps only the words. */
  recall(text, again) {
    const status = h(
      "header.status",
      "Earlier answer",
      button(".quiet", again, "Ask again for its sources"),
    );
    fill(this.#card, status, h("div.prose", { dir: "auto" }, h("p", linked(text))));
  }

  #show(answer, history) {
    const open = (hit) => {
      const number = answer.sources.indexOf(hit) + 1;
      const quoted = answer.sentences
        .filter((s) => s.citations.includes(number))
        .map((s) => s.text);
      return openReader(hit, { quoted, onRight: feedback.chooseRight });
    };
    const feedback = feedbackOn(answer, this.request.question, open);
    if (answer.answered) fill(this.#card, this.#answered(answer, history, open, feedback));
    else fill(this.#card, declined(answer, open, feedback));
    const tickets = answer.similar_tickets.map((hit) => ticketCard(hit, open));
    if (!session.me.public_only) {
      const none = h("p.muted", "No solved ticket is like this one.");
      fill(
        this.#aside,
        h("h3.caption", "Similar solved tickets"),
        tickets.length ? h("ul", tickets) : none,
      );
    }
    suggestTags(answer.sources);
    announce(answer.answered ? `Answer: ${answer.answer}` : "The knowledge has no answer to this.");
  }

  #answered(answer, history, open, feedback) {
    const cited = new Set(answer.sentences.flatMap((sentence) => sentence.citations));
    const isInternal = [...cited].some(
      (number) => answer.sources[number - 1].audience !== "public",
    );
    const cite = (number) => {
      const hit = answer.sources[number - 1];
      const names = { "aria-label": `Source ${number}: ${titleOf(hit)}`, title: titleOf(hit) };
      return button(".number.cited", () => open(hit), names, `${number}`);
    };
    const row = (hit, n) => hitRow(hit, open, { number: n + 1, cited: cited.has(n + 1) });
    const draft = h("div.drafting");
    const copied = isInternal
      ? "Copied. It draws on internal sources, so keep it in the team."
      : "Copied.";
    return [
      h(
        "header.status",
        METHODS[answer.method],
        isInternal && badge("caution", icon("lock"), "Not for the customer"),
      ),
      answer.notice && note("plain", null, answer.notice.message),
      sentences(answer, cite),
      h(
        "div.row.answer-actions",
        button(
          ".draft-reply",
          () => draftReply(draft, this.request, history),
          icon("reply"),
          "Draft customer reply",
        ),
        button(
          ".quiet",
          () => copy(answer.answer, copied),
          { title: "Copy" },
          icon("copy"),
          h("span.label", "Copy"),
        ),
        feedback.buttons,
      ),
      feedback.panel,
      draft,
      sourceList("Sources", answer.sources, row),
    ];
  }
}

function declined(answer, open, feedback) {
  const row = (hit) => hitRow(hit, open, { excerpt: true });
  return [
    note("caution", "No answer in the knowledge", answer.notice.message),
    h("div.row.answer-actions", h("span.muted", "Was it right to decline?"), feedback.buttons),
    feedback.panel,
    sourceList("Nearest articles", answer.sources, row),
  ];
}

const sourceList = (title, hits, row) =>
  hits.length > 0 && h("section.sources", h("h3.caption", title), h("ul.hits", hits.map(row)));

function asked({ question, filter = {} }) {
  const isLong = question.length > 160 || question.includes("\n");
  const text = h(
    isLong ? "h2.long.folded" : "h2",
    { dir: "auto" },
    isLong ? question.replace(/\n\s*\n/g, "\n") : question,
  );
  const unfold = () => fill(more, text.classList.toggle("folded") ? "Show all" : "Show less");
  const more = button(".text", unfold, { hidden: true }, "Show all");
  if (isLong) {
    const offer = () =>
      (more.hidden = text.matches(".folded") && text.scrollHeight <= text.clientHeight);
    new ResizeObserver(offer).observe(text);
  }
  const chips = Object.entries(filter).map(([key, value]) =>
    badge("plain", `${key.replace("_", " ")}: ${value}`),
  );
  return h("header.asked", text, h("div.row", more, chips));
}
