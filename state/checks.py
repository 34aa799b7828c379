"""Checking what callers give, before anything is stored or deleted."""

import re
from collections.abc import Sequence
from datetime import datetime

from caselore.core.clock import timestamp
from caselore.core.dates import parse_timestamp
from caselore.core.errors import UsageError
from caselore.state.references import distinct

MAX_NAME = 200
MAX_TEXT = 100_000
_SPACE = re.compile(r"[^\S\n\r\v\f\x1c-\x1f\x85\u2028\u2029]")


def check_names(**names: str | None) -> None:
    """Refuse a name that is too long or empty: an unset shell variable would widen a delete."""
    for what, name in names.items():
        if name is None:
            continue
        if what == "namespace" and isinstance(name, str):
            name = _SPACE.sub(" ", name)  # a pasted name can hold a tab or a no-break space
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise UsageError(f"The {what} is empty or unprintable; give it a plain name.")
        if len(name) > MAX_NAME:
            raise UsageError(f"The {what} is too long; use at most {MAX_NAME} characters.")


def check_namespace(namespace: str, **names: str | None) -> None:
    check_names(namespace=namespace or "", **names)


def checked_namespaces(namespaces: Sequence[str]) -> tuple[str, ...]:
    listed = [namespaces] if isinstance(namespaces, str) else list(namespaces)
    for namespace in listed:
        check_namespace(namespace)
    return tuple(distinct(listed))


def check_choice(what: str, choice: str | None, choices: tuple[str, ...]) -> None:
    if choice is not None and choice not in choices:
        raise UsageError(f"There is no {what} {choice!r}; use one of: {', '.join(choices)}.")


def check_counts(least: int, **counts: float | None) -> None:
    for what, count in counts.items():
        if count is not None and not least <= count < 2**62:
            raise UsageError(f"{what} cannot be {count}; give a number from {least} up.")


def checked_date(date: str | datetime) -> str:
    if isinstance(date, datetime):
        return timestamp(date)
    if parsed := parse_timestamp(date):
        return parsed
    raise UsageError(f"{date!r} is not a clear date; write it as 2026-03-31 or 2026-03-31T14:00Z.")
