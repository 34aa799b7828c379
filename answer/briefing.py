"""What a language model is told of a ticket. All of it is redacted, and has no customer's name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from caselore.answer.question import Question
from caselore.answer.steering import is_steering
from caselore.core.records import Turn
from caselore.core.settings import Settings
from caselore.core.text import split_sentences, valid_text
from caselore.core.text.email import INTRODUCTION
from caselore.core.text.ticket import plain_ticket
from caselore.retrieval.analyser import analyse
from caselore.retrieval.knowledge import Knowledge

_TITLE = re.compile(r"(?i)(?:mrs?|ms|mx|miss|dr|prof|herr|frau|mme|m|sra?|sig)\b")
_NAME = r"(?:[A-ZÀ-Þ][a-zß-ÿ'’-]{1,20} ?){1,3}"
# A signature with no sign-off above it: a line of its own, or the message's last words.
_BARE_NAME = re.compile(
    rf"(?:(?<=\n\n)|(?<=[.!?]\s))({_NAME})(?=\s*\Z|\n\n)|(?<=\n\n)({_NAME})(?=\n)"
)
_SENDER = re.compile(rf"({_NAME}) ?<[^<>@\s]+@")
_NAMES_A_PERSON = re.compile(r"(?i)name|holder|contact|requester|owner")
_FIRST_NAME = re.compile(r"[^\W\d_]{2,30}(?:[-'’][^\W\d_]{1,30})*")


@dataclass(frozen=True, kw_only=True)
class Briefing:
    message: str  # with its subject, and any thread that it quotes
    thread: tuple[Turn, ...]  # earlier messages that the customer has seen
    history: tuple[Turn, ...]  # the rep's earlier questions; their answers may be internal
    summary: str  # of the history before that
    facts: str
    guidance: str
    instruction: str
    draft: str
    first_name: str  # for the greeting, and never for a prompt

    @property
    def customer_text(self) -> str:
        asked = (turn.text for turn in self.history if turn.role == "user")
        return "\n\n".join([*asked, *(turn.text for turn in self.thread), self.message])


def brief(knowledge: Knowledge, question: Question, settings: Settings) -> Briefing:
    from caselore.core.redaction import Redactor
    from caselore.core.redaction.names import find_names, find_signers

    ticket = plain_ticket(valid_text(question.text))
    said = [ticket, *(turn.text for turn in (*question.thread, *question.history))]
    signers = [name for text in said for name in find_signers(text)]
    # "Dear Acme" greets the product, whose name the model needs.
    others = [
        name
        for text in (*said, question.draft)
        for name in (*find_names(text), *_SENDER.findall(text))
        if not is_known(name, knowledge)
    ]
    bare = ["".join(groups) for text in said for groups in _BARE_NAME.findall(text)]
    bare += [value for key, value in question.facts.items() if _NAMES_A_PERSON.search(key)]
    bare = [name for name in bare if name.strip() and _is_unknown(name, knowledge)]
    names = [*filter(None, [question.customer_name, question.account]), *signers, *others, *bare]
    redactor = Redactor(settings.redaction)

    def masked(text: str) -> str:
        return redactor.redact_people(valid_text(text), names).strip()

    def as_told(text: str) -> str:
        return masked("".join(s for s in split_sentences(text) if not is_steering(s)) or text)

    def turns(given: Sequence[Turn]) -> tuple[Turn, ...]:
        return tuple(Turn(turn.role, as_told(plain_ticket(turn.text))) for turn in given)

    newest = re.sub(r"(?m)^>.*", "", INTRODUCTION.split(ticket, maxsplit=1)[0]).strip()
    signed = [name for name in find_signers(newest) if not is_known(name, knowledge)]
    greeted = find_names(question.draft.strip().partition("\n")[0])[-1:]
    return Briefing(
        message=as_told(ticket),
        thread=turns(question.thread),
        history=turns(question.history),
        summary=masked(question.summary),
        facts=as_told("\n".join(f"{name}: {value}" for name, value in question.facts.items())),
        guidance=settings.answer.guidance.strip(),
        instruction=masked(question.instruction),
        draft=masked(question.draft),
        first_name=first_name(next(filter(None, (*greeted, question.customer_name, *signed)), "")),
    )


def first_name(name: str) -> str:
    """Of "Annika Berg" or "Berg, Annika", "Annika". Of an address or "Dr Berg", nothing."""
    given = name.partition(", ")[2] or name
    words = given.split() or [""]
    first = words[1] if len(words) > 2 and _TITLE.fullmatch(words[0].rstrip(".")) else words[0]
    if _TITLE.fullmatch(first.rstrip(".")) or not _FIRST_NAME.fullmatch(first):
        return ""
    return first.title() if first.islower() or (first.isupper() and len(first) > 2) else first


def _is_unknown(name: str, knowledge: Knowledge) -> bool:
    """Whether it begins with a word that no document has."""
    return not any(map(knowledge.snapshot.bm25.frequency, analyse(name.split()[0])))


def is_known(name: str, knowledge: Knowledge) -> bool:
    """Whether a name is all over the knowledge, as a product's is and a person's is not."""
    bm25 = knowledge.snapshot.bm25
    return all(bm25.frequency(term) > max(2, bm25.size / 20) for term in analyse(name))
