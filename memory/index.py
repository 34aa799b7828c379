"""The memories that one user sees in one namespace, prepared for ranking."""

import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from caselore.core.settings.memory import MemorySettings
from caselore.core.vectors import Floats
from caselore.memory.keywords import Keywords
from caselore.memory.records import Memory
from caselore.retrieval.analyser import analyse

_ASKS = re.compile("[?？؟]")
_DAY = 86_400
_MAX_WEIGHT = 10.0
_WEIGHT_EFFECT = 0.2  # the most that a weight adds to a score, or takes from it
# The share of its score that a turn passes to each turn at these distances.
_SHARES = {-2: 0.15, -1: 0.2, 1: 0.15, 2: 0.15}
_REPLY_SHARE = 0.35  # more, from a question to its reply, which seldom repeats the subject
_CONVERSATION_SHARE = 0.4  # from a conversation's best turn to all of its turns
_STAND_IN = 0.5  # a missing neighbour counts as this much of the record's own score


class Index:
    def __init__(self, memories: Sequence[Memory], revision: str, earlier: "Index | None") -> None:
        """`memories` are oldest first. Texts that `earlier` holds are not analysed again."""
        self.memories, self.revision = memories, revision
        known = earlier._terms if earlier else {}
        texts = [_searched_text(memory) for memory in memories]
        self._terms: dict[str, Counter[str]] = {
            text: known.get(text) or Counter(analyse(text))
            for text in {*texts, *(memory.text for memory in memories)}
        }
        self.keywords = Keywords([self._terms[text] for text in texts])
        self.own_terms = [self._terms[memory.text].keys() for memory in memories]
        self.encoders = {memory.encoder for memory in memories}
        self._rows = {memory.key: row for row, memory in enumerate(memories)}
        self._created = np.array([_seconds(memory.created_at) for memory in memories])
        self._used = np.array([_seconds(m.used_at or m.created_at) for m in memories])
        self._weights = np.array([memory.weight for memory in memories])

        threads: dict[object, int] = {}
        numbers = [threads.setdefault(_thread(m), len(threads)) for m in memories]
        self._order = np.argsort(np.array(numbers, np.intp), kind="stable")
        self._threads = np.array(numbers, np.intp)[self._order]
        self._asks = np.array([bool(_ASKS.search(memories[row].text)) for row in self._order])

    def by_row(self, values: Mapping[str, float], missing: float) -> Floats:
        rows = np.full(len(self.memories), missing, np.float32)
        for key, value in values.items():
            if key in self._rows:  # else it was stored a moment ago
                rows[self._rows[key]] = value
        return rows

    def in_context(self, scores: Floats) -> Floats:
        """Let turns share their scores with their neighbours. The scale stays 0 to 1."""
        own, threads = scores[self._order], self._threads
        best = np.zeros(len(own), np.float32)
        np.maximum.at(best, threads, own)
        total = own + _CONVERSATION_SHARE * best[threads]
        for distance, share in _SHARES.items():
            total += share * self._passed(own, distance, _STAND_IN * own)
        replies = self._passed(own * self._asks, 1, np.zeros_like(own))
        total += _REPLY_SHARE * replies
        shared = np.empty_like(scores)
        # Being in the same conversation as a match does not make a match.
        shared[self._order] = np.where((own > 0) | (replies > 0), total, 0)
        return shared / (1 + _CONVERSATION_SHARE + _REPLY_SHARE + sum(_SHARES.values()))

    def standing(self, settings: MemorySettings) -> Floats:
        """The factor for each record's age and weight; 1 for a new one."""
        recency = _fading(self._created, settings)
        weights = self._weights * _fading(self._used, settings)
        by_weight = 1 + _WEIGHT_EFFECT * (weights - 1) / (weights + 1)
        return np.asarray((1 - settings.recency_weight * (1 - recency)) * by_weight, np.float32)

    def _passed(self, values: Floats, distance: int, otherwise: Floats) -> Floats:
        givers = np.arange(len(values)) - distance
        inside = np.clip(givers, 0, len(values) - 1)
        present = (givers == inside) & (self._threads[inside] == self._threads)
        return np.where(present, values[inside], otherwise)


def changed_weight(memory: Memory, change: float, settings: MemorySettings) -> float:
    """The weight that is left of a record's today, plus a change."""
    left = memory.weight * _fading(
        np.array(_seconds(memory.used_at or memory.created_at)), settings
    )
    return round(float(np.clip(left + change, 0, _MAX_WEIGHT)), 4)


def _fading(since: Floats, settings: MemorySettings) -> Floats:
    days = np.maximum(time.time() - since, 0) / _DAY
    return np.asarray(0.5 ** (days / settings.half_life_days), np.float32)


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def _thread(memory: Memory) -> object:
    in_thread = memory.conversation and memory.kind == "episodic" and not memory.said
    return (memory.user, memory.conversation) if in_thread else memory.key


def _searched_text(memory: Memory) -> str:
    if not (memory.metadata or memory.said):
        return memory.text
    labels = [memory.metadata.get(name) for name in ("topics", "entities")]
    words = [str(word) for label in labels if isinstance(label, list) for word in label]
    return "\n".join([memory.text, *words, *(turn.text for turn in memory.said)])
