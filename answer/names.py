"""Taking the people whom a ticket names out of the copy that the rest of the team reads."""

from collections.abc import Callable

from caselore.answer.briefing import is_known
from caselore.answer.question import Question
from caselore.core.redaction.names import Names, find_names
from caselore.core.redaction.redactor import mask
from caselore.core.settings import Settings
from caselore.core.text import valid_text
from caselore.core.text.limits import shortened
from caselore.core.text.ticket import plain_ticket, question_in
from caselore.retrieval.analyser import analyse
from caselore.retrieval.knowledge import Knowledge

_ENDS_READ = 4000  # characters of an earlier message, whose names are at its start and its end


def name_masker(
    knowledge: Knowledge, question: Question, settings: Settings
) -> Callable[[str], str]:
    """Masks the customer's name, and those that the ticket greets, introduces or is signed with."""
    if "name" in settings.redaction.off:
        return str
    earlier = (plain_ticket(turn.text) for turn in (*question.thread, *question.history))
    said = [plain_ticket(question.text), *(shortened(text, _ENDS_READ) for text in earlier)]
    found = [name for text in said for name in find_names(valid_text(text))]
    people = (question.customer_name, question.account, *found)
    # "Dear Acme" greets the product, and without that word a lesson may mean nothing.
    names = Names(name for name in people if not (analyse(name) and is_known(name, knowledge)))

    def is_plain(words: str) -> bool:
        """A customer called Clock Tower must still be able to ask how to clock out."""
        return words.islower() and all(map(knowledge.snapshot.bm25.frequency, analyse(words)))

    def masked(text: str) -> str:
        spans = ((start, end) for start, end in names.find(text) if not is_plain(text[start:end]))
        return mask(text, spans, "[NAME]")

    return masked if names else str


def for_the_log(ticket: str, unnamed: Callable[[str], str]) -> str:
    """The ticket without names. Only its message, if masks would hide a greeting or a signature."""
    if (masked := unnamed(ticket)) == ticket:
        return ticket
    message = unnamed(question_in(ticket))
    return message if message and message != question_in(masked) else masked
