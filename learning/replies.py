"""Saved replies: offering, writing and judging them, and finding those that fit a ticket."""

import builtins
import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from caselore.answer.question import Question
from caselore.answer.ranking.weights import weights
from caselore.answer.saved import SavedReply, draft_of, promise_in
from caselore.core.clock import instant, timestamp
from caselore.core.database import Where
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.records import Hit
from caselore.core.text import valid_text
from caselore.core.text.blanks import blanks_in, filled, with_blanks
from caselore.core.text.ticket import question_in
from caselore.learning.macros import Macro, macros_of
from caselore.learning.matching import similarity_of
from caselore.learning.reply_text import Concern, ReplyText, as_read
from caselore.learning.store import REPLIES, Reply, Status, names_a_reply
from caselore.learning.wording import conflict, wording_of
from caselore.models.similarity import similarity_scale
from caselore.retrieval.articles import articles_of, named_article
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge, Scope
from caselore.retrieval.query import Query, check_query
from caselore.state.checks import check_choice, check_names
from caselore.state.ledger import Ledger
from caselore.state.references import of_reply
from caselore.state.revisions import note_revised
from caselore.state.storage import Storage
from caselore.state.store import Erasure
from caselore.state.usage import UsageCounts

_NEWEST_FIRST = "offered_at DESC, rowid DESC"
_LONGEST_CONDITION = 300
_MOST_OFFERED = 3
_MAY_PROMISE = "may be a promise, so a rep must check each draft, and no public key gets it"
_DECISION_LOST = "An admin held or approved it, and the record of which was lost."
_MACRO_FITS = 0.6  # on the scale where 1 is a plain question and its answer


class Replies:
    """`Caselore.replies`: the team's own words. An offered or held one never reaches a draft.

    A macro stays in the snapshot, and is used unapproved. Its row holds only the lead's decision.
    """

    def __init__(
        self,
        storage: Storage,
        live: LiveKnowledge,
        usage: UsageCounts,
        erase: Callable[[Erasure], None],
    ) -> None:
        self._storage, self._live, self._usage, self._erase = storage, live, usage, erase
        self._store = REPLIES.rows(storage.home, Reply)

    def offer(self, answer_id: str, text: str, *, user: str | None = None) -> Reply:
        """Save the reply that a rep sent for one of their answers, for an admin to approve."""
        return self._offer(answer_id, text, user, drawn_from=())

    def _offer(
        self,
        answer_id: str,
        text: str,
        user: str | None,
        drawn_from: Collection[str],
        ticket: str = "",
    ) -> Reply:
        """`drawn_from` adds what a rewritten draft has kept of the drafts before it.

        A case's `ticket` still has the names that the log has masked.
        """
        from caselore.core.redaction.names import find_names

        entry, knowledge = self._storage.log.get(answer_id, user), self._live.current()
        corrected = entry.right_doc_id and entry.right_doc_id not in entry.cited
        cited = [entry.right_doc_id or ""] if corrected else entry.cited
        doc_ids = tuple(doc_id for doc_id in cited if not names_a_reply(doc_id))
        if entry.outsider or _obstacle(knowledge, doc_ids):
            raise UsageError(
                "A reply cannot rest on anything internal. Offer a draft for the customer."
            )
        ticket = ticket or entry.question
        names = [*find_names(ticket), *entry.namespaces, *filter(None, [user])]
        words = ReplyText(knowledge, self._storage.settings)
        body, addresses = words.for_storage(words.offered(text, names, ticket))
        behind = self._store.find(Where().among("'reply:' || id", {*entry.cited, *drawn_from}))
        reply = Reply(
            id=uuid.uuid4().hex,
            origins=tuple(sorted({n for r in behind for n in (of_reply(r.id), *r.origins)})),
            question=words.anonymous(question_in(entry.question), names),
            text=body,
            addresses=addresses,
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
        return self._get(reply.id)

    def add(
        self,
        question: str,
        text: str,
        *,
        applies: str = "",
        doc_ids: Sequence[str] = (),
        user: str | None = None,
        keep: Collection[str] = (),
    ) -> Reply:
        """Write and approve a reply to a question. It needs no article."""
        check_query(question)
        knowledge = self._live.current()
        reply = Reply(
            id=uuid.uuid4().hex,
            question=ReplyText(knowledge, self._storage.settings).anonymous(question_in(question)),
            text="",
            origin="written",
            offered_by=user,
            offered_at=timestamp(),
        )
        reply = _resting_on(reply, doc_ids, knowledge)
        self._store.add(replace(reply, **self._approval(reply, text, applies, user, keep)))
        return self._get(reply.id)

    def list(self, *, status: Status | None = None) -> builtins.list[Reply]:
        """The team's replies, newest first, then the macros. One whose article changed is held."""
        check_choice("status", status, get_args(Status))
        found = self._as_of(self._live.current(), self._store.find(Where(), order=_NEWEST_FIRST))
        return [reply for reply in found if status in (None, reply.status)]

    def preview(
        self,
        id: str | None = None,
        *,
        text: str | None = None,
        doc_ids: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """The `draft` that the next customer would get, and the `concerns` about it."""
        reply = self._get(id) if id else Reply(id="", question="", text="")
        knowledge = self._live.current()
        reply = _resting_on(reply, doc_ids, knowledge)
        words = ReplyText(knowledge, self._storage.settings)
        text = words.as_written(reply.text if text is None else text)
        articles = [] if _obstacle(knowledge, reply.doc_ids) else _articles(knowledge, reply)
        answer = self._storage.settings.answer
        concerns = words.concerns(filled(text, "", {}))
        if promise := promise_in(text):  # this one does not stop approval
            concerns.append(Concern(promise, _MAY_PROMISE))
        return {
            "draft": draft_of(filled(text, "", {}), [hit for _, hit in articles], answer),
            "concerns": [asdict(concern) for concern in concerns],
        }

    def approve(
        self,
        id: str,
        *,
        user: str | None = None,
        text: str | None = None,
        applies: str | None = None,
        doc_ids: Sequence[str] | None = None,
        keep: Collection[str] = (),
    ) -> Reply:
        """Let a reply open later drafts, in other words if `text` is given. This ends a hold.

        `applies` says when it is true, and `doc_ids` replaces the articles that it rests on and
        links to. It stops at a placeholder, and at a likely name that is not in `keep`.
        """
        reply = _resting_on(self._get(id), doc_ids, self._live.current())
        if reply.macro and text not in (None, reply.text):
            raise UsageError("A macro's words are changed where it comes from, and then synced.")
        applies = reply.applies if applies is None else applies
        text = reply.text if text is None else text
        self._decide(reply, **self._approval(reply, text, applies, user, keep))
        return self._get(id)

    def hold(self, id: str) -> Reply:
        """Stop offering a reply until it is approved again."""
        self._decide(self._get(id), status="held", reason="An admin held it.")
        return self._get(id)

    def delete(self, id: str) -> None:
        if (reply := self._get(id)).macro:
            raise UsageError("The next sync would bring a macro back. Hold it instead.")
        self._erase(Erasure(rows=frozenset({REPLIES.reference(reply.id)})))

    def named(self, doc_id: str) -> Reply | None:
        """The reply that an answer's source of this id stands for, whatever its status."""
        replies = self.list() if names_a_reply(doc_id) else ()
        return next((reply for reply in replies if reply.doc_id == doc_id), None)

    def similar(
        self, knowledge: Knowledge, question: Question, queries: Sequence[Query]
    ) -> builtins.list[SavedReply]:
        """The approved replies that may fit a ticket or one of its requests, the best first."""
        if not self._storage.settings.learning.enabled:
            return []
        decided = Where().add("(status = ? OR macro IS NOT NULL)", "approved")
        stored = self._store.find(decided, order="approved_at DESC")
        replies = [r for r in self._as_of(knowledge, stored) if r.is_in_use]
        if not replies:
            return []
        ticket, macros = queries[0], {m.id: m for m in macros_of(knowledge.snapshot)[0]}
        wording = partial(wording_of, is_known=ticket.is_known)
        asked = wording(ticket.redacted) if ticket.in_context is ticket else ()
        nearness = self._nearness(knowledge, replies, queries)
        allowed = knowledge.allowed_documents(Scope(question.scope.filter))
        found: builtins.list[tuple[tuple[bool, bool, bool, float], Reply]] = []
        for reply in replies:
            macro = macros.get(reply.id)
            meant = macro.requests if macro else [reply.question]
            is_repeat = bool(asked) and any(wording(own) == asked for own in meant)
            is_near = nearness[reply.id] >= 0 and not conflict(ticket.redacted, reply.question)
            is_chosen = reply.doc_id == question.doc_id
            if is_chosen or is_repeat or is_near:
                numbers = [macro.number] if macro else [n for n, _ in _articles(knowledge, reply)]
                if not question.scope.filter or (numbers and allowed[numbers].all()):
                    # Among repeats, the one that was approved last stands.
                    near = 0 if is_repeat else nearness[reply.id]
                    found.append(((is_chosen, is_repeat, is_repeat and not macro, near), reply))
        found.sort(key=lambda pair: pair[0], reverse=True)
        saved = [self._saved(knowledge, r, is_repeat=rank[1]) for rank, r in found[:_MOST_OFFERED]]
        if question.scope.public_only:  # an outsider has no rep to check one
            whole = (r for r in saved[:1] if not blanks_in(filled(r.hit.text, "", {})))
            return [reply for reply in whole if not reply.caution(question)]
        return saved

    def _saved(self, knowledge: Knowledge, reply: Reply, *, is_repeat: bool) -> SavedReply:
        return SavedReply(
            hit=reply.hit,
            credit=reply.credit,
            articles=tuple(_articles(knowledge, reply)),
            question="" if reply.macro else reply.question,
            applies=reply.applies,
            is_repeat=is_repeat,
            is_voted_down=self._usage.is_voted_down(reply.doc_id, reply.approved_at or ""),
        )

    def _nearness(
        self, knowledge: Knowledge, replies: Sequence[Reply], queries: Sequence[Query]
    ) -> dict[str, float]:
        """How far each reply is above the similarity from which it is worth a look."""
        scale, (macros, passages) = (
            similarity_scale(knowledge.snapshot.encoder),
            macros_of(knowledge.snapshot),
        )
        asked = [query.in_context.vector for query in queries]
        fits = (scale(passages @ np.array(asked).T).max(axis=1) - _MACRO_FITS) if macros else ()
        nearness = {macro.id: float(fit) for macro, fit in zip(macros, fits, strict=True)}
        for reply in (reply for reply in replies if reply.applies or not reply.macro):
            own = self._vectors(reply, knowledge)
            like = max(similarity_of(own, vector, scale.best_wrong).max() for vector in asked)
            above = float(like) - weights()["lessons"]["same_request"]
            nearness[reply.id] = max(above, nearness.get(reply.id, -1))
        return nearness

    def _vectors(self, reply: Reply, knowledge: Knowledge) -> np.ndarray:
        """Of its question, and of the words that say when it applies."""
        manifest, stored = knowledge.snapshot.manifest, reply.vector
        if reply.encoder != manifest.recipe.vector_space or not stored:
            texts = filter(None, (reply.question, reply.applies))
            queries = (Query.prepare(t, knowledge.snapshot, self._storage.redact) for t in texts)
            stored = b"".join(query.vector.tobytes() for query in queries)
            unchanged = Where(id=reply.id, applies=reply.applies)
            self._store.change(unchanged, encoder=manifest.recipe.vector_space, vector=stored)
        return np.frombuffer(stored, np.float32).reshape(-1, manifest.dimensions)

    def _approval(
        self, reply: Reply, text: str, applies: str, user: str | None, keep: Collection[str]
    ) -> dict[str, Any]:
        """The columns of a reply that is approved, against its articles as they are now."""
        check_names(user=user)
        knowledge = self._live.current()
        if obstacle := _obstacle(knowledge, reply.doc_ids):
            raise UsageError(f"{obstacle} The reply cannot be approved while it rests on that.")
        if len(applies) > _LONGEST_CONDITION:
            raise UsageError(f"Say when it applies in up to {_LONGEST_CONDITION} characters.")
        words = ReplyText(knowledge, self._storage.settings)
        text, keep = words.as_written(text), [keep] if isinstance(keep, str) else keep
        if concerns := words.concerns(filled(text, "", {}), keep):
            listed = " ".join(f"“{concern.text}” {concern.reason}." for concern in concerns)
            can_stay = any(concern.can_be_kept for concern in concerns)
            advice = ", or name what is meant to stay with `keep`" if can_stay else ""
            raise UsageError(f"Other customers would get this. {listed} Reword it{advice}.")
        stored, addresses = words.for_storage(text)
        own = {"text": stored, "addresses": addresses}
        own["articles"] = _fingerprints(knowledge, reply.doc_ids)
        self._storage.note_rules()
        return {
            "doc_ids": reply.doc_ids,
            "applies": self._storage.redact(" ".join(valid_text(applies).split())),
            "status": "approved",
            "reason": None,
            "approved_by": user,
            "approved_at": instant(),
            "vector": None,
            **({"articles": reply.articles} if reply.macro else own),
        }

    def _decide(self, reply: Reply, **columns: Any) -> None:
        note_revised(self._storage.home, of_reply(reply.id))
        if reply.macro:
            with Ledger.editing(self._storage.home) as ledger:
                ledger.judged_macros.add(reply.id)
        with self._store.transaction():
            if reply.macro and not self._store.first(Where(id=reply.id)):
                self._store.add(replace(reply, question="", text=""))
            self._store.change(Where(id=reply.id), **columns)

    def _get(self, id: str) -> Reply:
        stored = self._store.find(Where(id=valid_text(id)))
        if found := [r for r in self._as_of(self._live.current(), stored) if r.id == id]:
            return found[0]
        raise NotFoundError(f"No reply has the id {id!r}; list them again.")

    def _as_of(self, knowledge: Knowledge, stored: Sequence[Reply]) -> builtins.list[Reply]:
        """The stored replies and the macros, as they stand with this knowledge."""
        decisions, present = {r.id: r for r in stored}, knowledge.allowed_documents(Scope())
        macros = (macro for macro in macros_of(knowledge.snapshot)[0] if present[macro.number])
        judged = Ledger.load(self._storage.home).judged_macros
        return [
            *(_checked(reply, knowledge) for reply in stored if not reply.macro),
            *(_as_reply(macro, decisions.get(macro.id), macro.id in judged) for macro in macros),
        ]


def _resting_on(reply: Reply, names: Sequence[str] | None, knowledge: Knowledge) -> Reply:
    if names is None or (reply.macro and not names):
        return reply
    if reply.macro:
        raise UsageError("A macro rests on no article. Put the link in its text.")
    names = [names] if isinstance(names, str) else names
    return replace(reply, doc_ids=tuple(dict.fromkeys(named_article(knowledge, n) for n in names)))


def _as_reply(macro: Macro, decision: Reply | None, was_judged: bool) -> Reply:
    """A hold outlasts any change to the macro. An approval is of its words, and does not."""
    document = macro.document
    reply = decision or Reply(
        id=macro.id, question="", text="", origin="macro", macro=document.doc_id
    )
    if was_judged and not decision:
        reply = replace(reply, status="held", reason=_DECISION_LOST)
    if reply.articles != (macro.text_digest,):
        reply = replace(reply, approved_by=None, approved_at=None, articles=(macro.text_digest,))
    if reply.status != "held" and not reply.approved_at:
        reply = replace(reply, status="imported")
    when = document.updated_at or ""
    return replace(reply, question=document.title, text=document.text, offered_at=when)


def _checked(reply: Reply, knowledge: Knowledge) -> Reply:
    """The reply, held for as long as an article differs from the one that it was judged with."""
    articles = articles_of(knowledge.snapshot)
    found = list(map(articles.find, reply.doc_ids, reply.articles))
    doc_ids = tuple(a.doc_id if a else old for a, old in zip(found, reply.doc_ids, strict=True))
    reason = _obstacle(knowledge, doc_ids)
    if doc_ids != reply.doc_ids and not reason:
        reason = "Its article has moved, so its link may be out of date."
    if not reason and _fingerprints(knowledge, doc_ids) != reply.articles:
        reason = "Its article has changed."
    # An earlier release stored placeholders as they were typed.
    text = with_blanks(as_read(reply.text, reply.addresses))
    reply = replace(reply, doc_ids=doc_ids, text=text)
    return replace(reply, status="held", reason=reason) if reason else reply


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


def _articles(knowledge: Knowledge, reply: Reply) -> list[tuple[int, Hit]]:
    """The number and the first passage of each article that a reply rests on."""
    snapshot = knowledge.snapshot
    found = filter(None, map(articles_of(snapshot).find, reply.doc_ids))
    return [(a.number, knowledge.hit(snapshot.rows_of(a.number).start)) for a in found]
