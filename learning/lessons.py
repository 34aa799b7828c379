"""Teaching: turning votes and solved tickets into lessons, and keeping those ready for use."""

import builtins
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from caselore.answer.question import Asked
from caselore.answer.ranking.evidence import articles_in, request_for, requests_of
from caselore.answer.ranking.rank import rank_documents
from caselore.core.clock import instant
from caselore.core.database import Where
from caselore.core.errors import NoSnapshotError, NotFoundError, UsageError
from caselore.core.home import Home
from caselore.core.records import Turn, Wrong
from caselore.core.settings import Settings
from caselore.core.text import first_words
from caselore.core.text.ticket import question_in
from caselore.learning.matching import HELD_OUT, NO_LESSONS, Lessons, packed_ranking
from caselore.learning.rulings import Dismissal, dismiss, reopen
from caselore.learning.store import LESSONS, Lesson, LessonStore
from caselore.learning.tickets import past_tickets
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import fold
from caselore.retrieval.articles import Article, articles_of, heading_in, headings_of, named_article
from caselore.retrieval.catalogue import catalogue_of
from caselore.retrieval.follow_ups import is_fragment, leans_on_history
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge, Scope
from caselore.retrieval.query import Query, check_query
from caselore.state.checks import check_counts, check_names
from caselore.state.query_log import LogEntry
from caselore.state.references import digest
from caselore.state.revisions import note_revised
from caselore.state.storage import Storage

_QUESTION_WORDS = 400  # the encoder reads no more
_MOST_LINKS = 3  # a reply that links to more articles does not say which one answers
_GROWTH = 0.05  # the lessons' weight is chosen again once they have changed by this share
_TICKETS_AND_ADDRESSES = """
    SELECT bit_xor(hash(doc_id, url, CASE kind WHEN 'ticket' THEN digest END))::TEXT
    FROM snapshot.documents
"""
_ARTICLES = articles_in(Scope())


class Teaching:
    """`Caselore.lessons`. Its public methods are `list`, `count`, `add`, `confirm`, `delete`."""

    def __init__(self, storage: Storage, live: LiveKnowledge) -> None:
        self._storage, self._live, self._settings = storage, live, storage.settings
        self._store, self._lock = LessonStore(storage.home), threading.RLock()
        self._ready: tuple[object, object, Lessons] = (None, None, NO_LESSONS)
        self._weight: tuple[str, int, float] = ("", 0, 0.0)
        if self._settings.learning.enabled and self._store.awaits_old_votes():
            with suppress(NoSnapshotError):
                self._learn_old_votes(live.current())

    def list(self, *, limit: int = 50, offset: int = 0, query: str = "") -> builtins.list[Lesson]:
        """One page of the lessons that hold every word of the query, newest first."""
        check_counts(0, limit=limit, offset=offset)
        knowledge = self._live.current()
        return [_followed(x, knowledge) for x in self._matching(query)[offset : offset + limit]]

    def count(self, *, query: str = "") -> int:
        return len(self._matching(query))

    def add(
        self,
        question: str,
        doc_id: str,
        *,
        user: str | None = None,
        ticket: str | None = None,
        answer_id: str | None = None,
        section: str | None = None,
        as_lead: bool = True,
    ) -> Lesson:
        """Teach that an article answers a question. The lead's word outranks every vote.

        The article is named by its id, address or title, and a `section` by its heading. Name the
        `ticket` or the logged answer that the words come from, so that erasing it erases this.
        """
        check_query(question)
        check_names(user=user)
        if not self._settings.learning.enabled:
            raise UsageError("Learning is turned off. Set learning.enabled = true to teach.")
        knowledge = self._live.current()
        if not (article := articles_of(knowledge.snapshot).find(named_article(knowledge, doc_id))):
            raise UsageError("A lesson names an article, and this is none. Choose an article.")
        logged = self._storage.log.find(Where().add("id = ?", answer_id)) if answer_id else []
        facts: dict[str, Any] = (_provenance(logged[0]) if logged else {}) | {
            "user": user,
            "ticket": ticket,
            "section": section and heading_in(knowledge, article, section),
            "taught_at": (now := instant()),
            "confirmed_at": now if as_lead else None,
        }
        requests = self._requests(knowledge, self._storage.redact(question))
        lesson = self._lesson(knowledge, requests, article, origin="correction", **facts)
        if as_lead:
            note_revised(self._storage.home, LESSONS.reference(lesson.id))
        self._put([lesson])
        return _followed(lesson, knowledge)

    def confirm(self, id: str) -> Lesson:
        """Make a rep's or a ticket's lesson the lead's own word."""
        (lesson,) = self._own({id}, None)
        if lesson.is_complaint and lesson.wrong != "article":
            raise UsageError("This complaint names no remedy. Teach an article, or delete it.")
        note_revised(self._storage.home, LESSONS.reference(id))
        self._store.confirm(id, instant())
        return _followed(self._own({id}, None)[0], self._live.current())

    def delete(self, ids: Sequence[str], *, user: str | None = None) -> int:
        """Erase lessons for good, and return how many. With `user`, only that rep's own.

        The votes and tickets that they came from leave the gaps and the labels too.
        """
        lessons = self._own({ids} if isinstance(ids, str) else set(ids), user)
        origins = (x for x in lessons if x.answer_id or x.ticket)
        home = self._storage.home
        dismiss(home, [Dismissal(answer_id=x.answer_id, ticket=x.ticket) for x in origins])
        return LESSONS.delete(home, [lesson.id for lesson in lessons])

    def sections(self, doc_id: str) -> builtins.list[str]:
        """The headings of an article that a lesson can name."""
        knowledge = self._live.current()
        article = articles_of(knowledge.snapshot).find(named_article(knowledge, doc_id))
        return headings_of(knowledge, article) if article else []

    def of_answer(self, answer_id: str) -> builtins.list[Lesson]:
        return self._store.of_answer(answer_id)

    def current(self, knowledge: Knowledge) -> Lessons:
        """The lessons to answer with. Another process's vote is among them at once."""
        if not self._settings.learning.enabled:
            return NO_LESSONS
        with self._lock:
            stored = self._store.all()
            if self._ready[0] is not knowledge.snapshot or self._ready[1] is not stored:
                self._ready = (knowledge.snapshot, stored, self._prepare(knowledge, stored))
            return self._ready[2]

    def learn(self, entry: LogEntry, wrong: Wrong | None = None, section: str = "") -> None:
        """Make a logged answer's lessons agree with its vote. What the lead has said stays."""
        knowledge = self._live.current()
        own = (x for x in self.of_answer(entry.id) if x.user == entry.user)
        earlier = [lesson.id for lesson in own if not lesson.confirmed_at]
        if entry.helpful is None:
            self._put([], replacing=earlier)
        elif self._settings.learning.enabled:
            self._put([*self._from_vote(knowledge, entry, wrong, section)], replacing=earlier)
            reopen(self._storage.home, entry.id)

    def refresh(self) -> None:
        """Follow renamed articles, learn from solved tickets, and embed again."""
        knowledge = self._live.current()
        if not self._settings.learning.enabled:
            return
        stored = self._store.all()
        if knowledge.snapshot.traits["solved"].any() or any(x.origin == "ticket" for x in stored):
            self._learn_from_tickets(knowledge)
        followed = [(x, replace(_followed(x, knowledge), title=None)) for x in self._store.all()]
        if moved := [now for before, now in followed if now != before]:
            self._store.update(moved)
        self._embedded(knowledge, self._store.all())

    def _matching(self, query: str) -> Sequence[Lesson]:
        newest, words = self._store.all()[::-1], fold(query).split()
        if not words:
            return newest
        knowledge = self._live.current()
        found = (_followed(lesson, knowledge) for lesson in newest)
        texts = ((x, fold(f"{x.question} {x.doc_id} {x.title} {x.user or ''}")) for x in found)
        return [lesson for lesson, text in texts if all(word in text for word in words)]

    def _own(self, ids: set[str], user: str | None) -> builtins.list[Lesson]:
        found = [x for x in self._store.all() if x.id in ids and user in (None, x.user)]
        if missing := ids - {lesson.id for lesson in found}:
            whose = "of yours " if user else ""
            raise NotFoundError(f"No lesson {whose}has the id {min(missing)!r}; list them again.")
        if user and any(x.confirmed_at not in (None, x.taught_at) for x in found):
            raise UsageError("The lead has confirmed this lesson, so ask them to delete it.")
        return found

    def _learn_old_votes(self, knowledge: Knowledge) -> None:
        """Migrate the votes of release 0.1, which had no lessons."""
        taught = [
            replace(x, id=digest(x.answer_id, x.doc_id), taught_at=entry.asked_at)
            for entry in self._storage.log.find(Where().among("helpful", (0, 1)))
            for x in self._from_vote(knowledge, entry, later=True)
        ]
        deleted = LESSONS.deleted(self._storage.home, [lesson.id for lesson in taught])
        self._put([lesson for lesson in taught if lesson.id not in deleted])

    def _from_vote(
        self,
        knowledge: Knowledge,
        entry: LogEntry,
        wrong: Wrong | None = None,
        section: str = "",
        *,
        later: bool = False,
    ) -> Iterator[Lesson]:
        history = self._question_before(entry)
        if entry.outsider or (is_fragment(question_in(entry.question)) and not history):
            return
        named = [entry.right_doc_id] if entry.right_doc_id else entry.cited
        if wrong == "not_covered":
            named = [*entry.cited, *entry.retrieved]
        articles = [a for a in map(articles_of(knowledge.snapshot).find, named) if a]
        requests = self._requests(knowledge, entry.question, history) if articles else []
        if entry.right_doc_id and entry.right_doc_id not in entry.cited:
            wrong = None  # the right article is the remedy
        elif entry.right_doc_id and not entry.helpful:
            wrong = wrong or "part"
        elif len(requests) > 1:
            wrong = None  # it does not say which of the answers failed
        facts: dict[str, Any] = _provenance(entry) | {"user": entry.user, "wrong": wrong}
        facts["helpful"] = bool(entry.helpful or entry.right_doc_id or wrong in ("part", "wording"))
        for article in articles[: len(requests)]:
            is_correction = facts["helpful"] and article.doc_id not in entry.cited
            facts["origin"] = "correction" if is_correction else "vote"
            facts["section"] = heading_in(knowledge, article, section) if section else None
            yield self._lesson(knowledge, requests, article, later=later, **facts)

    def _question_before(self, entry: LogEntry) -> tuple[Turn, ...]:
        """The question that a follow-up leans on. Without it, the lesson would mean nothing."""
        if not (entry.conversation and leans_on_history(question_in(entry.question))):
            return ()
        thread = Where().add("conversation = ?", entry.conversation).owned_by([entry.user])
        earlier = self._storage.log.find(thread.add("asked_at <= ?", entry.asked_at))
        ids = [other.id for other in earlier]
        asked = [e.question for e in earlier[: ids.index(entry.id)] if e.question != entry.question]
        return tuple(Turn("user", text) for text in asked[-1:])

    def _learn_from_tickets(self, knowledge: Knowledge) -> None:
        # Reading every ticket is slow, and only tickets and articles' addresses matter.
        state = knowledge.snapshot.query(_TICKETS_AND_ADDRESSES)[0][0]
        if state == self._store.tickets_read():
            return
        wanted = {
            digest(ticket.doc_id, doc_id, ticket.question): (ticket, doc_id)
            for ticket in reversed(past_tickets(knowledge, catalogue_of(knowledge)))
            if ticket.resolution and ticket.question and len(ticket.articles) <= _MOST_LINKS
            for doc_id in ticket.articles
        }
        articles, live = articles_of(knowledge.snapshot), {t.doc_id for t, _ in wanted.values()}
        mined = [x for x in self._store.all() if x.origin == "ticket"]
        # An old link still meant the article that has since moved, so that lesson stays.
        moved = {x.id for x in mined if x.ticket not in live and _still_holds(x, knowledge)}
        moved |= {x.id for x in mined if x.confirmed_at}
        known = {x.id for x in mined} | LESSONS.deleted(self._storage.home, wanted)
        new = [(id, *found) for id, found in wanted.items() if id not in known]
        taught = [
            self._lesson(
                knowledge,
                self._requests(knowledge, ticket.question),
                article,
                later=True,
                id=id,
                origin="ticket",
                ticket=ticket.doc_id,
            )
            for id, ticket, doc_id in new
            if (article := articles.find(doc_id))
        ]
        self._put(taught, replacing=builtins.list({x.id for x in mined} - wanted.keys() - moved))
        self._store.note_tickets_read(state)

    def _requests(
        self, knowledge: Knowledge, text: str, history: Sequence[Turn] = ()
    ) -> builtins.list[Asked]:
        query = Query.prepare(text, knowledge.snapshot, self._storage.redact, history)
        return requests_of(knowledge, query, self._settings, _ARTICLES)

    def _lesson(
        self,
        knowledge: Knowledge,
        requests: Sequence[Asked],
        article: Article,
        *,
        later: bool = False,
        **facts: Any,
    ) -> Lesson:
        """A lesson for the request that the article serves best. `later` leaves it unembedded."""
        asked = request_for(knowledge, requests, article.number, self._settings, _ARTICLES)
        facts = {"id": uuid.uuid4().hex, "helpful": True, "taught_at": instant(), **facts}
        question = first_words(asked.whole.redacted, _QUESTION_WORDS)
        lesson = Lesson(
            **facts, question=question, doc_id=article.doc_id, article=article.fingerprint
        )
        return lesson if later else self._derived(knowledge, lesson, asked, ranked=True)

    def _put(self, lessons: Sequence[Lesson], replacing: Sequence[str] = ()) -> None:
        if lessons:
            self._storage.note_rules()
        self._store.put(lessons, replacing)

    def _embedded(self, knowledge: Knowledge, lessons: Sequence[Lesson]) -> builtins.list[Lesson]:
        """The lessons, each with a vector from the snapshot's encoder. New ones are stored."""
        space, renewed = knowledge.snapshot.manifest.recipe.vector_space, {}
        for age, lesson in enumerate(reversed(lessons)):
            if lesson.encoder != space:
                query = Query.prepare(lesson.question, knowledge.snapshot, self._storage.redact)
                renewed[lesson.id] = self._derived(knowledge, lesson, Asked(query), age < HELD_OUT)
        if renewed:
            self._store.update(renewed.values())
        return [renewed.get(lesson.id, lesson) for lesson in lessons]

    def _derived(self, knowledge: Knowledge, lesson: Lesson, asked: Asked, ranked: bool) -> Lesson:
        """The lesson with its vector and, for the held-out test, its question's plain ranking."""
        found = rank_documents(knowledge, asked, self._settings, _ARTICLES) if ranked else []
        return replace(
            lesson,
            encoder=knowledge.snapshot.manifest.recipe.vector_space,
            vector=asked.whole.vector.tobytes(),
            ranking=packed_ranking(found) or None,
        )

    def _prepare(self, knowledge: Knowledge, stored: Sequence[Lesson]) -> Lessons:
        if not stored:
            return NO_LESSONS
        snapshot, articles = knowledge.snapshot, articles_of(knowledge.snapshot)
        space = snapshot.manifest.recipe.vector_space
        # A backlog waits for the next ingest, so that no rep does.
        stored = [*stored[:-HELD_OUT], *self._embedded(knowledge, stored[-HELD_OUT:])]
        usable = (x for x in stored if x.encoder == space)
        live = [(x, a) for x in usable if (a := articles.find(x.doc_id, x.article))]
        live = [(as_of, a) for x, a in live if (as_of := _as_of_now(x, a))]
        kept = [lesson for lesson, _ in live]
        vectors = np.frombuffer(b"".join(x.vector or b"" for x in kept), np.float32)
        lessons = Lessons(
            kept,
            np.array([article.number for _, article in live], np.intp),
            vectors.reshape(len(kept), snapshot.manifest.dimensions),
            similarity_scale(snapshot.encoder).best_wrong,
        )
        if self._weight[0] != space or abs(len(kept) - self._weight[1]) > _GROWTH * len(kept):
            self._weight = (space, len(kept), lessons.weight)
        return replace(lessons, known_weight=self._weight[2])


def _provenance(entry: LogEntry) -> dict[str, Any]:
    """What erasure needs in order to find a lesson after its log entry has been pruned."""
    namespaces = tuple(entry.namespaces)
    return {"answer_id": entry.id, "conversation": entry.conversation, "namespaces": namespaces}


def _followed(lesson: Lesson, knowledge: Knowledge) -> Lesson:
    """The lesson with its article's present id and title."""
    if not (article := articles_of(knowledge.snapshot).find(lesson.doc_id, lesson.article)):
        return lesson
    # A fault was found with the text as it was then, so that is the fingerprint to keep.
    fingerprint = lesson.article if lesson.wrong or not lesson.helpful else article.fingerprint
    return replace(lesson, doc_id=article.doc_id, article=fingerprint, title=article.title)


def _as_of_now(lesson: Lesson, article: Article) -> Lesson | None:
    """What is left of a lesson. The fault that it found lapses when the article is mended."""
    if lesson.article.startswith(article.text_digest) or (lesson.helpful and not lesson.wrong):
        return lesson if lesson.doc_id == article.doc_id else replace(lesson, doc_id=article.doc_id)
    return replace(lesson, doc_id=article.doc_id, wrong=None) if lesson.helpful else None


def _still_holds(lesson: Lesson, knowledge: Knowledge) -> bool:
    """Whether a lesson's ticket is still solved and its article exists, at any address."""
    ticket = Scope.of({"doc_id": lesson.ticket or "", "solved": "true"})
    is_there = articles_of(knowledge.snapshot).find(lesson.doc_id, lesson.article) is not None
    return is_there and bool(knowledge.allowed_documents(ticket).any())


def learn_from_snapshot(home: Home, settings: Settings) -> None:
    """Bring the lessons in line with a snapshot that was published, or rolled back to."""
    live = LiveKnowledge(home)
    if home.state_file.exists() or live.current().snapshot.traits["solved"].any():
        Teaching(Storage(home, settings), live).refresh()
