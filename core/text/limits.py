"""The one limit on the length of a ticket, and of each turn of its history."""

from caselore.core.errors import UsageError

MAX_CHARACTERS = 50_000
TURNS_READ = 50  # of a history, counted from its end

_GAP = "\n\n[…]\n\n"


def check_length(text: str, what: str = "The text") -> None:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"{what} has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Leave out the old thread, or the middle of a long log."
        )


def shortened(text: str, limit: int = MAX_CHARACTERS) -> str:
    """The text, less its middle if it is too long: a question comes before a log, or after it."""
    if len(text) <= limit:
        return text
    end = limit // 5
    return f"{text[: limit - end - len(_GAP)]}{_GAP}{text[-end:]}"
