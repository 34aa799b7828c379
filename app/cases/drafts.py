"""Drafting a turn's reply, and what a rep does with it: edit, rewrite, send and offer."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from caselore.answer.events import Progress, answer_and_draft
from caselore.cases.reading import GONE, chosen_answer
from caselore.cases.stored_answers import (
    Fields,
    Present,
    cited_by,
    masked_but_for,
    text_of,
    to_store,
)
from caselore.cases.votes import Voting
from caselore.core.database import Where
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.records import Answer, Filter, Turn
from caselore.memory.cases import Case, SavedAnswer, SavedTurn
from caselore.pipelines.ask import AskRequest, ask
from caselore.retrieval.knowledge import Scope
from caselore.state.usage import DraftOutcome

Work = Generator[Progress | Fields, None, None]  # its last event is the saved turn

_WITHDRAWN = "This draft, or what it rests on, was withdrawn. Do not send it."
_TURNS_OF_HISTORY = 3


class Drafting(Voting):
    def draft(
        self, turn_id: str, *, user: str | None, doc_id: str = "", again: bool = False
    ) -> Work:
        """Draft from the given document, or else from Caselore's own choice.

        An earlier draft from that document is kept with its edits, unless `again` is set.
        An internal document gives an answer for the rep, and no draft.
        """
        turn, is_draft = self._turn(turn_id, user), self._is_for_customers(doc_id)
        earlier = self._saved.rows(
            SavedAnswer, user, turn=turn.id, chosen=doc_id, is_draft=is_draft
        )
        present = Present(self._context, earlier)
        if again or not any(present.show(each) for each in earlier if not each.set_aside):
            answer = yield from self._again(turn, doc_id, reply=is_draft)
            self._keep(turn_id, user, answer, chosen=doc_id, is_draft=is_draft)
            for replaced in earlier:
                if replaced.edit is None or (again and present.show(replaced)):
                    self._saved.discard(replaced)
                else:
                    self._saved.change(replaced, set_aside=True)
        self._saved.change(turn, chosen=doc_id)
        yield self._show(turn_id, user)

    def rewrite(self, draft_id: str, text: str, instruction: str, *, user: str | None) -> Work:
        """Have the model rewrite the rep's version of a draft. That version stays too."""
        draft = self._draft(draft_id, user)
        self._edit(draft, text)
        turn = self._turn(draft.turn, user)
        answer = yield from self._again(
            turn, draft.chosen, reply=True, draft=text, instruction=instruction
        )
        draft = self._draft(draft_id, user)  # it may have been withdrawn meanwhile
        self._keep(
            turn.id,
            user,
            answer,
            chosen=draft.chosen,
            is_draft=True,
            instruction=instruction,
            drawn_from=draft.drawn_from,
        )
        self._saved.change(turn, chosen=draft.chosen)
        yield self._show(turn.id, user)

    def restore(self, draft_id: str, *, user: str | None) -> Fields:
        """Show this draft again, and set aside those that were rewritten after it."""
        found = self._saved.rows(SavedAnswer, user, id=draft_id, is_draft=True)
        if not found:
            raise NotFoundError(_WITHDRAWN)
        turn = self._turn(found[0].turn, user)
        drafts = self._saved.rows(SavedAnswer, user, turn=turn.id, chosen=found[0].chosen)
        place = [each.id for each in drafts].index(draft_id)
        for n, each in enumerate(drafts):
            self._saved.change(each, set_aside=n > place)
        self._saved.change(turn, chosen=found[0].chosen)
        return self._show(turn.id, user)

    def edit(self, draft_id: str, text: str, *, user: str | None) -> bool:
        """Keep the rep's version of a draft. True if a secret or a card in it was masked."""
        if not (found := self._saved.rows(SavedAnswer, user, id=draft_id, is_draft=True)):
            raise NotFoundError(_WITHDRAWN)
        return self._edit(found[0], text)

    def send(self, draft_id: str, text: str, *, user: str | None) -> Fields:
        """Count a draft as copied. The article that was last sent from is the one taught."""
        draft = self._draft(draft_id, user)
        turn = self._turn(draft.turn, user)
        self._edit(draft, text)
        if left := [blank for blank in draft.answer.get("blanks", ()) if blank in text]:
            raise UsageError(f"Fill in {', '.join(left)} first.")
        is_same = text.split() == (text_of(draft) or "").split()
        outcome: DraftOutcome = "copied" if is_same else "edited"
        self._saved.change(draft, sent=outcome)
        if not draft.answer["answered"]:  # a holding reply says nothing of any article
            return self._show(turn.id, user)
        self._context.usage.count_draft(turn.id, draft.id, outcome)
        # Sending Caselore's own choice, or a saved reply, takes back what another copy taught.
        chosen = None if self._context.replies.named(draft.chosen) else draft.chosen or None
        stands = turn.taught == chosen or (not chosen and turn.taught in cited_by(draft))
        if not stands and self._can_teach(turn):
            self._judge(turn, user, helpful=None if turn.helpful else turn.helpful, taught=chosen)
        return self._show(turn.id, user)

    def offer(self, draft_id: str, text: str, *, user: str | None) -> Fields:
        """Offer the rep's version of a draft for an admin's approval."""
        draft = self._draft(draft_id, user)
        self._edit(draft, text)
        ticket = self._turn(draft.turn, user).text
        self._context.replies._offer(draft.id, text, user, draft.drawn_from, ticket)
        self._saved.change(draft, offered=True)
        return self._show(draft.turn, user)

    def _is_for_customers(self, doc_id: str | None) -> bool:
        if not doc_id or self._context.replies.named(doc_id):
            return True
        return self._context.knowledge.document(doc_id)[0].audience == "public"

    def _answers(
        self, request: AskRequest
    ) -> Generator[Progress, None, tuple[Answer, Answer | None]]:
        """The answer, and any draft beside it."""
        return answer_and_draft(ask(self._context, request))

    def _again(self, turn: SavedTurn, doc_id: str, **how: Any) -> Generator[Progress, None, Answer]:
        """Another answer to a turn's question, with what the case says of the customer by now."""
        case, filter = self._case(turn.conversation), turn.filter
        among = Scope.of({**filter, "doc_id": [doc_id]})
        if doc_id and not self._context.knowledge.allowed_documents(among).any():
            filter = {}  # the rep found it by a search with other filters
        request = request_of(case, turn.text, filter, doc_id=doc_id or None, **how)
        named, history = request.namespaces or case.customers, self._history(turn, case.user)
        answer, _ = yield from self._answers(
            replace(request, namespaces=named, history=history, repeat_of=turn.id)
        )
        if not self._saved.rows(SavedTurn, case.user, id=turn.id):  # it has just been logged
            self._context.storage.log.remove(Where(id=answer.id))
            self._context.storage.scrub()
            raise NotFoundError(GONE)
        return answer

    def _keep(
        self,
        turn_id: str,
        user: str | None,
        answer: Answer,
        *,
        chosen: str,
        is_draft: bool,
        instruction: str = "",
        drawn_from: Sequence[str] = (),
    ) -> None:
        turn, redact = self._turn(turn_id, user), self._context.redact
        stored = to_store(answer, redact, self._context.settings.answer.sign_off)
        stored["drawn_from"] = sorted({*stored["drawn_from"], *drawn_from})
        about: Fields = {"chosen": chosen, "is_draft": is_draft, "instruction": redact(instruction)}
        self._saved.keep(turn, answer.id, **stored, **about)
        for saved in self._saved.rows(SavedAnswer, user, id=answer.id):
            if not Present(self._context, [saved]).show(saved):  # withdrawn while it was written
                self._context.storage.conversations.remove_turns(Where(number=saved.number))
            elif is_draft and answer.answered:
                self._context.usage.count_draft(turn.id, answer.id, "dropped")

    def _edit(self, draft: SavedAnswer, text: str) -> bool:
        original = text_of(draft) or ""
        masked = masked_but_for(text, original, self._context.storage.redact_secrets)
        self._context.storage.note_rules()
        if (edit := None if text == original else masked) != draft.edit:
            self._saved.change(draft, edit=edit, edit_masked=masked != text, offered=False)
        self._saved.save(draft.conversation)
        return masked != text

    def _history(self, turn: SavedTurn, user: str | None) -> list[Turn]:
        """The questions before a turn, and those of their answers that a customer may see."""
        turns = self._saved.rows(SavedTurn, user, conversation=turn.conversation)
        before = turns[: [each.id for each in turns].index(turn.id)]
        history = []
        for earlier in self._shown(before[-_TURNS_OF_HISTORY:], user):
            history.append(Turn("user", earlier["question"]))
            answer = chosen_answer(earlier) or earlier["answer"]
            if answer and all(hit["audience"] == "public" for hit in answer["sources"]):
                history.append(Turn("assistant", answer["answer"]))
        return history

    def _draft(self, draft_id: str, user: str | None) -> SavedAnswer:
        found = self._saved.rows(SavedAnswer, user, id=draft_id, is_draft=True)
        if not (found and Present(self._context, found).show(found[0])):
            raise NotFoundError(_WITHDRAWN)
        if not text_of(found[0]):
            raise UsageError("No reply could be drafted here. Choose an article first.")
        return found[0]


def request_of(case: Case, question: str, filter: Filter, **how: Any) -> AskRequest:
    return AskRequest(
        text=question,
        conversation=case.id,
        user=case.user,
        namespaces=[case.customer] if case.customer else [],
        account=case.customer,
        facts={"The rep says": case.facts},
        filter=filter,
        front_door="console",
        team_notes=True,
        **how,
    )
