"""Storing an answer, and showing it again under whatever has been withdrawn since."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict
from typing import Any

from caselore.core.database import Where
from caselore.core.errors import NoSnapshotError
from caselore.core.records import Answer, Hit
from caselore.learning.store import LESSONS, Lesson, Reply
from caselore.memory.cases import SavedAnswer
from caselore.pipelines.context import Context
from caselore.retrieval.knowledge import Scope
from caselore.state import references

Fields = dict[str, Any]

_SUGGESTED = ("alternatives", "similar_tickets")
_NO_DOCUMENTS = ("memory", "reply")
_NOT_PASSED = "The model's reply did not pass the checks. This answer is quoted instead."


def to_store(answer: Answer, redact: Callable[[str], str], sign_off: str) -> Fields:
    """The `answer`, `requests` and `drawn_from` of a SavedAnswer.

    What is only suggested or credited is stored by its id, so erasing a similar ticket or a
    colleague leaves no copy here, and costs no rep their edited draft.
    """
    fields = answer.to_dict()
    for name in _SUGGESTED if answer.answered else (*_SUGGESTED, "sources"):
        fields[name] = [*map(_ids_of, fields[name])]
    fields["saved_replies"] = [hit.doc_id for hit in answer.saved_replies]
    if answer.answered:
        cited = _cited_numbers(fields)
        fields["sources"] = [
            hit if n in cited or hit["kind"] in _NO_DOCUMENTS else _ids_of(hit)
            for n, hit in enumerate(fields["sources"], 1)
        ]
    fields["lesson"] = answer.lesson and {"id": answer.lesson.id}
    if answer.holding_reply:
        fields["holding_reply"] = masked_but_for(answer.holding_reply, sign_off, redact)
    if answer.method == "quoted" and answer.notice and answer.notice.code == "unsupported":
        fields["notice"]["message"] = _NOT_PASSED  # it quotes a reply whose sources are not kept
    if reply := answer.approved_reply:
        fields["approved_reply"] = {"id": reply.id, "approved_at": reply.approved_at}
    quoted = [hit for hit in fields["sources"] if "text" in hit]
    documents = {hit["doc_id"] for hit in quoted} | {
        references.of_namespace(hit["metadata"]["namespace"])
        for hit in quoted
        if hit["kind"] == "memory" and "namespace" in hit["metadata"]
    }
    if answer.method == "generated":  # it may repeat what the model read and did not cite
        documents |= {hit.doc_id for hit in answer.sources}
    if reply:
        documents.add(references.of_reply(reply.id))
    requests = [{**each, "text": redact(each["text"])} for each in fields.pop("requests")]
    return {"answer": fields, "requests": requests, "drawn_from": sorted(documents)}


def _ids_of(hit: Fields) -> Fields:
    return {key: hit[key] for key in ("doc_id", "chunk_id")}


def _cited_numbers(answer: Fields) -> set[int]:
    return {n for sentence in answer["sentences"] for n in sentence["citations"]}


def masked_but_for(text: str, public: str, redact: Callable[[str], str]) -> str:
    """The text redacted, except for lines of `public`, which may give the team's own address."""
    masked, lines = redact(text), text.split("\n")
    if len(masked_lines := masked.split("\n")) != len(lines):
        return masked
    spared, pairs = set(public.split("\n")), zip(lines, masked_lines, strict=True)
    return "\n".join(line if line in spared else hidden for line, hidden in pairs)


def text_of(draft: SavedAnswer) -> str | None:
    """What a draft offers to send: the answer, or else any holding reply."""
    text: str | None = draft.answer.get("answer" if draft.answer["answered"] else "holding_reply")
    return text


def cited_by(saved: SavedAnswer) -> list[str]:
    """The ids of the documents and memories that an answer cites, in order."""
    numbers = (n for sentence in saved.answer["sentences"] for n in sentence["citations"])
    return list(dict.fromkeys(saved.answer["sources"][n - 1]["doc_id"] for n in numbers))


class Present:
    """Shows stored answers again, checked against the current knowledge and withdrawals."""

    def __init__(self, context: Context, answers: Collection[SavedAnswer]) -> None:
        answers = [saved for saved in answers if saved.answer]
        self._passages: dict[str, list[Hit]] = {}
        self._approved: dict[str, Reply] = {}
        with suppress(NoSnapshotError):  # then nothing can be checked, and only edits are shown
            if doc_ids := sorted({hit["doc_id"] for saved in answers for hit in _hits(saved)}):
                for hit in context.knowledge.passages(Scope.of({"doc_id": doc_ids})):
                    self._passages.setdefault(hit.doc_id, []).append(hit)
            if any(map(_has_replies, answers)):
                self._approved = {r.id: r for r in context.replies.list() if r.is_in_use}
        self._lessons: dict[str, Fields] = {}
        if ids := [saved.answer["lesson"]["id"] for saved in answers if saved.answer["lesson"]]:
            with closing(LESSONS.rows(context.home, Lesson)) as lessons:
                found = lessons.find(Where().among("id", ids))
            self._lessons = {lesson.id: asdict(lesson.credit) for lesson in found}
        self._replies = {reply.doc_id: reply.hit for reply in self._approved.values()}

    def show(self, saved: SavedAnswer) -> Fields | None:
        """The answer as `ask --json` gave it, with today's audiences; None if it is withdrawn.

        `outdated` is added, and is true when a quoted passage has been rewritten since, or the
        approved reply behind a draft that the rep has edited.
        """
        return self._checked(saved) if saved.answer else None

    def _checked(self, saved: SavedAnswer) -> Fields | None:
        disposition = "answer" if saved.answer["answered"] else "not_covered"
        added: Fields = {
            "disposition": disposition,
            "holding_reply": None,
            "llm": None,
            "blanks": [],
        }
        fields = {**added, **saved.answer, "requests": saved.requests, "outdated": False}
        # Release 0.2 stored an excerpt as a written answer's source, which no passage equals.
        has_passages = fields["method"] == "quoted" or fields["llm"] is not None
        for name in _SUGGESTED if fields["answered"] else (*_SUGGESTED, "sources"):
            fields[name] = list(self._found_again(fields[name]))
        offered = map(self._replies.get, fields.get("saved_replies", ()))
        fields["saved_replies"] = [hit.to_dict() for hit in offered if hit]
        if not fields["answered"]:
            return fields
        fields["lesson"] = fields["lesson"] and self._lessons.get(fields["lesson"]["id"])
        is_reworded = False
        if credit := fields["approved_reply"]:
            if not (reply := self._approved.get(credit["id"])):
                return None
            is_reworded = reply.credit.approved_at != credit["approved_at"]
            fields["approved_reply"] = {**credit, "approved_by": reply.approved_by}
        sources, cited = [], _cited_numbers(fields)
        blank = Hit(doc_id="", chunk_id="", text="").to_dict()
        for number, hit in enumerate(fields["sources"], 1):
            if hit.get("kind") == "reply":
                if not (now := self._replies.get(hit["doc_id"])):
                    return None
                is_reworded |= now.text != hit["text"]
            elif hit.get("kind") != "memory" and number not in cited:
                # One that has gone keeps its place, since citations are by number.
                hit = next(self._found_again([hit]), blank)
            elif hit["kind"] != "memory":
                passages = self._passages.get(hit["doc_id"])
                if not passages or (saved.is_draft and passages[0].audience != "public"):
                    return None
                hit = {**hit, "audience": passages[0].audience}
                fields["outdated"] |= has_passages and all(hit["text"] != p.text for p in passages)
            sources.append(hit)
        if is_reworded and saved.edit is None:
            return None
        return fields | {"sources": sources, "outdated": fields["outdated"] or is_reworded}

    def _found_again(self, hits: Iterable[Fields]) -> Iterator[Fields]:
        for hit in hits:
            if passages := self._passages.get(hit["doc_id"]):
                same = (passage for passage in passages if passage.chunk_id == hit["chunk_id"])
                yield next(same, passages[0]).to_dict()


def _has_replies(saved: SavedAnswer) -> bool:
    is_read = any(hit.get("kind") == "reply" for hit in saved.answer["sources"])
    return bool(is_read or saved.answer["approved_reply"] or saved.answer.get("saved_replies"))


def _hits(saved: SavedAnswer) -> Iterator[Fields]:
    return (hit for name in ("sources", *_SUGGESTED) for hit in saved.answer[name])
