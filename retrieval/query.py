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
from caselore.retrieval.follow_ups import leans_on_history, previous_exchange
from caselore.retrieval.snapshot import Snapshot
from caselore.retrieval.spelling import vocabulary_of

Redact = Callable[[str], str]

_CONTEXT_WORDS = 60


def check_query(text: str) -> None:
    if not text.strip():
        raise UsageError("The query is empty; give a question or paste a ticket.")
    check_length(text)


class Query:
    def __init__(self, text: str, snapshot: Snapshot, redact: Redact) -> None:
        self.text = text
        self.terms = analyse(text)
        self.written = text  # before its typos were corrected
        self.context: Query | None = None  # the exchange that this question follows
        self.previous_question = ""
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
        if exchange := valid_text(previous_exchange(history)):
            query.context = cls(exchange, snapshot, redact)
            asked = [turn.text for turn in history if turn.role == "user"]
            query.previous_question = valid_text(asked[-1]) if asked else ""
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
        relatives = vocabulary_of(self._snapshot).relatives(typed)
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
        if not (self.previous_question and leans_on_history(self.text)):
            return None
        earlier = first_words(question_in(self.previous_question), _CONTEXT_WORDS)
        return Query(f"{earlier} {self.text}", self._snapshot, self._redact)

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
