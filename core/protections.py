"""Telling when caselore.toml has lost its end, and with it a setting that keeps something private.

Such a file can be valid, and is then no different from one whose last lines were deleted on
purpose. So whoever means it says so, with a last line that a cut would have taken.
"""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

END_LINE = "# end"
_RULES = (("redaction", "patterns"), ("redaction", "phone_regions"))

Setting = tuple[str, ...]


def has_lost_protection(text: str, whole: str) -> bool:
    """Whether `text` lacks the end of `whole`, and a protection that it had."""
    if text != whole and not text.rstrip().endswith(END_LINE):
        with suppress(tomllib.TOMLDecodeError):  # whoever loads it reports that
            return bool(protections(whole) - protections(text)) and lacks_end(text, whole)
    return False


def protections(text: str) -> set[Setting]:
    """The redaction patterns, the phone regions and the internal sources that are set."""
    return {
        path
        for path, value in _settings(tomllib.loads(text))
        if path[:2] in _RULES or (path[0], path[-1], value) == ("sources", "audience", "internal")
    }


def lacks_end(text: str, whole: str) -> bool:
    """Whether `text` is only the start of `whole`, or is without its last setting."""
    if whole.startswith(text) and text.strip() != whole.strip():
        return True
    now, before = (dict(_settings(tomllib.loads(each))) for each in (text, whole))
    return bool(before) and next(reversed(before)) not in now


def _settings(table: dict[str, Any], *above: str) -> Iterator[tuple[Setting, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _settings(value, *above, key)
        else:
            yield (*above, key), value
