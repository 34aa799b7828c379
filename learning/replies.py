"""Approved replies: offering one, judging it, and opening the next such ticket with it."""

import builtins
import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from caselore.answer.briefing import first_name
from caselore.answer.phrases import phrases_for
from caselore.answer.question import Asked, Question
from caselore.answer.ranking.weights import weights
from caselore.answer.retrieve import ApprovedReply
from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.home import Home
from caselore.core.records import Answer, ReplyCredit, Sentence
from caselore.core.settings import Settings
from caselore.core.text import split_sentences, valid_text
from caselore.core.text.email import without_courtesies
from caselore.core.text.ticket import question_in
from caselore.learning.lessons import Teaching
from caselore.learning.matching import similarity_of
from caselore.learning.store import REPLIES, Reply, Status
from caselore.models.similarity import similarity_scale
from caselore.retrieval.articles import articles_of
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge, Scope
from caselore.retrieval.query import Query
from caselore.state.checks import MAX_TEXT, check_choice, check_names
from caselore.state.storage import Storage

_NEWEST_FIRST = "offered_at DESC, rowid DESC"
_TOKEN = re.compile(r"[\w@+][\w@.+/:-]*\w")
_BARE_NAME = re.compile(r"\n\s*[A-ZÀ-Þ][^\W\d_]+(?: [A-ZÀ-Þ][^\W\d_]+)?\s*\Z")  # signs a reply
_DETAIL = re.compile(r"\d{3}|@|\w\.\w{2}")  # an order number, an address or the customer's site


class Replies:
    """`Caselore.replies`: the team's own words. Only an approved reply ever reaches a draft."""

    def __init__(self, storage: Storage, live: LiveKnowledge, teaching: Teaching) -> None:
        self._storage, self._live, self._teaching = storage, live, teaching
        self._store = REPLIES.rows(storage.home, Reply)

    def offer(self, answer_id: str, text: str, *, user: str | None = None) -> Reply:
        """Save the reply that a rep sent for one of their answers, for an admin to approve."""
        from caselore.core.redaction.names import find_names

        entry, knowledge = self._storage.log.get(answer_id, user), self._live.current()
        corrected = entry.right_doc_id and entry.right_doc_id not in entry.cited
        doc_ids = (entry.right_doc_id or "",) if corrected else tuple(entry.cited)
        if entry.outsider or not doc_ids or _obstacle(knowledge, doc_ids):
            raise UsageError(
                "A reply has to rest on public articles. Draft it from one, then offer it."
            )
        names = [*find_names(entry.question), *entry.namespaces, *filter(None, [user])]
        public = _text_of(knowledge, doc_ids)
        reply = Reply(
            id=uuid.uuid4().hex,
            question=self._anonymous(question_in(entry.question), names, public),
            text=self._body(text, names, public, asked=entry.question),
            doc_ids=doc_ids,
            articles=_fingerprints(knowledge, doc_ids),
            offered_by=user,
            offered_at=timestamp(),
            answer_id=entry.id,
            conversation=entry.conversation,
            namespaces=tuple(entry.namespaces),
        )
        self._storage.note_rules()
        with self._store.transaction():  # it replaces one that still waits for the same answer
            self._store.remove(Where(answer_id=entry.id, status="offered"))
            self._store.add(reply)
        return reply

    def list(self, *, status: Status | None = None) -> builtins.list[Reply]:
        """The replies, newest first. One whose article has changed is held by now."""
        check_choice("status", status, get_args(Status))
        stored = self._store.find(Where(), order=_NEWEST_FIRST)
        checked = (self._checked(reply, self._live.current()) for reply in stored)
        return [reply for reply in checked if status in (None, reply.status)]

    def approve(self, id: str, *, user: str | None = None, text: str | None = None) -> Reply:
        """Let a reply open later drafts, in other words if `text` is given.

        It is judged against its articles as they are now, so this also ends a hold.
        """
        check_names(user=user)
        knowledge = self._live.current()
        reply = self._checked(self._get(id), knowledge)
        if obstacle := _obstacle(knowledge, reply.doc_ids):
            raise UsageError(f"{obstacle} The reply cannot be approved; delete it instead.")
        public = _text_of(knowledge, reply.doc_ids)
        self._store.change(
            Where(id=id),
            text=reply.text if text is None else self._body(text, reply.namespaces, public),
            articles=_fingerprints(knowledge, reply.doc_ids),
            status="approved",
            reason=None,
            approved_by=user,
            approved_at=timestamp(),
        )
        if reply.approved_at is None and self._storage.settings.learning.enabled:
            self._teaching.vouch(reply)
        return self._get(id)

    def hold(self, id: str) -> Reply:
        """Stop offering a reply until it is approved again."""
        self._store.change(Where(id=self._get(id).id), status="held", reason="An admin held it.")
        return self._get(id)

    def delete(self, id: str) -> None:
        REPLIES.delete(self._storage.home, [self._get(id).id])

    def similar(self, knowledge: Knowledge, query: Query) -> builtins.list[ApprovedReply]:
        """The approved replies to questions like this one, the nearest first."""
        if not self._storage.settings.learning.enabled:
            return []
        approved = self._store.find(Where(status="approved"), order=_NEWEST_FIRST)
        if not approved:
            return []
        vectors = np.array([self._vector(reply, knowledge) for reply in approved])
        unrelated = similarity_scale(knowledge.snapshot.encoder).best_wrong
        similarity = similarity_of(vectors, Asked(query).whole.vector, unrelated)
        near = np.flatnonzero(similarity >= weights()["lessons"]["same_request"])
        checked = (
            self._checked(approved[n], knowledge)
            for n in sorted(near, key=lambda n: -similarity[n])
        )
        return [
            ApprovedReply(
                reply.text,
                reply.doc_ids,
                ReplyCredit(
                    id=reply.id, approved_by=reply.approved_by, approved_at=reply.approved_at or ""
                ),
            )
            for reply in checked
            if reply.status == "approved"
        ]

    def in_own_words(
        self, draft: Answer, similar: Sequence[ApprovedReply], question: Question
    ) -> Answer:
        """A quoted draft in the words of a similar reply that rests on the same articles."""
        cited = {draft.sources[n - 1].doc_id: n for s in draft.sentences[::-1] for n in s.citations}
        reply = next((reply for reply in similar if set(reply.doc_ids) == cited.keys()), None)
        if not (reply and all(request.answered for request in draft.requests)):
            return draft
        name = first_name(question.customer_name)
        greeting = phrases_for(reply.text, self._storage.settings.answer, name).greeting
        citations = tuple(sorted(cited.values()))
        lines = (s for line in reply.text.splitlines() for s in split_sentences(line))
        return replace(
            draft,
            answer="\n\n".join(filter(None, (greeting, reply.text))),
            sentences=tuple(Sentence(line.strip(), citations) for line in lines if line.strip()),
            approved_reply=reply.credit,
        )

    def _get(self, id: str) -> Reply:
        if found := self._store.first(Where(id=valid_text(id))):
            return found
        raise NotFoundError(f"No reply has the id {id!r}; list them again.")

    def _checked(self, reply: Reply, knowledge: Knowledge) -> Reply:
        """The reply, held if an article has changed under it. It follows a plain rename."""
        articles = articles_of(knowledge.snapshot)
        found = list(map(articles.find, reply.doc_ids, reply.articles))
        doc_ids = tuple(a.doc_id if a else old for a, old in zip(found, reply.doc_ids, strict=True))
        reason = _obstacle(knowledge, doc_ids)
        if doc_ids != reply.doc_ids and not reason:
            reason = "Its article has moved, so its link may be out of date."
        if not reason and _fingerprints(knowledge, doc_ids) != reply.articles:
            reason = "Its article has changed."
        if doc_ids == reply.doc_ids and (
            not reason or (reply.status, reply.reason) == ("held", reason)
        ):
            return reply
        self._store.change(Where(id=reply.id), doc_ids=doc_ids, status="held", reason=reason)
        return replace(reply, doc_ids=doc_ids, status="held", reason=reason)

    def _vector(self, reply: Reply, knowledge: Knowledge) -> np.ndarray:
        space = knowledge.snapshot.manifest.recipe.vector_space
        if reply.encoder == space and reply.vector:
            return np.frombuffer(reply.vector, np.float32)
        vector = Query.prepare(reply.question, knowledge.snapshot, self._storage.redact).vector
        self._store.change(Where(id=reply.id), encoder=space, vector=vector.tobytes())
        return vector

    def _body(self, text: str, names: Sequence[str], public: str, asked: str = "") -> str:
        """A reply's own words: without greeting, signature, names, or details from the ticket."""
        from caselore.core.redaction.names import find_names

        if not text.strip() or len(text) > MAX_TEXT:
            raise UsageError(f"Give the reply's text, in up to {MAX_TEXT:,} characters.")
        text = valid_text(text).replace("\r\n", "\n")
        details = {t for t in _TOKEN.findall(asked) if _DETAIL.search(t) and t not in public}
        body = _TOKEN.sub(
            lambda t: "[DETAIL]" if t[0] in details else t[0],
            _BARE_NAME.sub("", without_courtesies(text)),
        )
        return self._anonymous(body, [*names, *find_names(text)], public)

    def _anonymous(self, text: str, names: Sequence[str], public: str) -> str:
        """The text redacted and without names. An address that the articles publish stays."""
        from caselore.core.redaction import Redactor

        published = [t for t in dict.fromkeys(_TOKEN.findall(text)) if "@" in t and t in public]
        for number, address in enumerate(published):
            text = text.replace(address, f"\ue000{number}\ue001")
        masked = Redactor(self._storage.settings.redaction).redact_with_names(text, names)
        for number, address in enumerate(published):
            masked = masked.replace(f"\ue000{number}\ue001", address)
        return masked.strip()


def _obstacle(knowledge: Knowledge, doc_ids: Sequence[str]) -> str | None:
    """Why a customer may not be sent words that rest on these articles, if there is a reason."""
    articles = [articles_of(knowledge.snapshot).find(doc_id) for doc_id in doc_ids]
    present, public = (knowledge.allowed_documents(Scope(public_only=p)) for p in (False, True))
    if not all(article and present[article.number] for article in articles):
        return "Its article is no longer in the knowledge."
    if not all(article and public[article.number] for article in articles):
        return "Its article is no longer public."
    return None


def _fingerprints(knowledge: Knowledge, doc_ids: Sequence[str]) -> tuple[str, ...]:
    found = map(articles_of(knowledge.snapshot).find, doc_ids)
    return tuple(article.fingerprint for article in found if article)


def _text_of(knowledge: Knowledge, doc_ids: Sequence[str]) -> str:
    hits = [hit for doc_id in doc_ids for hit in knowledge.document(doc_id)]
    links = (link.url for hit in hits for link in hit.links)
    return " ".join([*(f"{hit.url} {hit.text}" for hit in hits), *links])


def learn_after_ingest(home: Home, settings: Settings) -> None:
    """Bring lessons and approved replies in line with a newly published snapshot."""
    storage, live = Storage(home, settings), LiveKnowledge(home)
    if not home.state_file.exists() and not live.current().snapshot.traits["solved"].any():
        return
    teaching = Teaching(storage, live)
    Replies(storage, live, teaching).list()
    teaching.refresh()
