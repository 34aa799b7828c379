"""A question prepared for searching. It is analysed and embedded once, however often it is used."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Self

from caselore.core.errors import ModelError, UsageError
from caselore.core.records import Turn
from caselore.core.text import first_words, valid_text
from caselore.core.text.limits import check_length, shortened
from caselore.core.text.ticket import question_in
from caselore.core.vectors import Floats, Mask, Rows
from caselore.retrieval.analyser import analyse
from caselore.retrieval.follow_ups import (
    article_behind,
    is_new_topic,
    leans_on_history,
    previous_exchange,
)
from caselore.retrieval.snapshot import Snapshot
from caselore.retrieval.spelling import vocabulary_of

Redact = Callable[[str], str]

_CONTEXT_WORDS = 60
_TURNS_USED = 10


def check_query(text: str) -> None:
    if not text.strip():
        raise UsageError("The query is empty; give a question or paste a ticket.")
    check_length(text)


def _as_read(turn: Turn) -> Turn:
    text = shortened(valid_text(turn.text))
    return Turn(turn.role, question_in(text) if turn.role == "user" else text)


class Query:
    def __init__(self, text: str, snapshot: Snapshot, redact: Redact) -> None:
        self.text = text
        self.terms = analyse(text)
        self.written = text  # before its typos were corrected
        self.context: Query | None = None  # the exchange that this question follows
        self.history: Sequence[Turn] = ()
        self.rerank_scores: dict[str, dict[str, float]] = {}
        self._snapshot, self._redact = snapshot, redact
        self._vector: Floats | None = None

    @classmethod
    def prepare(
        cls,
        text: str,
        snapshot: Snapshot,
        redact: Redact,
        history: Sequence[Turn] = (),
        *,
        keywords_only: bool = False,
    ) -> Self:
        """The newest message of a question or ticket, spelt as the knowledge spells it.

        With `keywords_only`, the encoder is never loaded.
        """
        text = shortened(text)  # a stored ticket, or one that redaction lengthened, is not refused
        check_query(text)
        message = question_in(valid_text(text))

        def is_word(word: str) -> bool:
            """A tokenizer has a token of its own for each common word, and none for a typo."""
            count = snapshot.encoder.count_tokens
            return count(f"a {word}") - count("a") == 1

        corrected = vocabulary_of(snapshot).corrected(message, None if keywords_only else is_word)
        query = cls(corrected, snapshot, redact)
        query.written = message
        if history and not is_new_topic(message):
            query.history = [_as_read(turn) for turn in history[-_TURNS_USED:]]
            if exchange := previous_exchange(query.history):
                query.context = cls(exchange, snapshot, redact)
        return query

    def narrowed(self, text: str, written: str | None = None) -> "Query":
        """A query for a part of this one's text, which was typed as `written`."""
        if text == self.text:
            return self
        part = Query(text, self._snapshot, self._redact)
        part.written = written or text
        return part

    def is_known(self, term: str) -> bool:
        """Whether any passage of the knowledge holds a term."""
        return bool(self._snapshot.bm25.frequency(term))

    @cached_property
    def redacted(self) -> str:
        return self._redact(self.written)

    @cached_property
    def keywords(self) -> list[str]:
        """What BM25 looks for: the terms, and their plurals and compounds in the knowledge."""
        typed = self.terms if self.written == self.text else analyse(self.written)
        vocabulary = vocabulary_of(self._snapshot)
        relatives = dict.fromkeys(
            [*vocabulary.relatives(typed), *vocabulary.irregular_forms(self.written)]
        )
        return [*self.terms, *(term for term in relatives if term not in self.terms)]

    @property
    def vector(self) -> Floats:
        if self._vector is None:
            manifest = self._snapshot.manifest
            leaves_machine = manifest.recipe.embedding.endpoint is not None
            text = self._redact(self.text) if leaves_machine else self.text
            vector = self._snapshot.encoder.embed_queries([text])[0]
            if len(vector) != manifest.dimensions:
                raise ModelError(
                    f"The model now gives {len(vector)} dimensions and the snapshot has "
                    f"{manifest.dimensions}; set embedding.model to its new name and ingest again."
                )
            self._vector = vector
        return self._vector

    @property
    def in_context(self) -> "Query":
        """The question after the one before it, or itself if its wording stands alone."""
        return self._joined or self

    @cached_property
    def _joined(self) -> "Query | None":
        if not (self.history and leans_on_history(self.text)):
            return None
        asked = [turn.text for turn in self.history if turn.role == "user"]
        earlier = [first_words(text, _CONTEXT_WORDS) for text in asked[-1:]]
        last = self.history[-1]
        if last.role == "assistant" and (article := article_behind(last.text, self._snapshot)):
            earlier.append(f"{article.title}.")
        return Query(" ".join([*earlier, self.text]), self._snapshot, self._redact)

    def nearest(self, allowed: Mask | None) -> Callable[[int], Rows]:
        """A function that gives the nearest allowed rows."""
        return partial(self._snapshot.vectors.nearest, self.vector, self.scan, allowed)

    @cached_property
    def bm25_scores(self) -> Floats:
        """Every row's BM25 score, with the snapshot's own parameters."""
        return self._snapshot.bm25.scores(self.keywords)

    @cached_property
    def scan(self) -> Floats:
        """A score for every row, in the order of their cosines or very nearly."""
        return self._snapshot.vectors.scan(self.vector)
