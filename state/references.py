"""Names for what a stored text was drawn from, so that erasing the original reaches the copy.

A document is named by its id. The other names are digests, which give nothing away.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

_NOT_A_DOCUMENT = re.compile(r"(?:memory|turn|conversation|namespace|owner):[0-9a-f]{32}")


def digest(*parts: str | int | None) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def of_memory(key: str) -> str:
    return f"memory:{key}"


def of_reply(id: str) -> str:
    return f"reply:{id}"


def of_vote(answer_id: str) -> str:
    return f"vote:{digest(answer_id)}"


def of_turn(number: int) -> str:
    return f"turn:{number:032x}"


def of_conversation(user: str | None, conversation: str) -> str:
    return f"conversation:{digest(user, conversation)}"


@lru_cache(maxsize=50_000)
def fold(namespace: str) -> str:
    """A namespace without what does not tell customers apart: capitals, spacing, Unicode form."""
    return " ".join(normalize("NFKC", normalize("NFKC", namespace).casefold()).split())


@lru_cache(maxsize=50_000)
def of_namespace(namespace: str) -> str:
    return of_spelling(fold(namespace))


def distinct(namespaces: Iterable[str]) -> list[str]:
    """The first spelling of each namespace."""
    first: dict[str, str] = {}
    for name in namespaces:
        first.setdefault(fold(name), name)
    return list(first.values())


def of_spelling(namespace: str) -> str:
    """How the first release referred to a namespace, which its stored answers still do."""
    return f"namespace:{digest(namespace)}"


def of_owner(user: str | None) -> str:
    """Marks an answer that drew on a user's own records."""
    return f"owner:{digest(user)}"


def is_document(reference: str) -> bool:
    return not _NOT_A_DOCUMENT.fullmatch(reference)


def quoted_elsewhere(references: Iterable[str]) -> bool:
    """False if all are turns, which only their own conversation quotes."""
    return any(not turn_numbers([name]) for name in references)


def replies_in(references: Iterable[str]) -> set[str]:
    return {name for name in references if name.startswith(of_reply(""))}


def customers_in(references: Iterable[str]) -> set[str]:
    """Those of the references that name a namespace."""
    return {name for name in references if name.startswith("namespace:") and not is_document(name)}


def turn_numbers(references: Iterable[str]) -> list[int]:
    names = (name for name in references if name.startswith("turn:") and not is_document(name))
    return [int(name.removeprefix("turn:"), 16) for name in names]


def memory_keys(references: Iterable[str]) -> tuple[str, ...]:
    names = {name for name in references if name.startswith("memory:") and not is_document(name)}
    return tuple(sorted(name.removeprefix("memory:") for name in names))
