"""The third stage: the language model writes the reply, and says what kind of reply it is."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from caselore.answer import prompts
from caselore.answer.briefing import Briefing
from caselore.answer.events import Event, Sources, Stage, Text
from caselore.answer.sources import Source
from caselore.answer.verify.parse import Statement, parse_reply
from caselore.answer.verify.reference import Reference
from caselore.core.records import Disposition
from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import ChatModel, Message, UnfinishedError, Waiting, without_text

_DISPOSITIONS: dict[str, Disposition] = {
    "ANSWER": "answer",
    "PARTIAL": "answer",
    "CLARIFY": "clarify",
    "ESCALATE": "escalate",
    "NOT_COVERED": "not_covered",
    "NO_REPLY": "no_reply",
}
_WORDS = "|".join(word.replace("_", "[_ ]") for word in _DISPOSITIONS)
_FIRST_LINE = re.compile(rf"[\s*#\[]*(?:({_WORDS})\b|(?i:({_WORDS})(?=[*\]:]*(?:\n|$))))[*\]:.\s]*")
_LONGEST_FIRST_LINE = 20
_ADMISSION = re.compile(
    r"(?i)(?:(?:i'm |i am )?sorry|i apologi[sz]e|unfortunately|[, ])*"
    r"(?:i (?:do not|don't|cannot|can't|could not|couldn't) (?:have|know|find|answer|say|tell)"
    r"|i have no|i(?:'m| am) (?:not sure|unsure|not able to|unable to)"
    r"|there is no (?:\w+ )?(?:information|mention)"
    r"|the (?:\w+ )?(?:document|source|passage|article)s?(?: provided)? (?:do|does)(?: not|n't))"
)
# Our estimate of tokens runs about a third high.
_MOST_SOURCE_TOKENS = 6500
_FAULT_TOKENS = 300
_REPEATED = 0.7  # of a sentence's terms

ReadSources = Callable[[int], list[Source]]  # within so many tokens


@dataclass(frozen=True)
class Writing:
    """A reply as the model wrote it, unchecked, with what it was given."""

    messages: Sequence[Message]
    sources: Sequence[Source]
    ticket: str  # as it stands in the prompt
    text: str
    disposition: Disposition
    is_partial: bool
    statements: Sequence[Statement]


def write(
    model: ChatModel, briefing: Briefing, read: ReadSources, llm: LlmSettings, for_customer: bool
) -> Generator[Event, None, Writing]:
    rules = prompts.WRITE_FOR_CUSTOMER if for_customer else prompts.WRITE_FOR_REP

    def request(room: int) -> Generator[Event, None, Writing]:
        ticket = prompts.ticket_sections(briefing, room, for_customer=for_customer)
        # The review and a correction each show the reply beside the same sources.
        room -= prompts.tokens_in(rules, ticket) + _FAULT_TOKENS
        sources = read(min(room, _MOST_SOURCE_TOKENS))
        if for_customer and (advice := _advice_given(briefing, sources)):
            ticket = f"{prompts.section('earlier-advice', advice)}\n\n{ticket}"
        yield Sources(tuple(source.hit for source in sources))
        shown = prompts.source_sections(sources) or "No source answers this ticket."
        messages = prompts.messages_of(rules, shown, ticket)
        text = yield from _after_first_line(model.stream(messages, llm.answer_tokens))
        return _read(text, messages, sources, ticket)

    yield Stage("writing")
    return (yield from prompts.fitted(model, llm.answer_tokens, request))


def correct(
    model: ChatModel, writing: Writing, faults: Sequence[str], llm: LlmSettings
) -> Generator[Waiting, None, Writing]:
    """The reply written again, after the model has been told its faults."""
    listed = prompts.clipped("\n".join(f"- {fault}" for fault in faults), 2 * _FAULT_TOKENS)
    told = Message("user", prompts.CORRECT.format(faults=listed))
    messages = [*writing.messages, Message("assistant", writing.text), told]
    text = yield from without_text(model.stream(messages, llm.answer_tokens))
    return _read(text, writing.messages, writing.sources, writing.ticket)


def _advice_given(briefing: Briefing, sources: Sequence[Source]) -> str:
    """The sources' own sentences that earlier answers repeated.

    Those answers may hold internal knowledge too, so the customer's reply is never shown them.
    """
    answers = (Reference(turn.text) for turn in briefing.history if turn.role == "assistant")
    said = [terms for answer in answers for terms in answer.sentence_terms]
    repeated = (
        sentence
        for source in (Reference(source.text) for source in sources if said)
        for sentence, terms in zip(source.sentences, source.sentence_terms, strict=True)
        if len(terms) > 2 and any(len(terms & its) >= _REPEATED * len(terms) for its in said)
    )
    return prompts.clipped("\n".join(dict.fromkeys(repeated)), _FAULT_TOKENS)


def _after_first_line(
    pieces: Generator[str | Waiting, None, str],
) -> Generator[Text | Waiting, None, str]:
    """The streamed reply, less the word that says what kind it is."""
    opening: str | None = ""
    try:
        while True:
            piece = next(pieces)
            if isinstance(piece, Waiting):
                yield piece
            elif opening is None:
                yield Text(piece)
            elif len(opening := opening + piece) > _LONGEST_FIRST_LINE:
                text, opening = _split(opening)[1], None
                yield Text(text)
    except StopIteration as end:
        if opening and (rest := _split(opening)[1]):
            yield Text(rest)
        return str(end.value)
    finally:
        pieces.close()


def _split(text: str) -> tuple[str, str]:
    """The reply's first word, if it is one that was asked for, and the rest."""
    if not (found := _FIRST_LINE.match(text)):
        return "", text
    return (found[1] or found[2]).upper().replace(" ", "_"), text[found.end() :]


def _read(
    text: str, messages: Sequence[Message], sources: Sequence[Source], ticket: str
) -> Writing:
    word, body = _split(text)
    statements = parse_reply(body)
    disposition = _DISPOSITIONS.get(word, "answer")
    admits = not word and statements and _ADMISSION.match(statements[0].text.replace("’", "'"))
    if disposition == "answer" and (admits or not sources):
        disposition, statements = "not_covered", []
    if disposition == "answer" and not statements:
        raise UnfinishedError("llm_empty", "The language model returned no answer.")
    return Writing(messages, sources, ticket, text, disposition, word == "PARTIAL", statements)
