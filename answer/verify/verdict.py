"""The fourth stage: check a written reply, send its faults back once, and say if it can be sent."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from caselore.answer.briefing import Briefing
from caselore.answer.events import Stage
from caselore.answer.verify.facts import Fault, Grounds, changed_facts
from caselore.answer.verify.parse import Statement
from caselore.answer.verify.review import review
from caselore.answer.verify.wording import doubts
from caselore.answer.write import Writing, correct
from caselore.core.records import Notice
from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import ChatModel, GenerationError, Waiting

_MOST_LEFT_OUT = 1 / 3  # of the statements
_UNREVIEWED = (
    "The language model could not review its own reply, so only the numbers, links, names and "
    "wording were checked."
)


@dataclass(frozen=True)
class Verdict:
    writing: Writing
    faults: Sequence[Fault]
    is_reviewed: bool = False
    is_on_target: bool = False
    failure: GenerationError | None = None  # of the endpoint, during the review

    def is_usable(self, *, is_outsider: bool = False) -> bool:
        """Whether the reply still stands without its faulty statements.

        Its opening, a step, and a sentence that leads into others cannot be left out.
        """
        statements = self.writing.statements
        places = {fault.place for fault in self.faults if fault.place is not None}
        if self.writing.disposition != "answer":
            return True  # a faulty holding reply gives way to our own
        if not self.is_reviewed:
            return not (self.faults or is_outsider)
        return len(places) <= _MOST_LEFT_OUT * len(statements) and all(
            n and statements[n].kind == "text" and not statements[n].text.endswith(":")
            for n in places
        )

    @property
    def is_sure(self) -> bool:
        return self.is_on_target and not (self.faults or self.writing.is_partial)

    @property
    def notice(self) -> Notice | None:
        """What the rep should look at."""
        if self.faults:
            is_cut = any(fault.place is not None for fault in self.faults)
            lead = "Part of the reply was left out of the draft." if is_cut else "Check the draft."
            return Notice("unsupported", " ".join([lead, *self.problems[:2]]))
        if self.failure:
            return Notice(self.failure.code, f"{self.failure} {_UNREVIEWED}")
        return None

    @property
    def problems(self) -> list[str]:
        statements = self.writing.statements
        texts = (
            f"In “{statements[f.place].text}”: {f.problem}" if f.place is not None else f.problem
            for f in self.faults
        )
        return [f"{text[:1].upper()}{text[1:].rstrip('.')}." for text in texts]


def verify(
    model: ChatModel, briefing: Briefing, writing: Writing, llm: LlmSettings
) -> Generator[Stage | Waiting, None, Verdict]:
    yield Stage("checking")
    first = yield from checked(model, writing, _grounds(briefing, writing))
    if not first.faults or first.failure or writing.disposition != "answer":
        return first
    yield Stage("correcting")
    try:
        corrected = yield from correct(model, writing, first.problems, llm)
    except GenerationError:
        return first
    if corrected.text == writing.text:
        return first
    yield Stage("checking")
    second = yield from checked(model, corrected, _grounds(briefing, corrected))
    return second if second.is_usable() or not first.is_usable() else first


def local_faults(statements: Sequence[Statement], grounds: Grounds) -> list[Fault]:
    return [*changed_facts(statements, grounds), *doubts(statements, grounds)]


def checked(
    model: ChatModel, writing: Writing, grounds: Grounds
) -> Generator[Waiting, None, Verdict]:
    if not writing.statements:
        return Verdict(writing, ())
    verdict = Verdict(writing, local_faults(writing.statements, grounds))
    try:
        reviewed = yield from review(model, writing)
    except GenerationError as error:
        return replace(verdict, failure=error)
    if reviewed is None:
        return verdict
    faults = [fault for fault in verdict.faults if fault.is_proven] + reviewed.faults
    return Verdict(writing, faults, is_reviewed=True, is_on_target=reviewed.is_on_target)


def _grounds(briefing: Briefing, writing: Writing) -> Grounds:
    # A holding reply states no fact, so no source can bear one out.
    sources = writing.sources if writing.disposition == "answer" else ()
    return Grounds(
        " ".join(statement.text for statement in writing.statements),
        [f"{source.text}\n\n{source.hit.url or ''}" for source in sources],
        ticket=briefing.customer_text,
        team=f"{briefing.guidance}\n\n{briefing.facts}",
        rep=f"{briefing.instruction}\n\n{briefing.draft}",
    )
