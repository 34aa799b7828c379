"""The checks that need no model. They read the facts of a reply, and leave its courtesies alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from caselore.answer.verify.literals import (
    addresses_in,
    identifiers_in,
    is_among,
    labels_in,
    squeezed,
)
from caselore.answer.verify.parse import Statement, citations_for
from caselore.answer.verify.quantities import Quantity, quantities_in
from caselore.answer.verify.reference import Reference
from caselore.core.text import split_sentences
from caselore.core.text.language import language_of
from caselore.core.text.markup import stray_syntax

_BLANK = re.compile(
    r"\[(?:[A-Z_]{4,20}|(?i:(?:your|insert|customer|agent|company|link)\b[^\]\n]{0,30}))\]"
    r"|</?(?:ticket|source|guidance)\b"
)
_DEEDS = (
    r"refund|credit|cancel+|delet|eras|remov|reset|unlock|unblock|restor|extend|upgrad|downgrad"
    r"|issu|process|appl[iy]|waiv|escalat|forward|pass|rais|chang|updat|fix|merg|clos|transferr?"
    r"|reactivat|activat|enabl|disabl|add|arrang|paus|resend|resent|sen[dt]"
)
_ADVERB = r"(?: (?:now|just|already|also|gone ahead and|happily))*"
_ACTION = re.compile(
    rf"(?i)\b(?:(?:i|we)(?:['’]ve| have){_ADVERB} (?:{_DEEDS})(?:e?d)?"
    rf"|(?:i|we){_ADVERB} (?:refund|credit|cancel+|delet|escalat|unlock|waiv)ed"
    rf"|(?:i|we)(?:['’]ll| will|['’]m| am|['’]re| are){_ADVERB} "
    r"(?:refund|credit|cancel+|waiv|reimburs|unlock|extend)(?:e|ing)?"
    rf"|(?:i|we)(?:['’]ll| will){_ADVERB} (?:issue|process|give you) (?:an?|the|your) (?:\w+ )?"
    r"(?:refund|credit|discount)"
    rf"|^your \w+(?: \w+)? ha(?:s|ve){_ADVERB} been (?:refunded|credited|processed|issued|unlocked"
    r"|cancel+ed|deleted|erased|reset|restored|extended|escalated)"
    r"|^(?:your|the|an?) (?:\w+ )?(?:refund|money|charge|payment|credit) (?:is|are) "
    r"(?:now |already )?(?:on (?:its|the) way|being (?:refunded|returned|reversed)))\b"
)
_SAME_LANGUAGE = 0.6  # of a reply's terms, found in one source
_SAME_SUBJECT = 0.5  # of a claim's terms; a sentence with this many is the one that it restates


@dataclass(frozen=True)
class Fault:
    place: int | None  # of the statement; None for something that the reply lacks
    problem: str
    is_proven: bool = True  # False for a doubt, which the language model's review may clear


class Grounds:
    """All that a reply may rest on."""

    def __init__(
        self, reply: str, sources: Sequence[str], *, ticket: str = "", team: str = "", rep: str = ""
    ) -> None:
        self.sources = [Reference(text) for text in sources]  # in the order of their numbers
        self.ticket = Reference(ticket)  # the customer's word is no proof, but may be repeated
        self.team = Reference(f"{team}\n\n{rep}")  # the guidance, and facts about the customer
        self.rep = rep  # the instruction and the draft, which alone can say that something was done
        # The detector errs on a short text, so shared words come first.
        terms = Reference(reply).terms
        alike = (s for s in self.sources if len(terms & s.terms) >= _SAME_LANGUAGE * len(terms))
        own = next((source.language for source in alike), None)
        self.language = own or language_of([reply]) or self.ticket.language

    @property
    def is_translated(self) -> bool:
        return any(source.language != self.language for source in self.sources)

    def cited(self, statements: Sequence[Statement], place: int) -> list[Reference]:
        """The sources of a statement. One that names none may rest on any."""
        numbers = [n for n in citations_for(statements, place) if 1 <= n <= len(self.sources)]
        return [self.sources[n - 1] for n in numbers] or list(self.sources)


def changed_facts(statements: Sequence[Statement], grounds: Grounds) -> Iterator[Fault]:
    """Each link, code, name, quantity and deed that the grounds do not bear out."""
    for place, statement in enumerate(statements):
        claim = statement.claim
        yield from (Fault(place, problem) for problem in _literals(claim, grounds))
        if (deed := _ACTION.search(claim)) and not _is_vouched_for(deed[0], grounds):
            yield Fault(place, f'"{deed[0]}" claims or promises an action that nobody has taken')
        if statement.kind != "code":
            yield from (Fault(place, problem) for problem in _blanks(claim, grounds))
            yield from _labels(place, claim, grounds)
            yield from _quantities(place, statement, grounds.cited(statements, place), grounds)
        elif not all(_is_anywhere(line, grounds) for line in claim.splitlines()):
            yield Fault(place, "this code is not in the sources", is_proven=False)
    if statements and statements[-1].text.endswith(":"):
        yield Fault(len(statements) - 1, "the reply stops before what it announces")


def claimed_action(text: str) -> str | None:
    """The first words of a text that say that we have done something, or will."""
    found = (_ACTION.search(s.strip()) for line in text.splitlines() for s in split_sentences(line))
    return next((deed[0] for deed in found if deed), None)


def _literals(claim: str, grounds: Grounds) -> Iterator[str]:
    known = set[str]().union(*(r.addresses for r in (*grounds.sources, grounds.team)))
    for address in sorted(addresses_in(claim)):
        # The customer's own site may be named, but a link that they supplied is not passed on.
        is_link = re.search(rf"(?i)(?://|www\.){re.escape(address)}", claim)
        if not is_among(address, known if is_link else known | grounds.ticket.addresses):
            yield f"the address {address} is not in the sources"
    for name in sorted(identifiers_in(claim)):
        if not _is_anywhere(name, grounds):
            yield f"{name} is not in the sources"


def _blanks(claim: str, grounds: Grounds) -> Iterator[str]:
    if syntax := stray_syntax(claim):
        yield f"{syntax} is markup, which the customer must not see"
    for blank in _BLANK.findall(claim):
        if not any(blank in source.text for source in grounds.sources) or blank.isupper():
            yield f"{blank} is a placeholder, which the customer must not see"


def _labels(place: int, claim: str, grounds: Grounds) -> Iterator[Fault]:
    for label in labels_in(claim):
        if not _is_anywhere(label, grounds):
            # Its words may be there in another order, or the reply may have translated them.
            has_words = all(_is_anywhere(word, grounds) for word in label.split())
            is_near = has_words or grounds.is_translated
            yield Fault(place, f'the sources name no "{label}"', is_proven=not is_near)


def _is_anywhere(text: str, grounds: Grounds) -> bool:
    references = (*grounds.sources, grounds.ticket, grounds.team)
    return any(squeezed(text) in reference.letters for reference in references)


def _is_vouched_for(deed: str, grounds: Grounds) -> bool:
    """Whether the rep has said that it was done, or an article gives it as the team's policy."""
    verb = squeezed(deed.split()[-1])[:5]
    is_policy = any(squeezed(deed) in source.letters for source in grounds.sources)
    return is_policy or verb in squeezed(grounds.rep)


def _quantities(
    place: int, statement: Statement, cited: Sequence[Reference], grounds: Grounds
) -> Iterator[Fault]:
    claim = statement.claim
    for quantity in quantities_in(claim, grounds.language):
        is_counting = quantity.is_spelled and not quantity.unit  # "two ways", "both accounts"
        if is_counting or _states(grounds.team, quantity):
            continue
        holders = [(r, s) for r in cited for s in r.quantities if quantity.equals(s.quantity)]
        # A bare number vouches for a unit only in a table, whose heading can hold the unit.
        holders = [
            (r, s)
            for r, s in holders
            if s.quantity.unit
            or not quantity.unit
            or _has_unit_nearby(r, s.place, quantity, grounds)
        ]
        is_theirs = _states(grounds.ticket, quantity) or _is_a_total(quantity, cited, grounds)
        if not holders:
            problem = f'the cited source does not say "{quantity.written}"'
            if not (is_theirs and (statement.is_courtesy or not quantity.unit)):
                yield Fault(place, problem, is_proven=not is_theirs)
        elif not any(quantity.per <= stated.per for _, stated in holders):
            wrong = " or ".join(sorted(quantity.per - holders[0][1].per))
            yield Fault(place, f'the source does not give "{quantity.written}" per {wrong}')
        elif rival := _rival(quantity, claim, cited, [(r, s.place) for r, s in holders]):
            problem = f'the source says "{rival}" of this, not "{quantity.written}"'
            yield Fault(place, problem, is_proven=not is_theirs)


def _states(reference: Reference, quantity: Quantity) -> bool:
    return any(quantity.equals(s.quantity) and quantity.per <= s.per for s in reference.quantities)


def _has_unit_nearby(source: Reference, place: int, quantity: Quantity, grounds: Grounds) -> bool:
    """Whether a bare number may have the unit: in a table, a range, or another language."""
    sentence = source.sentences[place]
    is_in_a_range = any(
        s.place == place and s.quantity.unit == quantity.unit for s in source.quantities
    )
    return " | " in sentence or is_in_a_range or source.language != grounds.language


def _is_a_total(quantity: Quantity, cited: Sequence[Reference], grounds: Grounds) -> bool:
    """Whether it is a source's price times a number that the customer gave."""
    prices = (s.quantity for r in cited for s in r.quantities if s.quantity.unit == quantity.unit)
    counts = {value for s in grounds.ticket.quantities for value in s.quantity.values}
    totals = {round(v * count, 2) for price in prices for v in price.values for count in counts}
    return quantity.kind == "money" and bool(totals & quantity.values)


def _rival(
    quantity: Quantity,
    claim: str,
    cited: Sequence[Reference],
    holders: Sequence[tuple[Reference, int]],
) -> str | None:
    """What the sentence that the claim restates has in the quantity's place.

    A number borrowed from elsewhere in the sources passes any test on them as a whole.
    """
    if not quantity.unit:
        return None
    own = Reference(claim)
    words = {term for term in own.terms - Reference(quantity.written).terms if term.isalpha()}
    held = max(len(words & source.sentence_terms[place]) for source, place in holders)
    rivals = (
        (len(words & source.sentence_terms[stated.place]), stated.quantity.written)
        for source in cited
        for stated in source.quantities
        if stated.quantity.kind == quantity.kind
        and not any(stated.quantity.equals(said.quantity) for said in own.quantities)
    )
    shared, rival = max(rivals, default=(0, ""))
    return rival if shared >= _SAME_SUBJECT * len(words) and shared > max(1, 1.5 * held) else None
