"""Finding a case again, and showing it as the console does."""

import json
from collections.abc import Sequence

from caselore.admin import titles_of
from caselore.cases.stored_answers import (
    Fields,
    Present,
)
from caselore.core.clock import days_ago
from caselore.core.database import Where
from caselore.core.errors import NotFoundError
from caselore.core.records import Turn
from caselore.core.text.ticket import question_in
from caselore.memory.cases import Case, SavedAnswer, SavedTurn
from caselore.pipelines.context import Context
from caselore.retrieval.analyser import fold
from caselore.state import references
from caselore.state.checks import check_names

GONE = "This case was closed or erased meanwhile. Start a new one."
_TITLE_CHARACTERS = 200


class Reading:
    """Each user sees their own cases only. A case and its turns are given as JSON fields."""

    def __init__(self, context: Context) -> None:
        self._context, self._saved = context, context.storage.cases

    def search(self, query: str, *, user: str | None, limit: int, offset: int) -> Fields:
        """A page of the cases that hold every word of the query, newest first."""
        words, outlines, found = fold(query).split(), self._saved.outlines(user), []
        used = {
            key: {name for turn in turns for name in json.loads(turn["drawn_from"])}
            for key, turns in (outlines.items() if words else ())
        }
        titles = titles_of(self._context, set().union(*used.values())) if used else {}
        oldest = days_ago(self._context.settings.memory.conversation_days)
        for case in self._saved.find(Where(user=user).add("updated_at >= ?", oldest)):
            turns, customer = outlines.get(case.key, []), case.shown_customer
            asked = [turn["text"] for turn in turns if turn["role"] == "user"]
            texts = [*asked, *filter(None, [case.typed.strip()])]
            articles = (titles.get(doc_id, "") for doc_id in used.get(case.key, ()))
            searched = fold(" ".join([case.id, customer, *texts, *articles]))
            if texts and all(word in searched for word in words):
                about: Fields = {"id": case.id, "title": texts[0], "customer": customer}
                counts = {"questions": len(asked), "sent": any(turn["sent"] for turn in turns)}
                found.append(about | {"updated_at": case.updated_at} | counts)
        page = [case | {"title": _title_of(str(case["title"]))} for case in found[offset:][:limit]]
        return {"cases": page, "total": len(found)}

    def open(self, id: str, *, user: str | None, question: str = "") -> Fields:
        """A case as it was left, or an empty one. `asked` says if it holds the given question."""
        check_names(conversation=id)
        key = references.of_conversation(user, id)
        case = self._saved.get(key) or Case(key=key, id=id, user=user)
        turns = self._saved.rows(SavedTurn, user, conversation=key)
        said = self._context.storage.conversations.turns(key)
        following = (item.turn for item in said[1:])
        elsewhere = [
            {"question": item.turn.text, "answer": then.text if then.role == "assistant" else None}
            for item, then in zip(said, [*following, Turn("user", "")], strict=False)
            if item.turn.role == "user" and not item.in_console
        ]
        return {
            "id": id,
            "saved": bool(case.updated_at),
            "customer": case.shown_customer,
            "facts": case.facts,
            "filter": case.filter,
            "typed": case.typed,
            "asked": self._context.redact(question.strip()) in {turn.text for turn in turns},
            "asked_elsewhere": elsewhere,
            "turns": self._shown(turns, user),
        }

    def exists(self, id: str, *, user: str | None) -> bool:
        """Whether the console has saved a case under this id."""
        case = self._saved.get(references.of_conversation(user, id))
        return bool(case and case.case_id)

    def _show(self, turn_id: str, user: str | None) -> Fields:
        return self._shown([self._turn(turn_id, user)], user)[0]

    def _shown(self, turns: Sequence[SavedTurn], user: str | None) -> list[Fields]:
        if not turns:
            return []
        saved = self._saved.rows(SavedAnswer, user, conversation=turns[0].conversation)
        present, shown = Present(self._context, saved), []
        for turn in turns:
            fields = {name: getattr(turn, name) for name in ("id", "filter", "helpful")}
            fields["question"] = turn.text
            # The lead may have deleted what the rep taught.
            said = [x for x in self._context.lessons.of_answer(turn.id) if x.user == user]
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
            shown.append(fields | {"chosen": turn.chosen, "asked_at": turn.said_at})
        return shown

    def _can_teach(self, turn: SavedTurn) -> bool:
        """False when learning is off, or the query log is off or has dropped the question."""
        logged = self._context.storage.log.find(Where().add("id = ?", turn.id))
        return bool(logged) and self._context.settings.learning.enabled

    def _title(self, doc_id: str | None) -> str | None:
        titles = titles_of(self._context, [doc_id]) if doc_id else {}
        return next((title or name for name, title in titles.items()), None)

    def _case(self, key: str) -> Case:
        if case := self._saved.get(key):
            return case
        raise NotFoundError(GONE)

    def _turn(self, turn_id: str, user: str | None) -> SavedTurn:
        if found := self._saved.rows(SavedTurn, user, id=turn_id):
            return found[0]
        raise NotFoundError(GONE)


def _version(saved: SavedAnswer, present: Present) -> Fields:
    """A draft, or an answer from a chosen document, with what the rep did to it."""
    names = (
        *("id", "chosen", "is_draft", "instruction", "set_aside"),
        *("edit", "edit_masked", "sent", "offered"),
    )
    return {name: getattr(saved, name) for name in names} | {"answer": present.show(saved)}


def chosen_answer(turn: Fields) -> Fields | None:
    """The answer from the article that the rep chose for a turn, if they chose one."""
    own = [v for v in turn["versions"] if v["chosen"] == turn["chosen"] and not v["set_aside"]]
    return own[-1]["answer"] if turn["chosen"] and own else None


def _title_of(ticket: str) -> str:
    """Its first words, without the greeting that every ticket starts with."""
    return " ".join((question_in(ticket) or ticket).split())[:_TITLE_CHARACTERS]
