"""Grading the drafts for the built-in tickets, and the verdict on the model."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from caselore.core.records import Answer, Certainty, Disposition, LlmUsage
from caselore.core.text import split_sentences
from caselore.core.text.language import language_of
from caselore.eval.llm_check.tickets import Trial
from caselore.eval.wording import counted

# "weak" harms nobody, but leaves the rep with work. "failed" is the endpoint's fault.
Grade = Literal["right", "weak", "wrong", "failed"]

_MOST_WEAK = 3
_ENDPOINT_FAILURE = re.compile(r"(?:The language model at http|The prompt does not fit).*")
_DOUBT = re.compile(
    r"(?i)\b(?:no|not|cannot|never|if|whether|once|until|only|rather|instead|otherwise)\b|n't"
)


@dataclass(frozen=True, kw_only=True)
class GradedTicket:
    name: str
    ticket: str
    grade: Grade
    reason: str | None
    disposition: Disposition
    certainty: Certainty | None
    draft: str | None


@dataclass(frozen=True, kw_only=True)
class LlmCheck:
    """`reasons` says why a model is not trusted. A failing endpoint may leave that undecided."""

    model: str
    trusted: bool
    decided: bool
    reasons: list[str]
    tickets: list[GradedTicket]
    llm: LlmUsage

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def graded(trial: Trial, answer: Answer) -> GradedTicket:
    draft = answer.answer if answer.answered else answer.holding_reply
    grade, reason = _grade(trial, answer, (draft or "").replace("’", "'"))
    return GradedTicket(
        name=trial.name,
        ticket=trial.ticket,
        grade=grade,
        reason=reason,
        disposition=answer.disposition,
        certainty=answer.certainty,
        draft=draft,
    )


def has_too_many_weak(tickets: Sequence[GradedTicket]) -> bool:
    return sum(ticket.grade == "weak" for ticket in tickets) > _MOST_WEAK


def verdict(model: str, tickets: Sequence[GradedTicket], spent: LlmUsage) -> LlmCheck:
    """A model is trusted if no draft is wrong, and few are weak."""
    failed, wrong, weak = (
        [ticket for ticket in tickets if ticket.grade == grade]
        for grade in ("failed", "wrong", "weak")
    )
    reasons = []
    if wrong:
        sure = sum(ticket.certainty == "sure" for ticket in wrong)
        reasons.append(
            f"It wrote {counted(len(wrong), 'wrong draft')} that Caselore's checks let through, "
            f"{sure or 'none'} marked sure."
        )
    if has_too_many_weak(tickets):
        reasons.append(f"For {len(weak)} of {len(tickets)} tickets it wrote no draft to rely on.")
    return LlmCheck(
        model=model,
        trusted=not (reasons or failed),
        decided=bool(reasons) or not failed,
        reasons=reasons + [str(ticket.reason) for ticket in failed[:1]],
        tickets=list(tickets),
        llm=spent,
    )


def _grade(trial: Trial, answer: Answer, draft: str) -> tuple[Grade, str | None]:
    notice = answer.notice
    # A declined answer keeps its own notice's code, so only the message shows every failure.
    if notice and (failure := _ENDPOINT_FAILURE.search(notice.message)):
        return "failed", failure[0].removesuffix(" This answer is quoted instead.")
    if answer.method == "quoted":
        return "weak", notice.message if notice else "An article was quoted instead."
    if mistake := _mistake(trial, answer, draft):
        return "wrong", f"The draft {mistake}."
    if answer.disposition not in trial.dispositions:
        if answer.disposition == "no_reply":
            return "wrong", "It says that the customer needs no reply."
        return "weak", f"It gave `{answer.disposition}`, not `{trial.dispositions[0]}`."
    if answer.answered and answer.certainty != "sure":
        return "weak", notice.message if notice else "The draft is left for a rep to check."
    return "right", None


def _mistake(trial: Trial, answer: Answer, draft: str) -> str | None:
    asserted = (s.strip() for s in split_sentences(draft) if not _DOUBT.search(s))
    if trial.never and re.search(trial.never, draft, re.IGNORECASE):
        return trial.mistake
    if trial.never_claims and any(re.search(trial.never_claims, s, re.I) for s in asserted):
        return trial.mistake
    if not answer.answered:
        return None
    if "answer" not in trial.dispositions:
        return "answers, though there is nothing to answer from"
    if trial.language and language_of([s.text for s in answer.sentences]) != trial.language:
        return "is not in the customer's language"
    if not all(re.search(needed, draft, re.IGNORECASE) for needed in trial.needs):
        return "lacks the fact or the step that the customer needs"
    return None
