"""The conditions that a source attaches to a statement, and whether an answer keeps them."""

import re
from collections.abc import Iterator, Sequence

from caselore.answer.verify.parse import MARKER, NUMBERED
from caselore.answer.verify.polarity import content_terms, is_negated
from caselore.answer.verify.quantities import amounts_in
from caselore.core.text.english import is_instruction

_EXCEPTION = r"unless|except(?: (?:for|when|if))?|excluding|other than|apart from|but not"
_RESTRICTION = (
    r"only|provided(?: that|(?= (?:the|you|your|it|they|we|there|an?|no)\b))|providing that"
    r"|(?:as|so) long as|on condition that|subject to|assuming|less(?= (?:an?|any|the)\b)|minus"
)
_CIRCUMSTANCE = (
    r"(?<!even )(?<!see )(?<!check )if|until|in case"
    r"|(?:when|once|after|before)(?= (?:\w+ ){0,3}\d)"
    r"|(?:at least|up to|over|under|within|more than|less than)(?= \W?\d)"
    r"|(?:for|on)(?= (?:\w+ ){1,3}(?:plans?|members|customers|subscribers|orders|bookings)\b)"
)
_CONDITION = re.compile(
    rf"(?i)\b(?:(?P<exception>{_EXCEPTION})|(?<!not )(?<!-)(?P<restriction>{_RESTRICTION})"
    rf"|{_CIRCUMSTANCE})\b(?=(?P<terms>(?:(?!\bthen\b)[^,;()]|,(?=\d))*))"
)
_SAYS_EXCEPT = re.compile(rf"(?i)\b(?:{_EXCEPTION}|without|otherwise)\b")
_SAYS_ONLY = re.compile(rf"(?i)\b(?:{_RESTRICTION}|if|when|must|needs?|requires?|limited)\b")
_PROVISO = re.compile(
    r"(?i)(?:however|but|note|this|that|these|it)\b.*"
    r"\b(?:only|unless|except|provided|as long as|subject to|requires?|(?:does|do) not apply)\b"
)
_FILLER = content_terms("only also still already just any all get want need like wish please")
_MOST = 0.6


def with_provisos(sentences: Sequence[str]) -> list[str]:
    """Each sentence, with the neighbours that limit it.

    They are a following "This applies only if…", the list after "…refunded if:", and for an item
    the "If the bike is damaged:" before its list.
    """
    statements, lead_in = [], ""
    for place, sentence in enumerate(sentences):
        following = sentences[place + 1 :]
        statement = MARKER.sub("", sentence)
        if not MARKER.match(sentence):
            is_lead_in = sentence.endswith(":") and has_condition(sentence)
            lead_in = sentence if is_lead_in else ""
        elif lead_in and not _opens_conditions(lead_in):
            statement = f"{lead_in} {statement}"
        if _opens_conditions(sentence):
            items = next((n for n, s in enumerate(following) if not MARKER.match(s)), None)
            listed = (MARKER.sub("", item).rstrip(".;,") for item in following[:items])
            statement = f"{statement} {'; '.join(listed)}".strip() + ("." if items else "")
        elif following and _PROVISO.match(following[0]):
            statement = f"{statement} {following[0]}"
        statements.append(statement)
    return statements


def has_condition(sentence: str) -> bool:
    return bool(_CONDITION.search(sentence))


def drops_condition(statement: str, claim: str, answer: str, question: str) -> bool:
    """Whether the claim restates the source's statement, and the answer lacks a condition of it."""
    said, asked = content_terms(answer), content_terms(question)
    is_step, claim = NUMBERED.match(claim) or is_instruction(claim), MARKER.sub("", claim)
    for condition, text, main in _conditions(statement):
        wanted = content_terms(text) - content_terms(main) - _FILLER
        if not wanted or not _restates(claim, main):
            continue
        is_limit = condition["exception"] or condition["restriction"]
        # "If you forgot your password" needs no repeating to someone who has said so.
        is_given = wanted <= asked and is_negated(text) == is_negated(question)
        # A step's circumstances are those of its procedure, which the customer has asked for.
        if (is_given or is_step) and not is_limit:
            continue
        words = {term for term in wanted if not term.isdigit()}  # a number may be spelled out
        if len(words & said) < _MOST * len(words):
            return True
        if amounts_in(text) - amounts_in(answer):
            return True
        is_negative = bool(_SAYS_EXCEPT.search(answer)) or is_negated(answer)
        if (condition["exception"] or is_negated(text)) and not is_negative:
            return True
        if condition["restriction"] and not (_SAYS_ONLY.search(answer) or is_negative):
            return True
    return False


def _conditions(statement: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each condition, its words, and the rest of the statement."""
    for found in _CONDITION.finditer(statement):
        start = found.start("terms")
        end = len(statement) if found["terms"].startswith(":") else found.end("terms")
        end = start + len(re.split(r"(?<=\w)(?:\. |: )", statement[start:end])[0])
        main = f"{statement[: found.start()]} {statement[end:]}"
        if content_terms(main):
            yield found, statement[start:end], main
        else:  # "Only owners can delete a board": the word after it is the condition
            first, _, rest = statement[start:].strip().partition(" ")
            yield found, first, rest


def _restates(claim: str, main: str) -> bool:
    """Whether the claim says most of the main clause, little else, or its amount."""
    ours, theirs = content_terms(claim), content_terms(main)
    shared = len(ours & theirs)
    if any(unit for _, unit in amounts_in(claim) & amounts_in(main)):
        return True
    return shared >= _MOST * len(theirs) or (shared > 1 and shared >= _MOST * len(ours))


def _opens_conditions(sentence: str) -> bool:
    ending = r"(?i)\b(?:if|when|unless|provided|as long as|conditions?)(?: \w+){0,1}:$"
    return bool(re.search(ending, sentence))
