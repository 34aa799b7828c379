"""A case's life: it is saved, asked in, and at last remembered or erased."""

import threading
from collections.abc import Generator
from dataclasses import replace

from caselore.cases.drafts import Drafting, Work, request_of
from caselore.cases.reading import GONE, chosen_answer
from caselore.cases.stored_answers import (
    Fields,
)
from caselore.core.clock import days_ago
from caselore.core.database import Where
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.records import Filter, Turn
from caselore.core.text.limits import check_length
from caselore.erasure.people import erase_conversation
from caselore.erasure.refile import refile
from caselore.memory.cases import Case, SavedTurn
from caselore.memory.records import TEAM, Memory
from caselore.models.chat import Waiting
from caselore.pipelines.context import Context
from caselore.state import references
from caselore.state.checks import check_names


class Cases(Drafting):
    """`Caselore.cases`."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._lock = threading.Lock()

    def save(
        self,
        id: str,
        *,
        user: str | None,
        customer: str,
        filter: Filter,
        typed: str,
        facts: str = "",
        existing: bool = False,
    ) -> None:
        """Keep what the rep has filled in. Another customer's name moves the case to them.

        A case that is said to be `existing` is not created again once it has gone.
        """
        check_names(conversation=id, customer=customer or None)
        _check_customer(customer)
        check_length(typed)
        self._context.storage.note_rules()
        typed, facts = self._context.redact(typed), self._context.redact(facts)
        fields = {"customer": customer, "filter": filter, "typed": typed, "facts": facts}
        key, storage = references.of_conversation(user, id), self._context.storage
        with self._lock:
            if not (case := self._saved.get(key)):
                if existing:
                    raise NotFoundError(GONE)
                self._expire()
            elif customer and case.namespaces != [customer]:
                refile(storage, user, id, self._filed_under(case), customer)
            storage.conversations.append(id, user, [customer] if customer else [])
            self._saved.save(key, **fields)

    def ask(
        self,
        id: str,
        question: str,
        *,
        user: str | None,
        customer: str,
        filter: Filter,
        facts: str = "",
        doc_id: str | None = None,
        existing: bool = False,
    ) -> Work:
        """Answer the rep and draft the reply, from one writing. `doc_id` is the rep's choice."""
        question = question.strip()
        filled: Fields = {"user": user, "customer": customer, "filter": filter, "facts": facts}
        # Until it is answered, a reload finds the question back in the box.
        self.save(id, **filled, typed=question, existing=existing)
        began = self._case(references.of_conversation(user, id))
        request = request_of(began, question, filter, with_draft=self._is_for_customers(doc_id))
        # The conversation holds each first answer, and not the one that the rep switched to.
        last = self._shown(self._saved.rows(SavedTurn, user, conversation=began.key)[-1:], user)
        switched = [Turn("assistant", used["answer"]) for used in map(chosen_answer, last) if used]
        answer, draft = yield from self._answers(replace(request, doc_id=doc_id, history=switched))
        case = self._saved.get(began.key)
        if not (case and case.case_id == began.case_id):
            self.delete(id, user=user)  # the answer has just been logged and remembered
            raise NotFoundError(GONE)
        chosen = doc_id or ""
        self._saved.take_question(answer.id, filter=dict(filter), chosen=chosen)
        self._keep(answer.id, user, answer, chosen="" if draft else chosen, is_draft=False)
        if draft:
            self._keep(answer.id, user, draft, chosen=chosen, is_draft=True)
        if case.customer:  # the rep may have corrected the name while they waited
            refile(self._context.storage, user, id, [began.customer], case.customer)
        if case.typed == self._context.redact(question):
            self._saved.save(case.key, typed="")
        yield self._show(answer.id, user)

    def end(
        self, id: str, customer: str, *, user: str | None
    ) -> Generator[Waiting, None, list[Memory]]:
        """Close a case, and return what is now remembered of it for the customer."""
        _check_customer(customer)
        key = references.of_conversation(user, id)
        if (case := self._saved.get(key)) and case.case_id:
            filled: Fields = {"filter": case.filter, "typed": case.typed, "facts": case.facts}
            self.save(id, user=user, customer=customer, **filled)
        stored = yield from self._context.conversations.end(id, user, customer, private=False)
        self._context.storage.conversations.remove(Where(key=key))
        return stored

    def delete(self, id: str, *, user: str | None) -> None:
        """Erase a case, with its log entries."""
        if self._saved.get(references.of_conversation(user, id)):
            erase_conversation(self._context.storage, id, user)

    def _filed_under(self, case: Case) -> list[str]:
        """The customers that a new name replaces. Another front door's other namespaces stay."""
        said = self._context.storage.conversations.turns(case.key)
        if all(item.in_console for item in said if item.turn.role == "user"):
            return case.customers
        return [case.customer] if case.customer else case.customers[-1:]

    def _expire(self) -> None:
        """Drop idle cases, also in a home that applies retention on no schedule."""
        oldest = days_ago(self._context.settings.memory.conversation_days)
        idle = Where().add("case_id IS NOT NULL AND updated_at < ?", oldest)
        self._context.storage.conversations.remove(idle)


def _check_customer(name: str) -> None:
    if references.fold(name) == TEAM:
        raise UsageError(
            f"“{name}” names the team's notes, which every case recalls. Add a word to this "
            "customer's name."
        )
