"""Telling which customer a name means. The sidebar files a requester as `NAME (Zendesk ID)`."""

import re
from collections.abc import Iterable

from caselore.core.errors import UsageError
from caselore.memory.records import TEAM
from caselore.state.references import fold

_ID = re.compile(r" \(zendesk \d+\)$")
_NO_ID = re.compile(r"(?i)(?<=\S)\s+\(no id\)\s*$")


def customer_meant(name: str, customers: Iterable[str]) -> str:
    """The one of these customers who has the name, or else the name itself."""
    wanted = fold(name)
    if wanted == TEAM or _NO_ID.search(name):
        return _NO_ID.sub("", name)
    found = [each for each in customers if wanted in (fold(each), _ID.sub("", fold(each)))]
    if len(found) > 1:
        choices = ", ".join(f"“{n} (no id)”" if fold(n) == wanted else f"“{n}”" for n in found)
        raise UsageError(f"“{name}” may be several people. Name one at a time: {choices}.")
    return found[0] if found and fold(found[0]) != wanted else name
