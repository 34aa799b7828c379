// "Helpful", "Not helpful" and "This is the right article", for one answer.

import { call } from "./api.js";
import { button, fill, h, icon } from "./dom.js";
import { hitRow, titleOf } from "./hits.js";
import { action, announce, load } from "./widgets.js";

export function feedbackOn(answer, question, open) {
  let verdict = null;
  const panel = h("div.feedback");
  const thumb = (helpful, name, label) =>
    button(
      ".quiet",
      action(() => vote(helpful)),
      { "aria-pressed": "false", title: label },
      icon(name),
      h("span.label", label),
    );
  const [up, down] = [thumb(true, "up", "Helpful"), thumb(false, "down", "Not helpful")];

  async function record(helpful, doc_id) {
    await call("feedback", { body: { answer_id: answer.id, helpful, doc_id } });
    verdict = helpful;
    up.setAttribute("aria-pressed", helpful);
    down.setAttribute("aria-pressed", !helpful);
    announce("Your feedback was saved.");
  }

  async function vote(helpful) {
    await record(helpful);
    fill(panel, !helpful && picker());
    panel.querySelector("input")?.focus();
  }

  async function chooseRight(hit) {
    const cited = answer.sentences.flatMap((sentence) => sentence.citations);
    await record(
      verdict ?? cited.some((n) => answer.sources[n - 1].doc_id === hit.doc_id),
      hit.doc_id,
    );
    fill(
      panel,
      h(
        "p.thanks",
        icon("check"),
        h("span", "Marked ", h("b", titleOf(hit)), " as the right article."),
      ),
    );
    (verdict ? up : down).focus();
  }

  function picker() {
    const results = h("div");
    const input = h("input", {
      type: "search",
      placeholder: "Search the articles",
      "aria-label": "Search the articles",
    });
    const candidate = (hit) => {
      const row = hitRow(hit, open);
      row.append(
        button(
          "",
          action(() => chooseRight(hit)),
          { "aria-label": `This is the right article: ${titleOf(hit)}` },
          "This one",
        ),
      );
      return row;
    };
    const find = (event) => {
      event?.preventDefault();
      load(results, async () => {
        const query = input.value.trim() || question;
        const { hits } = await call("search", {
          body: { query, k: 4, filter: { kind: "article" } },
        });
        return hits.length
          ? h("ul.hits", hits.map(candidate))
          : h("p.muted", "No article matches.");
      });
    };
    find();
    const skip = () => {
      fill(
        panel,
        h("p.thanks", icon("check"), "Noted. It counts towards the gaps in the knowledge."),
      );
      down.focus();
    };
    return h(
      "div.picker",
      h(
        "div.row.spread",
        h("strong", "Which is the right article?"),
        button(".quiet", skip, "There is none"),
      ),
      h("form", { onsubmit: find }, input),
      results,
    );
  }

  return { buttons: h("span.votes", up, down), panel, chooseRight };
}
