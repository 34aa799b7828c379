"""Asking questions, and saying whether the answers helped."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from caselore.api.base import History, for_outsiders, turns_of
from caselore.api.remembering import Remembering
from caselore.core.records import Answer, Filter, Hit
from caselore.memory.checks import check_names, checked_namespaces
from caselore.memory.references import is_document, memory_keys
from caselore.retrieval.knowledge import Scope
from caselore.retrieval.query import check_query

if TYPE_CHECKING:
    from caselore.memory.query_log import QueryLog


class Asking(Remembering):
    def ask(
        self,
        question: str,
        *,
        conversation: str | None = None,
        user: str | None = None,
        namespaces: Sequence[str] = (),
        filter: Filter | None = None,
        history: History = (),
        reply: bool = False,
        public_only: bool = False,
    ) -> Answer:
        """Answer with checked citations, or decline. `reply` drafts text for the customer."""
        *_, answer = self.ask_stream(
            question,
            conversation=conversation,
            user=user,
            namespaces=namespaces,
            filter=filter,
            history=history,
            reply=reply,
            public_only=public_only,
        )
        assert isinstance(answer, Answer)
        return answer

    def ask_stream(
        self,
        question: str,
        *,
        conversation: str | None = None,
        user: str | None = None,
        namespaces: Sequence[str] = (),
        filter: Filter | None = None,
        history: History = (),
        reply: bool = False,
        public_only: bool = False,
    ) -> Generator[tuple[Hit, ...] | str | Answer, None, None]:
        """As `ask`, yielding the sources, then pieces of unchecked text, then the Answer."""
        from caselore.answer.answering import answer_events
        from caselore.answer.question import Question

        check_query(question)
        check_names(conversation=conversation, user=user)
        namespaces = checked_namespaces(namespaces)
        if public_only:
            conversation, namespaces = None, ()
        asked = Question(
            text=question,
            history=turns_of(history),
            scope=Scope.of(filter, public_only=public_only),
            reply=reply,
        )
        knowledge, redacted = self._live.current(), self._storage.redact(question)
        exchange = None
        if conversation or namespaces:
            exchange = self._exchange(redacted, user, conversation, namespaces)
            window, summary = exchange.window_and_summary()
            memories = () if reply else exchange.memories()
            asked = replace(
                asked, history=window + asked.history, summary=summary, memories=memories
            )
        for event in answer_events(knowledge, asked, self._settings, self._redact):
            if isinstance(event, Answer):
                if exchange or self._settings.log.enabled:
                    self._storage.note_rules()
                if exchange:
                    exchange.keep(event)
                self._log.record(
                    event,
                    question=redacted,
                    user=user,
                    conversation=conversation,
                    namespaces=namespaces,
                    outsider=public_only,
                )
            yield _for_outsiders(event) if public_only else event

    def feedback(
        self, answer_id: str, *, helpful: bool, doc_id: str | None = None, user: str | None = None
    ) -> None:
        """Say whether one of the user's answers helped, and which article was the right one."""
        entry = self._log.get(answer_id, user)
        if doc_id is not None and not (doc_id in entry.retrieved and not is_document(doc_id)):
            self._live.current().document(doc_id, public_only=entry.outsider)
        article = doc_id if doc_id and is_document(doc_id) else None
        self._log.set_feedback(answer_id, user, helpful=helpful, doc_id=article)
        sources = [*entry.cited, *([doc_id] if helpful and doc_id else [])]
        if entry.helpful != helpful and memory_keys(sources):
            from caselore.memory.exchange import FEEDBACK, memories_among

            used = memories_among(self._storage, sources, entry.namespaces, user)
            # A changed verdict first takes back the earlier one.
            change = FEEDBACK * (1 if entry.helpful is None else 2)
            self.memory._long_term.reweigh(used, change if helpful else -change)

    @property
    def _log(self) -> "QueryLog":
        return self._storage.log


def _for_outsiders(event: tuple[Hit, ...] | str | Answer) -> tuple[Hit, ...] | str | Answer:
    if isinstance(event, Answer):
        return replace(event, sources=tuple(map(for_outsiders, event.sources)))
    return event if isinstance(event, str) else tuple(map(for_outsiders, event))
