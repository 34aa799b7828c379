"""Memory's part in one question: what it brings beforehand, and what it keeps afterwards."""

import re
from collections.abc import Iterable, Sequence

from caselore.core.records import Answer, Hit, Turn
from caselore.memory import references
from caselore.memory.long_term import LongTerm
from caselore.memory.meaning import Cue, Meaning
from caselore.memory.records import Memory
from caselore.memory.storage import Storage
from caselore.memory.stores.protocol import Selection, visible_to
from caselore.memory.thread import Thread
from caselore.retrieval.analyser import analyse
from caselore.retrieval.withdrawals import Withdrawals

CITED = 0.5  # what a citation adds to a memory's weight
FEEDBACK = 1.0  # what "helpful" adds, and "not helpful" takes away
_SHARE_OF_BEST = 0.6  # beside a clear match, a faint one is noise
_CITATION = re.compile(r" (?:\[\d+(?:, ?\d+)*\])+")


class Exchange:
    def __init__(
        self,
        storage: Storage,
        meaning: Meaning,
        long_term: LongTerm,
        *,
        question: str,
        user: str | None,
        conversation: str | None,
        namespaces: Sequence[str],
    ) -> None:
        """The question is already redacted."""
        self._storage, self._long_term = storage, long_term
        self._question, self._user = question, user
        self._conversation, self._namespaces = conversation, namespaces
        self._cue = Cue(question, meaning.mode)
        key = references.of_conversation(user, conversation) if conversation else None
        self._thread = Thread(storage, meaning, key) if key else None

    def window_and_summary(self) -> tuple[tuple[Turn, ...], str]:
        return self._thread.window_and_summary() if self._thread else ((), "")

    def memories(self) -> tuple[Hit, ...]:
        """The best few of the recalled turns and memories, none repeating another."""
        if not (wanted := self._storage.settings.memory.recalled):
            return ()
        hits = self._thread.recall(self._cue) if self._thread else []
        for namespace in self._namespaces:
            hits += map(_as_source, self._long_term.recall(namespace, self._cue, self._user))
        asked = self._cue.terms
        # The user's earlier words, said again, tell nobody anything.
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
        if answer.method == "generated":  # the model also read the earlier answers
            drawn_from |= {name for item in self._thread.turns for name in item.drawn_from}
        turns = [(Turn("user", self._question), set[str]())]
        text = _CITATION.sub("", answer.answer) or (answer.notice.message if answer.notice else "")
        if text and not self._erased_meanwhile([hit.doc_id for hit in used]):
            turns.append((Turn("assistant", self._storage.redact(text)), drawn_from))
        self._storage.conversations.append(self._conversation, self._user, self._namespaces, turns)

    def _still_stored(self, sources: Iterable[str]) -> list[Memory]:
        return memories_among(self._storage, sources, self._namespaces, self._user)

    def _erased_meanwhile(self, sources: Sequence[str]) -> bool:
        if len(self._still_stored(sources)) < len(references.memory_keys(sources)):
            return True
        return not Withdrawals.load(self._storage.home).erased.isdisjoint(sources)


def memories_among(
    storage: Storage, sources: Iterable[str], namespaces: Sequence[str], user: str | None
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
