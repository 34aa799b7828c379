"""A rep's work on a case in the console: ask, draft, edit, send, and find it all again."""

import threading
import uuid
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

from caselore.admin import titles_of
from caselore.answer.events import Drafted, Sources, Stage, Text
from caselore.core.clock import days_ago, timestamp
from caselore.core.database import Where
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.records import Answer, Filter, Turn, Wrong
from caselore.core.text.limits import check_length
from caselore.core.text.ticket import question_in
from caselore.erasure.refile import refile
from caselore.memory.records import TEAM, Memory
from caselore.models.chat import Waiting
from caselore.pipelines.ask import AskRequest, ask
from caselore.pipelines.context import Context
from caselore.retrieval.analyser import fold
from caselore.retrieval.knowledge import Scope
from caselore.state import references
from caselore.state.cases import SavedAnswer, SavedCase, SavedCases, SavedTurn
from caselore.state.checks import check_names
from caselore.state.usage import DraftOutcome
from caselore.stored_answers import Fields, Present, cited_by, masked_but_for, text_of, to_store

Progress = Stage | Sources | Text | Waiting
Work = Generator[Progress | Fields, None, None]  # its last event is the saved turn

_GONE = "This case was closed or erased meanwhile. Start a new one."
_WITHDRAWN = "This draft, or what it rests on, was withdrawn. Do not send it."
_TITLE_CHARACTERS = 200
_TURNS_OF_HISTORY = 3


class Cases:
    """Each user sees their own cases only. A case and its turns are given as JSON fields."""

    def __init__(self, context: Context) -> None:
        self._context, self._saved = context, SavedCases(context.home)
        self._lock = threading.Lock()

    def search(self, query: str, *, user: str | None, limit: int, offset: int) -> Fields:
        """A page of the cases that hold every word of the query, newest first."""
        self._saved.expire(self._context.settings.memory.conversation_days)
        asked: dict[str, list[str]] = {}
        for turn in self._saved.find(SavedTurn, user):
            asked.setdefault(turn.conversation, []).append(turn.question)
        cases = {
            case.conversation: (case.saved_at, case.customer, case.typed)
            for case in self._saved.find(SavedCase, user)
        }
        stored = self._context.storage.conversations
        oldest = days_ago(self._context.settings.memory.conversation_days)
        for key, other in stored.find(
            Where().owned_by([user]).add("updated_at >= ?", oldest)
        ).items():
            if other.id not in asked:  # it was begun at another front door
                asked[other.id] = [t.turn.text for t in stored.turns(key) if t.turn.role == "user"]
                cases.setdefault(other.id, (other.updated_at, _last(other.namespaces), ""))
        sent, words, found = self._saved.sent(user), fold(query).split(), []
        articles = self._articles_used(user) if words else {}
        for id, (updated_at, customer, typed) in reversed(cases.items()):
            texts = [*asked.get(id, ()), *filter(None, [typed.strip()])]
            searched = fold(" ".join([id, customer, *texts, *articles.get(id, ())]))
            if texts and all(word in searched for word in words):
                title = texts[0]
                counts = {"questions": len(asked.get(id, ())), "sent": id in sent}
                about = {"id": id, "title": title, "customer": customer, "updated_at": updated_at}
                found.append(about | counts)
        found.sort(key=lambda case: str(case["updated_at"]), reverse=True)
        page = [
            case | {"title": _title_of(str(case["title"]))}
            for case in found[offset : offset + limit]
        ]
        return {"cases": page, "total": len(found)}

    def _articles_used(self, user: str | None) -> dict[str, list[str]]:
        """The titles of the documents that each case's answers and drafts quote."""
        used = self._saved.quoted(user)
        titles = titles_of(self._context, {doc_id for ids in used.values() for doc_id in ids})
        return {id: [titles.get(doc_id, "") for doc_id in ids] for id, ids in used.items()}

    def open(self, id: str, *, user: str | None, question: str = "") -> Fields:
        """A case as it was left, or an empty one. `asked` says if it holds the given question."""
        check_names(conversation=id)
        case, turns = self._case(id, user), self._saved.find(SavedTurn, user, conversation=id)
        key, stored = references.of_conversation(user, id), self._context.storage.conversations
        conversation, known = stored.get(key), {turn.question for turn in turns}
        said = [*(item.turn for item in stored.turns(key)), Turn("user", "")]
        elsewhere = [
            {"question": turn.text, "answer": then.text if then.role == "assistant" else None}
            for turn, then in pairwise(said)
            if turn.role == "user" and turn.text not in known
        ]
        named = _last(conversation.namespaces) if conversation else ""
        return {
            "id": id,
            "saved": bool(case or conversation),
            "customer": case.customer if case else named,
            "facts": case.facts if case else "",
            "filter": case.filter if case else {},
            "typed": case.typed if case else "",
            "asked": self._context.redact(question.strip()) in known,
            "asked_elsewhere": elsewhere,
            "turns": self._shown(turns),
        }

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
        with self._lock:
            stored = self._context.storage.conversations
            begun = stored.get(references.of_conversation(user, id))
            if not (case := self._case(id, user)):
                if existing and not begun:
                    raise NotFoundError(_GONE)
                named = [name] if (name := _last(begun.namespaces if begun else ())) else []
                case = SavedCase(id=uuid.uuid4().hex, user=user, conversation=id, namespaces=named)
                self._saved.add(case)
            if customer and case.namespaces != [customer]:
                refile(self._context.storage, user, id, case.namespaces, customer)
                self._saved.tie(user, id, [customer])
                if begun:
                    stored.append(id, user, [customer], [])
            self._saved.change(case, **fields, saved_at=timestamp())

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
        if not (began := self._case(id, user)):
            raise NotFoundError(_GONE)
        request = _request(began, question, filter, with_draft=self._is_for_customers(doc_id))
        # The conversation holds each first answer, and not the one that the rep switched to.
        last = self._shown(self._saved.find(SavedTurn, user, conversation=id)[-1:])
        switched = [Turn("assistant", used["answer"]) for used in map(_chosen_answer, last) if used]
        answer, draft = yield from self._answers(replace(request, doc_id=doc_id, history=switched))
        case = self._case(id, user)
        if not (case and case.id == began.id):
            self.delete(id, user=user)  # the answer has just been logged and remembered
            raise NotFoundError(_GONE)
        redacted, chosen = self._context.redact(question), doc_id or ""
        turn = SavedTurn(
            id=answer.id, **_owner(case), question=redacted, filter=dict(filter), chosen=chosen
        )
        self._saved.add(turn)
        self._keep(turn, answer, chosen="" if draft else chosen, is_draft=False)
        if draft:
            self._keep(turn, draft, chosen=chosen, is_draft=True)
        if case.customer:  # the rep may have corrected the name while they waited
            refile(self._context.storage, user, id, began.namespaces, case.customer)
        if case.typed == redacted:
            self._saved.change(case, typed="")
        yield self._show(turn.id, user)

    def draft(
        self, turn_id: str, *, user: str | None, doc_id: str = "", again: bool = False
    ) -> Work:
        """Draft from the given document, or else from Caselore's own choice.

        An earlier draft from that document is kept with its edits, unless `again` is set.
        An internal document gives an answer for the rep, and no draft.
        """
        turn, is_draft = self._turn(turn_id, user), self._is_for_customers(doc_id)
        earlier = self._saved.find(
            SavedAnswer, user, turn=turn.id, chosen=doc_id, is_draft=is_draft
        )
        present = Present(self._context, earlier)
        if again or not any(present.show(each) for each in earlier if not each.set_aside):
            answer = yield from self._again(turn, doc_id, reply=is_draft)
            self._keep(self._turn(turn_id, user), answer, chosen=doc_id, is_draft=is_draft)
            for replaced in earlier:
                if replaced.edit is None or (again and present.show(replaced)):
                    self._saved.remove(replaced)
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
            self._turn(turn.id, user),
            answer,
            chosen=draft.chosen,
            is_draft=True,
            instruction=instruction,
            drawn_from=draft.documents,
        )
        self._saved.change(turn, chosen=draft.chosen)
        yield self._show(turn.id, user)

    def restore(self, draft_id: str, *, user: str | None) -> Fields:
        """Show this draft again, and set aside those that were rewritten after it."""
        found = self._saved.find(SavedAnswer, user, id=draft_id, is_draft=True)
        if not found:
            raise NotFoundError(_WITHDRAWN)
        turn = self._turn(found[0].turn, user)
        drafts = self._saved.find(SavedAnswer, user, turn=turn.id, chosen=found[0].chosen)
        place = [each.id for each in drafts].index(draft_id)
        for n, each in enumerate(drafts):
            self._saved.change(each, set_aside=n > place)
        self._saved.change(turn, chosen=found[0].chosen)
        return self._show(turn.id, user)

    def edit(self, draft_id: str, text: str, *, user: str | None) -> bool:
        """Keep the rep's version of a draft. True if a secret or a card in it was masked."""
        if not (found := self._saved.find(SavedAnswer, user, id=draft_id, is_draft=True)):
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
            self._judge(turn, helpful=None if turn.helpful else turn.helpful, taught=chosen)
        return self._show(turn.id, user)

    def vote(
        self,
        turn_id: str,
        helpful: bool | None,
        *,
        user: str | None,
        wrong: Wrong | None = None,
        section: str | None = None,
    ) -> Fields:
        """Vote on a turn's first answer, or with None undo that. A marked article stays."""
        turn = self._turn(turn_id, user)
        taught = None if wrong else turn.taught
        self._judge(turn, helpful=helpful, taught=taught, wrong=wrong, section=section)
        return self._show(turn_id, user)

    def teach(self, turn_id: str, doc_id: str | None, *, user: str | None) -> Fields:
        """Mark the right article, or with None undo that. The vote stays."""
        turn = self._turn(turn_id, user)
        self._judge(turn, helpful=turn.helpful, taught=doc_id)
        return self._show(turn_id, user)

    def offer(self, draft_id: str, text: str, *, user: str | None) -> Fields:
        """Offer the rep's version of a draft for an admin's approval."""
        draft = self._draft(draft_id, user)
        self._edit(draft, text)
        self._context.replies.offer(draft.id, text, user=user)
        self._saved.change(draft, offered=True)
        return self._show(draft.turn, user)

    def end(
        self, id: str, customer: str, *, user: str | None
    ) -> Generator[Waiting, None, list[Memory]]:
        """Close a case, and return what is now remembered of it for the customer."""
        _check_customer(customer)
        if case := self._case(id, user):
            filled: Fields = {"filter": case.filter, "typed": case.typed, "facts": case.facts}
            self.save(id, user=user, customer=customer, **filled)
        stored = yield from self._context.conversations.end(id, user, customer, private=False)
        self._saved.close_case(user, id)
        return stored

    def delete(self, id: str, *, user: str | None) -> None:
        """Erase a case, with its conversation and its log entries."""
        if self._context.storage.conversations.get(references.of_conversation(user, id)):
            self._context.delete_conversation(id, user)
        else:
            self._saved.erase_case(user, id)

    def _is_for_customers(self, doc_id: str | None) -> bool:
        if not doc_id or self._context.replies.named(doc_id):
            return True
        return self._context.knowledge.document(doc_id)[0].audience == "public"

    def _answers(
        self, request: AskRequest
    ) -> Generator[Progress, None, tuple[Answer, Answer | None]]:
        """The answer, and any draft beside it."""
        draft = None
        with closing(ask(self._context, request)) as events:
            for event in events:
                if isinstance(event, Drafted):
                    draft = event.answer
                elif isinstance(event, Answer):
                    answer = event
                else:
                    yield event
        return answer, draft

    def _again(self, turn: SavedTurn, doc_id: str, **how: Any) -> Generator[Progress, None, Answer]:
        """Another answer to a turn's question, with what the case says of the customer by now."""
        if not (case := self._case(turn.conversation, turn.user)):
            raise NotFoundError(_GONE)
        filter = turn.filter
        among = Scope.of({**filter, "doc_id": [doc_id]})
        if doc_id and not self._context.knowledge.allowed_documents(among).any():
            filter = {}  # the rep found it by a search with other filters
        request = _request(case, turn.question, filter, doc_id=doc_id or None, **how)
        answer, _ = yield from self._answers(
            replace(
                request, namespaces=turn.namespaces, history=self._history(turn), repeat_of=turn.id
            )
        )
        if not self._saved.find(SavedTurn, turn.user, id=turn.id):  # it has just been logged
            self._context.storage.log.remove(Where(id=answer.id))
            self._context.storage.scrub()
            raise NotFoundError(_GONE)
        return answer

    def _keep(
        self,
        turn: SavedTurn,
        answer: Answer,
        *,
        chosen: str,
        is_draft: bool,
        instruction: str = "",
        drawn_from: Sequence[str] = (),
    ) -> None:
        redact = self._context.redact
        stored = to_store(answer, redact, self._context.settings.answer.sign_off)
        stored["documents"] = sorted({*stored["documents"], *drawn_from})
        about: Fields = {"chosen": chosen, "is_draft": is_draft, "instruction": redact(instruction)}
        saved = SavedAnswer(id=answer.id, **_owner(turn), turn=turn.id, **about, **stored)
        self._saved.add(saved)
        if not Present(self._context, [saved]).show(saved):  # withdrawn while it was written
            self._saved.remove(saved)
        elif is_draft and answer.answered:
            self._context.usage.count_draft(turn.id, answer.id, "dropped")

    def _edit(self, draft: SavedAnswer, text: str) -> bool:
        original = text_of(draft) or ""
        masked = masked_but_for(text, original, self._context.storage.redact_secrets)
        self._context.storage.note_rules()
        if (edit := None if text == original else masked) != draft.edit:
            self._saved.change(draft, edit=edit, edit_masked=masked != text, offered=False)
        if case := self._case(draft.conversation, draft.user):
            self._saved.change(case, saved_at=timestamp())
        return masked != text

    def _judge(
        self, turn: SavedTurn, *, helpful: bool | None, taught: str | None, **fault: Any
    ) -> None:
        """Make the one vote that the log holds for a turn agree with the rep's two choices."""
        if taught is None and (turn.taught or helpful is None):
            self._context.feedback.withdraw(turn.id, user=turn.user)
        if helpful is not None or taught:
            first = self._saved.find(SavedAnswer, turn.user, id=turn.id)
            implied = bool(first) and taught in cited_by(first[0])
            verdict = implied if helpful is None else helpful
            still_there = taught if taught != turn.taught or self._title(taught) else None
            self._context.feedback.give(
                turn.id, helpful=verdict, doc_id=still_there, user=turn.user, **fault
            )
        self._saved.change(turn, helpful=helpful, taught=taught)

    def _can_teach(self, turn: SavedTurn) -> bool:
        """False when learning is off, or the query log is off or has dropped the question."""
        logged = self._context.storage.log.find(Where().add("id = ?", turn.id))
        return bool(logged) and self._context.settings.learning.enabled

    def _history(self, turn: SavedTurn) -> list[Turn]:
        """The questions before a turn, and those of their answers that a customer may see."""
        turns = self._saved.find(SavedTurn, turn.user, conversation=turn.conversation)
        before = turns[: [each.id for each in turns].index(turn.id)]
        history = []
        for earlier in self._shown(before[-_TURNS_OF_HISTORY:]):
            history.append(Turn("user", earlier["question"]))
            answer = _chosen_answer(earlier) or earlier["answer"]
            if answer and all(hit["audience"] == "public" for hit in answer["sources"]):
                history.append(Turn("assistant", answer["answer"]))
        return history

    def _show(self, turn_id: str, user: str | None) -> Fields:
        return self._shown([self._turn(turn_id, user)])[0]

    def _shown(self, turns: Sequence[SavedTurn]) -> list[Fields]:
        if not turns:
            return []
        saved = self._saved.find(SavedAnswer, turns[0].user, conversation=turns[0].conversation)
        present, shown = Present(self._context, saved), []
        for turn in turns:
            fields = {name: getattr(turn, name) for name in ("id", "question", "filter", "helpful")}
            # The lead may have deleted what the rep taught.
            said = [x for x in self._context.lessons.of_answer(turn.id) if x.user == turn.user]
            fields["wrong"] = next((x.wrong for x in said), None)
            fields["section"] = next((x.section for x in said), None)
            title = self._title(turn.taught) if said or not self._can_teach(turn) else None
            fields["taught"] = {"doc_id": turn.taught, "title": title} if title else None
            answers = [_version(each, present) for each in saved if each.turn == turn.id]
            fields["answer"] = next((a["answer"] for a in answers if a["id"] == turn.id), None)
            others = (a for a in answers if a["chosen"] or a["id"] != turn.id)
            fields["versions"] = [version for version in others if version["answer"]]
            withdrawn = (version for version in answers if not version["answer"])
            fields["withdrawn_edits"] = [each["edit"] for each in withdrawn if each["edit"]]
            shown.append(fields | {"chosen": turn.chosen, "asked_at": turn.saved_at})
        return shown

    def _title(self, doc_id: str | None) -> str | None:
        titles = titles_of(self._context, [doc_id]) if doc_id else {}
        return next((title or name for name, title in titles.items()), None)

    def _case(self, id: str, user: str | None) -> SavedCase | None:
        return next(iter(self._saved.find(SavedCase, user, conversation=id)), None)

    def _turn(self, turn_id: str, user: str | None) -> SavedTurn:
        if found := self._saved.find(SavedTurn, user, id=turn_id):
            return found[0]
        raise NotFoundError(_GONE)

    def _draft(self, draft_id: str, user: str | None) -> SavedAnswer:
        found = self._saved.find(SavedAnswer, user, id=draft_id, is_draft=True)
        if not (found and Present(self._context, found).show(found[0])):
            raise NotFoundError(_WITHDRAWN)
        if not text_of(found[0]):
            raise UsageError("No reply could be drafted here. Choose an article first.")
        return found[0]


def _check_customer(name: str) -> None:
    if references.fold(name) == TEAM:
        raise UsageError(
            f"“{name}” names the team's notes, which every case recalls. Add a word to this "
            "customer's name."
        )


def _request(case: SavedCase, question: str, filter: Filter, **how: Any) -> AskRequest:
    return AskRequest(
        text=question,
        conversation=case.conversation,
        user=case.user,
        namespaces=[case.customer] if case.customer else [],
        account=case.customer,
        facts={"The rep says": case.facts},
        filter=filter,
        front_door="console",
        team_notes=True,
        **how,
    )


def _version(saved: SavedAnswer, present: Present) -> Fields:
    """A draft, or an answer from a chosen document, with what the rep did to it."""
    names = (
        *("id", "chosen", "is_draft", "instruction", "set_aside"),
        *("edit", "edit_masked", "sent", "offered"),
    )
    return {name: getattr(saved, name) for name in names} | {"answer": present.show(saved)}


def _chosen_answer(turn: Fields) -> Fields | None:
    """The answer from the article that the rep chose for a turn, if they chose one."""
    own = [v for v in turn["versions"] if v["chosen"] == turn["chosen"] and not v["set_aside"]]
    return own[-1]["answer"] if turn["chosen"] and own else None


def _owner(row: SavedCase | SavedTurn) -> dict[str, Any]:
    return {name: asdict(row)[name] for name in ("user", "conversation", "namespaces")}


def _title_of(ticket: str) -> str:
    """Its first words, without the greeting that every ticket starts with."""
    return " ".join((question_in(ticket) or ticket).split())[:_TITLE_CHARACTERS]


def _last(names: Sequence[str]) -> str:
    return next((name for name in reversed(names) if name != TEAM), "")
