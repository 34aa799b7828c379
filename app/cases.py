"""A rep's work on a case in the console: ask, draft, edit, send, and find it all again."""

import threading
import uuid
from collections.abc import Generator, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

from caselore.admin import titles_of
from caselore.answer.events import Drafted, Event, Sources, Stage, Text
from caselore.core.clock import days_ago, timestamp
from caselore.core.database import Where
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.records import Answer, Filter, Turn
from caselore.core.text.limits import check_length
from caselore.core.text.ticket import question_in
from caselore.memory.records import TEAM, Memory
from caselore.models.chat import Waiting, blocking
from caselore.pipelines import ask as questions
from caselore.pipelines.context import Context
from caselore.state import references
from caselore.state.cases import SavedAnswer, SavedCase, SavedCases, SavedTurn, customers_among
from caselore.state.checks import check_names
from caselore.state.usage import DraftOutcome
from caselore.stored_answers import Fields, Present, cited_by, to_store

_GONE = "This case was closed or erased meanwhile. Start a new one."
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
        sent, words, found = self._saved.sent(user), query.casefold().split(), []
        for id, (updated_at, customer, typed) in reversed(cases.items()):
            texts = [*asked.get(id, ()), *filter(None, [typed.strip()])]
            searched = " ".join([id, customer, *texts]).casefold()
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
        existing: bool = False,
    ) -> None:
        """Keep what the rep has filled in. Erasing any customer that it named will erase the case.

        A case that is said to be `existing` is not created again once it has gone.
        """
        check_names(conversation=id, customer=customer or None)
        check_length(typed)
        self._context.storage.note_rules()
        fields = {"customer": customer, "filter": filter, "typed": self._context.redact(typed)}
        with self._lock:
            stored = self._context.storage.conversations
            has_turns = stored.get(references.of_conversation(user, id)) is not None
            if not (case := self._case(id, user)):
                if existing and not has_turns:
                    raise NotFoundError(_GONE)
                self._saved.add(case := SavedCase(id=uuid.uuid4().hex, user=user, conversation=id))
            self._saved.change(case, **fields, saved_at=timestamp())
            if (customers := customers_among([*case.namespaces, customer])) != case.namespaces:
                self._saved.tie(user, id, customers)
                if has_turns:
                    stored.append(id, user, customers, [])

    def ask(
        self,
        id: str,
        question: str,
        *,
        user: str | None,
        customer: str,
        filter: Filter,
        existing: bool = False,
    ) -> Generator[Stage | Sources | Text | Drafted | Waiting | Fields, None, None]:
        """Yield the sources, unchecked text, and then the saved turn, which has no draft yet."""
        question = question.strip()
        # Until it is answered, a reload finds the question back in the box.
        self.save(
            id, user=user, customer=customer, filter=filter, typed=question, existing=existing
        )
        began = self._case(id, user)
        # The conversation holds each first answer, and not the one that the rep switched to.
        last = self._shown(self._saved.find(SavedTurn, user, conversation=id)[-1:])
        switched = [Turn("assistant", used["answer"]) for used in map(_chosen_answer, last) if used]
        namespaces = [customer] if customer else []
        events = self._events(question, id, user, namespaces, filter, history=switched)
        for event in events:
            if not isinstance(event, Answer):
                yield event
                continue
            case = self._case(id, user)
            if not (case and began and case.id == began.id):
                self.delete(id, user=user)  # the answer has just been logged and remembered
                raise NotFoundError(_GONE)
            redacted = self._context.redact(question)
            turn = SavedTurn(id=event.id, **_owner(case), question=redacted, filter=dict(filter))
            self._saved.add(turn)
            self._keep(turn, event, chosen="", is_draft=False)
            if case.typed == redacted:
                self._saved.change(case, typed="")
            yield self._show(turn.id, user)

    def draft(
        self, turn_id: str, *, user: str | None, doc_id: str = "", again: bool = False
    ) -> Fields:
        """The turn, with a draft from the given document or else from Caselore's own choice.

        An earlier draft from that document is kept with its edits, unless `again` is set.
        An internal document gives an answer for the rep, and no draft.
        """
        turn = self._turn(turn_id, user)
        is_draft = not doc_id or self._context.knowledge.document(doc_id)[0].audience == "public"
        earlier = self._saved.find(
            SavedAnswer, user, turn=turn.id, chosen=doc_id, is_draft=is_draft
        )
        if again or not (earlier and Present(self._context, earlier).show(earlier[-1])):
            events = self._events(
                turn.question,
                turn.conversation,
                user,
                turn.namespaces,
                turn.filter,
                history=self._history(turn),
                reply=is_draft,
                doc_id=doc_id or None,
                repeat_of=turn.id,
            )
            *_, answer = blocking(events)
            assert isinstance(answer, Answer)
            self._keep(self._turn(turn_id, user), answer, chosen=doc_id, is_draft=is_draft)
            for replaced in earlier:
                self._saved.remove(replaced)
            if is_draft and answer.answered:
                self._context.usage.count_draft(turn.id, answer.id, "dropped")
        self._saved.change(turn, chosen=doc_id)
        return self._show(turn_id, user)

    def edit(self, draft_id: str, text: str, *, user: str | None) -> None:
        """Keep the rep's version of a draft."""
        self._edit(self._draft(draft_id, user), text)

    def send(self, draft_id: str, text: str, *, user: str | None) -> Fields:
        """Count a draft as copied. The first copy from an article that the rep chose teaches it."""
        draft = self._draft(draft_id, user)
        turn = self._turn(draft.turn, user)
        self._edit(draft, text)
        is_same = text.split() == draft.answer["answer"].split()
        outcome: DraftOutcome = "copied" if is_same else "edited"
        self._saved.change(draft, sent=outcome)
        self._context.usage.count_draft(turn.id, draft.id, outcome)
        if draft.chosen and not draft.sent and self._can_teach(turn):
            self._judge(turn, helpful=None if turn.helpful else turn.helpful, taught=draft.chosen)
        return self._show(turn.id, user)

    def vote(self, turn_id: str, helpful: bool | None, *, user: str | None) -> Fields:
        """Vote on a turn's first answer, or with None undo that. A marked article stays."""
        turn = self._turn(turn_id, user)
        self._judge(turn, helpful=helpful, taught=turn.taught)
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
        stored = yield from self._context.conversations.end(id, user, customer, private=False)
        self._saved.close_case(user, id)
        return stored

    def delete(self, id: str, *, user: str | None) -> None:
        """Erase a case, with its conversation and its log entries."""
        if self._context.storage.conversations.get(references.of_conversation(user, id)):
            self._context.delete_conversation(id, user)
        else:
            self._saved.erase_case(user, id)

    def _events(
        self,
        question: str,
        id: str,
        user: str | None,
        namespaces: Sequence[str],
        filter: Filter,
        **repeat: Any,
    ) -> Generator[Event, None, None]:
        request = questions.AskRequest(
            text=question,
            conversation=id,
            user=user,
            namespaces=namespaces,
            filter=filter,
            front_door="console",
            team_notes=True,
            **repeat,
        )
        return questions.ask(self._context, request)

    def _keep(self, turn: SavedTurn, answer: Answer, *, chosen: str, is_draft: bool) -> None:
        stored = to_store(answer, self._context.redact)
        saved = SavedAnswer(
            id=answer.id, **_owner(turn), turn=turn.id, chosen=chosen, is_draft=is_draft, **stored
        )
        self._saved.add(saved)
        if not Present(self._context, [saved]).show(saved):  # withdrawn while it was written
            self._saved.remove(saved)

    def _edit(self, draft: SavedAnswer, text: str) -> None:
        original = draft.answer["answer"]
        masked, lines = self._context.redact(text), text.split("\n")
        if len(masked_lines := masked.split("\n")) == len(lines):
            # An untouched line is a public article's, and may well give the team's own address.
            public = set(original.split("\n"))
            pairs = zip(lines, masked_lines, strict=True)
            masked = "\n".join(line if line in public else hidden for line, hidden in pairs)
        self._context.storage.note_rules()
        if (edit := None if text == original else masked) != draft.edit:
            self._saved.change(draft, edit=edit, edit_masked=masked != text, offered=False)
        if case := self._case(draft.conversation, draft.user):
            self._saved.change(case, saved_at=timestamp())

    def _judge(self, turn: SavedTurn, *, helpful: bool | None, taught: str | None) -> None:
        """Make the one vote that the log holds for a turn agree with the rep's two choices."""
        if taught is None and (turn.taught or helpful is None):
            self._context.feedback.withdraw(turn.id, user=turn.user)
        if helpful is not None or taught:
            first = self._saved.find(SavedAnswer, turn.user, id=turn.id)
            implied = bool(first) and taught in cited_by(first[0])
            verdict = implied if helpful is None else helpful
            still_there = taught if taught != turn.taught or self._title(taught) else None
            self._context.feedback.give(
                turn.id, helpful=verdict, doc_id=still_there, user=turn.user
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
            title = self._title(turn.taught)
            fields["taught"] = {"doc_id": turn.taught, "title": title} if title else None
            answers = [_version(each, present) for each in saved if each.turn == turn.id]
            fields["answer"] = next((a["answer"] for a in answers if a["id"] == turn.id), None)
            fields["versions"] = [a for a in answers if a["id"] != turn.id and a["answer"]]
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
            raise NotFoundError("This draft, or what it rests on, was withdrawn. Do not send it.")
        if not found[0].answer["answered"]:
            raise UsageError("No reply could be drafted here. Choose an article first.")
        return found[0]


def _version(saved: SavedAnswer, present: Present) -> Fields:
    """A draft, or an answer from a chosen document, with what the rep did to it."""
    names = ("id", "chosen", "is_draft", "edit", "edit_masked", "sent", "offered")
    return {name: getattr(saved, name) for name in names} | {"answer": present.show(saved)}


def _chosen_answer(turn: Fields) -> Fields | None:
    """The answer from the article that the rep chose for a turn, if they chose one."""
    own = [version for version in turn["versions"] if version["chosen"] == turn["chosen"]]
    return own[-1]["answer"] if turn["chosen"] and own else None


def _owner(row: SavedCase | SavedTurn) -> dict[str, Any]:
    return {name: asdict(row)[name] for name in ("user", "conversation", "namespaces")}


def _title_of(ticket: str) -> str:
    """Its first words, without the greeting that every ticket starts with."""
    return " ".join((question_in(ticket) or ticket).split())[:_TITLE_CHARACTERS]


def _last(names: Sequence[str]) -> str:
    return next((name for name in reversed(names) if name != TEAM), "")
