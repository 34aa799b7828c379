"""Why a question is declined, in words that say what to do next."""

from dataclasses import replace

from caselore.answer.question import Question
from caselore.answer.retrieve import Evidence, gather
from caselore.core.records import Notice
from caselore.core.settings import Settings
from caselore.retrieval.knowledge import Knowledge, Scope

_MARK_PUBLIC = (
    "Mark a source as public with `caselore ingest PATH --audience public`, or an article with "
    "`audience: public` in its front matter."
)


def reason_to_decline(
    knowledge: Knowledge, question: Question, evidence: Evidence, settings: Settings
) -> Notice | None:
    if _is_covered(evidence, settings):
        return None
    # Only a rep may learn that internal knowledge exists.
    if question.reply and not question.scope.public_only:
        if not knowledge.allowed_documents(Scope(public_only=True)).any():
            return Notice("no_public_source", f"No source is public yet. {_MARK_PUBLIC}")
        for_rep = replace(question, reply=False, memories=())
        if _is_covered(gather(knowledge, for_rep, evidence.query, settings), settings):
            reason = "Only internal sources cover this, so no reply can be drafted from them."
            return Notice("no_public_source", f"{reason} {_MARK_PUBLIC}")
    if not evidence.matches:
        hint = "Loosen the filter." if question.scope.filter else "Ingest articles that cover it."
        return Notice("no_results", f"No article or solved ticket matches this question. {hint}")
    return Notice(
        "not_covered",
        "The knowledge does not seem to cover this: even the nearest passages are a weak match. "
        "Try the product's own words, or look at the nearest articles.",
    )


def _is_covered(evidence: Evidence, settings: Settings) -> bool:
    return bool(evidence.matches) and evidence.confidence >= settings.answer.min_confidence
