"""How long-running work reports on itself."""

from collections.abc import Callable

# Called with a stage's name, how many items are done, and how many there are if that is known.
Progress = Callable[[str, int, int | None], None]


def no_progress(stage: str, done: int, total: int | None) -> None:
    """Report nowhere."""
