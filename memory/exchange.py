"""Memory's part in one question: the window, summary and memories it brings, and what it keeps."""

import re
from collections.abc import Generator, Iterable, Sequence
from itertools import accumulate

import numpy as np

from caselore.core.records import Answer, Hit, Turn
from caselore.core.vectors import Floats
from caselore.memory.conversations import StoredTurn
from caselore.memory.recall import LongTerm
from caselore.memory.records import TEAM, Memory
from caselore.memory.similarity import Embedder, MemoryQuery
from caselore.memory.statements import clip, statements_of
from caselore.memory.storage import MemoryStorage
from caselore.memory.stores.protocol import Selection, visible_to
from caselore.memory.summarise import Extractive, LlmSummariser
from caselore.models.chat import Waiting
from caselore.models.encoder import Encoder
from caselore.models.endpoint_encoder import estimate_tokens
from caselore.models.llm import load_llm
from caselore.models.meter import Meter
from caselore.retrieval.analyser import analyse
from caselore.state import references
from caselore.state.checks import checked_namespaces
from caselore.state.ledger import Withdrawals


class Thread:
    """One conversation, as it stood when a question was asked."""

    def __init__(self, storage: MemoryStorage, embedder: Embedder, key: str) -> None:
        self._storage, self._embedder, self._key = storage, embedder, key
        self._settings = storage.settings.memory
        self.turns = storage.conversations.turns(key)

    def window_and_summary(self) -> Generator[Waiting, None, tuple[tuple[Turn, ...], str]]:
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
            llm = self._storage.settings.llm
            meter = Meter(self._storage.home, llm, "summaries")
            if not plain and (model := load_llm(llm, meter)):
                # Each call keeps the rep waiting, so make room for several more turns at once.
                start = max(start, _window_start(said, budget // 2))
                summariser = LlmSummariser(model, self._storage.settings)
                summary = yield from summariser.roll(summary, said[done:start], said[:start])
            else:
                extractive = Extractive(self._settings.summary_tokens, estimate_tokens)
                summary = extractive.text(said[:start])
            summary = self._storage.redact(summary)
            self._storage.conversations.set_summary(self._key, summary, self.turns[:start])
        return _fitted(said[max(start, done) :], budget), summary

    def recall(self, query: MemoryQuery) -> list[Hit]:
        """What the user stated that bears on the question.

        The window is searched too, because an answer can quote only what is among its sources.
        """
        if "recall" not in self._settings.strategies:
            return []
        told = [(item, statements_of(item.turn.text)) for item in self.turns if _is_users(item)]
        flat = [(item, text) for item, statements in told for text in statements]
        if not flat:
            return []
        similarity = self._embedder.attempt(lambda encoder: self._similarity(encoder, told, query))
        relevance = query.relevance([set(analyse(text)) for _, text in flat], similarity)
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
        self, encoder: Encoder, told: Sequence[tuple[StoredTurn, list[str]]], query: MemoryQuery
    ) -> Floats:
        calibration = query.calibration(encoder)
        vector = calibration.vector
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
        return calibration.similarity(cosines)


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


CITED = 0.5  # what a citation adds to a memory's weight
FEEDBACK = 1.0  # what "helpful" adds, and "not helpful" takes away
_SHARE_OF_BEST = 0.6  # beside a clear match, a faint one is noise
_CITATION = re.compile(r" (?:\[\d+(?:, ?\d+)*\])+")


class Exchange:
    def __init__(
        self,
        storage: MemoryStorage,
        embedder: Embedder,
        long_term: LongTerm,
        *,
        question: str,
        user: str | None,
        conversation: str | None,
        namespaces: Sequence[str],
        team_notes: bool = False,
    ) -> None:
        """The question is already redacted. Team notes are recalled, but own no conversation."""
        self._recalled = checked_namespaces([*namespaces, TEAM] if team_notes else namespaces)
        self._storage, self._long_term = storage, long_term
        self._question, self._user = question, user
        self._conversation, self._namespaces = conversation, namespaces
        self._query = MemoryQuery(question, embedder.mode)
        key = references.of_conversation(user, conversation) if conversation else None
        self._thread = Thread(storage, embedder, key) if key else None

    def window_and_summary(self) -> Generator[Waiting, None, tuple[tuple[Turn, ...], str]]:
        return (yield from self._thread.window_and_summary()) if self._thread else ((), "")

    def memories(self) -> tuple[Hit, ...]:
        """The best few of the recalled turns and memories, none repeating another."""
        if not (wanted := self._storage.settings.memory.recalled):
            return ()
        hits = self._thread.recall(self._query) if self._thread else []
        for namespace in self._recalled:
            hits += map(_as_source, self._long_term.recall(namespace, self._query, self._user))
        asked = self._query.terms
        # Leave out an earlier turn whose words are all in this question: it adds nothing.
        hits = [
            hit
            for hit in hits
            if hit.metadata.get("kind") == "semantic" or not asked.issuperset(analyse(hit.text))
        ]
        least = _SHARE_OF_BEST * max((hit.score for hit in hits), default=0)
        chosen: list[Hit] = []
        covered: list[set[str]] = []
        # A summary says what its parts say, at greater length, so they come first.
        for hit in sorted(hits, key=lambda hit: (_is_summary(hit), -hit.score)):
            terms = set(analyse(hit.text))
            repeats = any(seen <= terms if _is_summary(hit) else seen == terms for seen in covered)
            if len(chosen) < wanted and hit.score >= least and not repeats:
                chosen.append(hit)
                covered.append(terms)
        return tuple(sorted(chosen, key=lambda hit: -hit.score))

    def keep(self, answer: Answer) -> None:
        """Add the exchange to the conversation, and credit the memories that were cited."""
        numbers = {number for sentence in answer.sentences for number in sentence.citations}
        cited = [answer.sources[number - 1] for number in sorted(numbers)]
        self._long_term.reweigh(self._still_stored(hit.doc_id for hit in cited), CITED)
        if not (self._conversation and self._thread):
            return
        used = answer.sources if answer.method == "generated" else cited
        drawn_from = {hit.doc_id for hit in used}
        for hit in used:
            if hit.kind == "memory" and "namespace" in hit.metadata:
                drawn_from.add(references.of_namespace(hit.metadata["namespace"]))
                if hit.metadata["user"]:
                    drawn_from.add(references.of_owner(self._user))
        if answer.approved_reply:
            drawn_from.add(references.of_reply(answer.approved_reply.id))
        if answer.method == "generated":  # the model also read the earlier answers
            drawn_from |= {name for item in self._thread.turns for name in item.drawn_from}
        turns = [(Turn("user", self._question), set[str]())]
        text = _CITATION.sub("", answer.answer) or (answer.notice.message if answer.notice else "")
        if text and not self._erased_meanwhile([hit.doc_id for hit in used]):
            turns.append((Turn("assistant", self._storage.redact(text)), drawn_from))
        self._storage.conversations.append(
            self._conversation, self._user, self._namespaces, turns, answer.id
        )

    def _still_stored(self, sources: Iterable[str]) -> list[Memory]:
        return memories_among(self._storage, sources, self._recalled, self._user)

    def _erased_meanwhile(self, sources: Sequence[str]) -> bool:
        if len(self._still_stored(sources)) < len(references.memory_keys(sources)):
            return True
        return not Withdrawals.load(self._storage.home).erased.isdisjoint(sources)


def memories_among(
    storage: MemoryStorage, sources: Iterable[str], namespaces: Sequence[str], user: str | None
) -> list[Memory]:
    """The stored memories among an answer's sources."""
    keys = references.memory_keys(sources)
    selections = [Selection(namespace=n, users=visible_to(user), keys=keys) for n in namespaces]
    return [memory for s in selections if keys for memory in storage.store.find(s)]


def _is_summary(hit: Hit) -> bool:
    return hit.metadata.get("role") == "summary"


def _as_source(memory: Memory) -> Hit:
    names = ("id", "namespace", "kind", "user", "conversation")
    return Hit(
        doc_id=references.of_memory(memory.key),
        chunk_id=references.of_memory(memory.key),
        score=memory.score or 0.0,
        title=f"Remembered in {memory.namespace}",
        text=memory.text,
        kind="memory",
        updated_at=memory.created_at,
        metadata={**memory.metadata, **{name: getattr(memory, name) for name in names}},
    )
