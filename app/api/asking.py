"""Asking questions, and saying whether the answers helped."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from caselore.api.base import Base, History, for_outsiders, turns_of
from caselore.core.records import Answer, Filter, Hit
from caselore.retrieval.knowledge import Scope
from caselore.retrieval.query import check_query

if TYPE_CHECKING:
    from caselore.memory.query_log import QueryLog


class Asking(Base):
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
        asked = Question(
            text=question,
            history=turns_of(history),
            scope=Scope.of(filter, public_only=public_only),
            reply=reply,
        )
        for event in answer_events(self._live.current(), asked, self._settings, self._redact):
            if isinstance(event, Answer):
                self._log.record(
                    event,
                    question=self._redact(question),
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
        if doc_id is not None:
            outsider = self._log.get(answer_id, user).outsider
            self._live.current().document(doc_id, public_only=outsider)
        self._log.set_feedback(answer_id, user, helpful=helpful, doc_id=doc_id)

    @cached_property
    def _log(self) -> "QueryLog":
        from caselore.memory.query_log import QueryLog

        return QueryLog(self._home, self._settings.log)


def _for_outsiders(event: tuple[Hit, ...] | str | Answer) -> tuple[Hit, ...] | str | Answer:
    if isinstance(event, Answer):
        return replace(event, sources=tuple(map(for_outsiders, event.sources)))
    return event if isinstance(event, str) else tuple(map(for_outsiders, event))
