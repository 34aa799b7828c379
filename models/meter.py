"""Counting a language model's tokens in the home, and keeping to the daily limit."""

from caselore.core.home import Home
from caselore.core.records import LlmUsage
from caselore.core.settings.answering import LlmSettings
from caselore.state.tokens import Purpose, TokenCounts

_SHARE_FOR_OTHERS = 0.9  # the rest is kept for reps


class Meter:
    """Every process that uses a home counts towards its one limit."""

    def __init__(self, home: Home, settings: LlmSettings, purpose: Purpose) -> None:
        self._counts, self._limit, self._purpose = TokenCounts(home), settings.daily_tokens, purpose

    def refusal(self, *, is_urgent: bool) -> str | None:
        """Why no more may be spent, if that is so."""
        if self._limit is None:
            return None
        spent = self._counts.spent_today()
        limit = f"The {self._limit:,} tokens for today (llm.daily_tokens)"
        if spent >= self._limit:
            return f"{limit} are spent. The count starts again at 00:00 UTC."
        if not is_urgent and spent >= _SHARE_FOR_OTHERS * self._limit:
            return f"{limit} are nearly spent, and the rest is kept for reps."
        return None

    def add(self, usage: LlmUsage) -> None:
        self._counts.add(self._purpose, usage)
