"""What a conversation brings to its next question: a window, a summary and recalled turns."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from caselore.core.records import Hit, Turn
from caselore.core.vectors import Floats
from caselore.memory import references
from caselore.memory.conversations import StoredTurn
from caselore.memory.llm_summariser import LlmSummariser
from caselore.memory.meaning import Cue, Meaning
from caselore.memory.statements import clip, statements_of
from caselore.memory.storage import Storage
from caselore.memory.summarisers import Extractive
from caselore.models.encoder import Encoder
from caselore.models.endpoint_encoder import estimate_tokens
from caselore.models.llm import load_llm
from caselore.retrieval.analyser import analyse


class Thread:
    """One conversation, as it stood when a question was asked."""

    def __init__(self, storage: Storage, meaning: Meaning, key: str) -> None:
        self._storage, self._meaning, self._key = storage, meaning, key
        self._settings = storage.settings.memory
        self.turns = storage.conversations.turns(key)

    def window_and_summary(self) -> tuple[tuple[Turn, ...], str]:
        """The newest turns that fit, and a summary of all before them, brought up to date."""
        strategies, said = self._settings.strategies, [item.turn for item in self.turns]
        budget = self._settings.window_tokens if "window" in strategies else 0
        start = _window_start(said, budget)
        if not start or "summary" not in strategies:
            return _fitted(said[start:], budget), ""

        done = sum(item.summarised for item in self.turns)
        stored = self._storage.conversations.get(self._key)
        summary = stored.summary if stored else ""
        if start > done:
            plain = self._settings.summariser in ("extractive", "passthrough")
            if not plain and (model := load_llm(self._storage.settings.llm)):
                # Each call keeps the rep waiting, so make room for several more turns at once.
                start = max(start, _window_start(said, budget // 2))
                summariser = LlmSummariser(model, self._storage.settings)
                summary = summariser.roll(summary, said[done:start], said[:start])
            else:
                extractive = Extractive(self._settings.summary_tokens, estimate_tokens)
                summary = extractive.text(said[:start])
            summary = self._storage.redact(summary)
            self._storage.conversations.set_summary(self._key, summary, self.turns[:start])
        return _fitted(said[max(start, done) :], budget), summary

    def recall(self, cue: Cue) -> list[Hit]:
        """What the user stated that bears on the question.

        The window is searched too, because an answer can quote only what is among its sources.
        """
        if "recall" not in self._settings.strategies:
            return []
        told = [(item, statements_of(item.turn.text)) for item in self.turns if _is_users(item)]
        flat = [(item, text) for item, statements in told for text in statements]
        if not flat:
            return []
        similarity = self._meaning.attempt(lambda encoder: self._similarity(encoder, told, cue))
        relevance = cue.relevance([set(analyse(text)) for _, text in flat], similarity)
        return [
            Hit(
                doc_id=references.of_turn(item.number),
                chunk_id=f"{references.of_turn(item.number)}#{row}",
                score=round(float(score), 4),
                title="Earlier in this conversation",
                text=text,
                kind="memory",
                updated_at=item.said_at,
            )
            # Newest first, so that a correction comes before what it corrects.
            for row, ((item, text), score) in reversed(
                [*enumerate(zip(flat, relevance, strict=True))]
            )
            if score > 0 and score >= self._settings.min_score
        ]

    def _similarity(
        self, encoder: Encoder, told: Sequence[tuple[StoredTurn, list[str]]], cue: Cue
    ) -> Floats:
        probe = cue.probe(encoder)
        vector = probe.vector
        blobs = {item.number: item.vectors or b"" for item, _ in told}
        stale = {
            item.number: statements
            for item, statements in told
            if statements
            and (item.encoder, len(blobs[item.number]))
            != (encoder.identity, len(statements) * vector.nbytes)
        }
        if stale:
            fresh = encoder.embed_documents([text for texts in stale.values() for text in texts])
            pieces = np.split(fresh.astype("<f4"), [*accumulate(map(len, stale.values()))][:-1])
            made = {number: piece.tobytes() for number, piece in zip(stale, pieces, strict=True)}
            self._storage.conversations.set_vectors(encoder.identity, made)
            blobs |= made
        joined = b"".join(blobs[item.number] for item, statements in told if statements)
        cosines: Floats = np.frombuffer(joined, "<f4").reshape(-1, len(vector)) @ vector
        return probe.similarity(cosines)


def _is_users(item: StoredTurn) -> bool:
    return item.turn.role == "user"


def _window_start(turns: Sequence[Turn], budget: int) -> int:
    """Where the window opens: at a question, and never after the last one."""
    start, used = len(turns), 0
    for position in reversed(range(len(turns) if budget else 0)):
        used += estimate_tokens(turns[position].text)
        if used > budget and start < len(turns):
            break
        if turns[position].role == "user":
            start = position
    return start


def _fitted(turns: Sequence[Turn], budget: int) -> tuple[Turn, ...]:
    """The turns, with the longest cut short if one exchange is over the budget by itself."""
    fitted = list(turns)
    by_size = sorted(range(len(turns)), key=lambda n: estimate_tokens(turns[n].text))
    for done, position in enumerate(by_size):
        turn = turns[position]
        text = clip(turn.text, budget // (len(turns) - done), estimate_tokens)
        if sum(estimate_tokens(turns[n].text) for n in by_size[done:]) <= budget:
            break
        fitted[position] = Turn(turn.role, text)
        budget -= estimate_tokens(text)
    return tuple(fitted)
