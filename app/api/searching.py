"""Searching and reading the live knowledge."""

from collections.abc import Iterator

from caselore.api.base import Base, History, for_outsiders, turns_of
from caselore.core.records import Filter, Hit, Mode
from caselore.retrieval.knowledge import Scope
from caselore.retrieval.query import Query, check_query
from caselore.retrieval.search import search, with_choices


class Searching(Base):
    def search(
        self,
        query: str,
        *,
        mode: Mode | None = None,
        k: int = 10,
        rerank: bool | None = None,
        filter: Filter | None = None,
        history: History = (),
        public_only: bool = False,
    ) -> list[Hit]:
        """The best passage of each of the k best documents. The query can be a whole ticket."""
        check_query(query)
        settings = with_choices(self._settings.search, mode, rerank)
        scope = Scope.of(filter, public_only=public_only)
        knowledge = self._live.current()
        prepared = Query.prepare(query, knowledge.snapshot, self._redact, turns_of(history))
        hits = [match.hit for match in search(knowledge, prepared, settings, k=k, scope=scope)]
        return [for_outsiders(hit) for hit in hits] if public_only else hits

    def warm_up(self) -> None:
        """Load the live snapshot and every configured model, so that no question waits for them."""
        from caselore.answer.answering import load_models

        load_models(self._live.current(), self._settings)
        self._redact("ready")
        self.search("ready", k=1)

    def document(self, doc_id: str, *, public_only: bool = False) -> list[Hit]:
        """One document's passages, in reading order."""
        hits = self._live.current().document(doc_id, public_only=public_only)
        return [for_outsiders(hit) for hit in hits] if public_only else hits

    def export(self, *, filter: Filter | None = None) -> Iterator[Hit]:
        """Every live passage."""
        return self._live.current().passages(Scope.of(filter))
