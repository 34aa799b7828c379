"""The tokens that language models have read and written, by UTC day and by purpose."""

from collections import Counter
from typing import Any, Literal

from caselore.core.clock import timestamp
from caselore.core.database import StorageError
from caselore.core.home import Home
from caselore.core.records import LlmUsage
from caselore.state.table import Table

Purpose = Literal["answers", "summaries", "judge", "evaluation"]

_MIGRATIONS = [
    [
        """CREATE TABLE llm_tokens (
            day TEXT NOT NULL, purpose TEXT NOT NULL, calls INTEGER NOT NULL,
            prompt_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL,
            PRIMARY KEY (day, purpose)
        )"""
    ]
]
# It names nobody. A restore does not give back what has been spent.
LLM_TOKENS = Table(name="llm_tokens", migrations=_MIGRATIONS, survives_restore=True)

# Tokens that a full disk kept out of the table, by home and day. The daily limit counts them.
_unstored: Counter[tuple[Home, str]] = Counter()


class TokenCounts:
    def __init__(self, home: Home) -> None:
        self._home, self._database = home, LLM_TOKENS.open(home)

    def add(self, purpose: Purpose, usage: LlmUsage) -> None:
        try:
            self._database.execute(
                "INSERT INTO llm_tokens VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (day, purpose) "
                "DO UPDATE SET calls = calls + ?3, prompt_tokens = prompt_tokens + ?4, "
                "completion_tokens = completion_tokens + ?5",
                [_today(), purpose, usage.calls, usage.prompt_tokens, usage.completion_tokens],
            )
        except StorageError:
            _unstored[self._home, _today()] += usage.prompt_tokens + usage.completion_tokens

    def spent_today(self) -> int:
        sql = "SELECT total(prompt_tokens + completion_tokens) FROM llm_tokens WHERE day = ?"
        return int(self._database.query(sql, [_today()])[0][0]) + _unstored[self._home, _today()]

    def since(self, day: str) -> list[dict[str, Any]]:
        """A row for each day and purpose on which any were spent, the oldest first."""
        sql = "SELECT * FROM llm_tokens WHERE day >= ? ORDER BY day, purpose"
        return [dict(row) for row in self._database.query(sql, [day])]


def _today() -> str:
    return timestamp()[:10]
