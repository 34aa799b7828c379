"""Finding the saved replies that a text repeats, where it was stored without its origin."""

import re
import sqlite3
from collections import Counter

from caselore.state.references import of_reply

_FEWEST_WORDS = 4  # a greeting or a thank-you is nobody's own


class Repeats:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._holding: dict[tuple[str, ...], list[str]] = {}
        self._about: dict[str, tuple[str, int]] = {}
        if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'replies'").fetchone():
            for id, text, offered_at in db.execute("SELECT id, text, offered_at FROM replies"):
                self._about[id] = offered_at, sum(map(len, own := _sentences(text)))
                for sentence in own:
                    self._holding.setdefault(sentence, []).append(id)

    def within(self, text: str, written_at: str) -> set[str]:
        """The references of earlier replies that share half of their words, or of the text's."""
        sentences, shared = _sentences(text), Counter[str]()
        for sentence in sentences:
            shared.update(dict.fromkeys(self._holding.get(sentence, ()), len(sentence)))
        return {
            of_reply(id)
            for id, words in shared.items()
            if self._about[id][0] <= written_at
            and 2 * words >= min(self._about[id][1], sum(map(len, sentences)))
        }


def _sentences(text: str) -> set[tuple[str, ...]]:
    found = (re.findall(r"\w+", part) for part in re.split(r"[.!?]\s|\n", text.casefold()))
    return {tuple(words) for words in found if len(words) >= _FEWEST_WORDS}
