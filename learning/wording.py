"""Whether two tickets ask the same thing in the same words. An encoder cannot tell.

To an encoder, pausing is nearly cancelling, day 3 is nearly month 7, and FW-4021 is FW-4023.
"""

import re
from collections.abc import Callable
from itertools import groupby

from caselore.answer.verify.literals import codes_in
from caselore.answer.verify.quantities import quantities_in
from caselore.core.redaction.names import find_signers
from caselore.retrieval.analyser import analyse

Wording = tuple[str, ...]

_COURTESIES = frozenset(
    analyse("a i us hi hello dear thanks thank many please kindly sorry just really subject re")
)
_MASK = re.compile(r"\[[A-Z_]+\]")
# Words that the analyser drops, and that change what is asked.
_TELLING = re.compile(r"(?i)\b(?:when|where|why|who|from|into|on)\b")
_REFERENCE = re.compile(
    r"(?i)(?:\b(?:order|invoice|ticket|case|account|ref|reference)(?: (?:no\.?|number|id))?:? #?|#)"
    r"([a-z]{0,4}-?\d[\d-]{3,})\b"
)
_UNDONE = re.compile(r"\b(?:un|non-?|dis|de|in|im)(\w{4,})")


def wording_of(text: str, is_known: Callable[[str], bool] = lambda _: False) -> Wording:
    """A request's terms in their order, without courtesies, a signature and the number of an order.

    A number that the knowledge knows is kept, whatever stands before it.
    """

    def without_number(found: re.Match[str]) -> str:
        return found[0] if is_known(analyse(found[1])[0]) else " "

    for name in find_signers(text):  # a signature on the request's own line is still there
        text = re.sub(rf"[^.!?\n]*\b{re.escape(name)}\W*$", "", text) or text
    text = _TELLING.sub(r"\g<0>x", _REFERENCE.sub(without_number, _MASK.sub(" ", text)))
    return tuple(term for term, _ in groupby(t for t in analyse(text) if t not in _COURTESIES))


def conflict(request: str, other: str) -> bool:
    """Whether two requests are opposites, or name different codes or amounts of one kind."""
    request, other = (_REFERENCE.sub(" ", text) for text in (request, other))
    if _denies(request, other) or _denies(other, request):
        return True
    codes, its_codes = codes_in(request), codes_in(other)
    if codes and its_codes and codes.isdisjoint(its_codes):
        return True
    amounts, its_amounts = quantities_in(request), quantities_in(other)
    rivals = ([o for o in its_amounts if o.kind == own.kind] for own in amounts if own.kind)
    return any(
        alike and not any(map(own.equals, alike))
        for own, alike in zip((a for a in amounts if a.kind), rivals, strict=True)
    )


def _denies(request: str, other: str) -> bool:
    """Whether a request has "unused" for the other's "used", or is the other with a "not"."""
    own, its = wording_of(request), wording_of(other)
    undone = set(analyse(" ".join(_UNDONE.findall(request.lower()))))
    if "not" in own and its == tuple(term for term in own if term != "not"):
        return True
    return "not" not in its and bool(undone & (set(its) - set(own)))
