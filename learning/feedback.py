"""A vote on an answer, which reaches the log, the counts, the lessons and the memories."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, get_args

from caselore.core.errors import UsageError
from caselore.core.records import Wrong
from caselore.learning.lessons import Teaching
from caselore.learning.store import names_a_reply
from caselore.retrieval.articles import named_article
from caselore.retrieval.knowledge import LiveKnowledge
from caselore.state.checks import check_choice
from caselore.state.query_log import QueryLog
from caselore.state.references import is_document, memory_keys
from caselore.state.usage import UsageCounts

if TYPE_CHECKING:
    from caselore.memory.service import OpenConversations


@dataclass(frozen=True)
class Feedback:
    log: QueryLog
    usage: UsageCounts
    live: LiveKnowledge
    lessons: Teaching
    conversations: Callable[[], "OpenConversations"]  # opened only for a vote on a memory

    def give(
        self,
        answer_id: str,
        *,
        helpful: bool,
        doc_id: str | None,
        user: str | None,
        wrong: Wrong | None = None,
        section: str | None = None,
    ) -> None:
        """Store a vote on one of the user's answers. An article that was marked stays so."""
        check_choice("wrong", wrong, get_args(Wrong))
        entry = self.log.get(answer_id, user)
        if doc_id in entry.cited and names_a_reply(doc_id or ""):
            doc_id = None  # it is no article, and the vote is on it anyway
        if doc_id is not None and not (doc_id in entry.retrieved and not is_document(doc_id)):
            doc_id = named_article(self.live.current(), doc_id, public_only=entry.outsider)
        article = doc_id if doc_id and is_document(doc_id) else entry.right_doc_id
        if not helpful and doc_id is None and article in entry.cited:
            article = None  # the article that was praised is now the one that did not help
        if wrong and helpful:
            raise UsageError("A helpful vote cannot say what was wrong. Leave one of them out.")
        if doc_id and (wrong == "not_covered" or (wrong == "article" and doc_id in entry.cited)):
            raise UsageError("That article cannot be both right and wrong. Leave it out.")
        if wrong == "not_covered":
            article = None
        if section:
            if wrong == "not_covered" or (wrong == "article" and not doc_id):
                raise UsageError("A section is part of the right article. Name that article.")
            if not (article := article or (entry.cited[0] if len(entry.cited) == 1 else None)):
                raise UsageError("Name the article that the section belongs to.")
        voted = replace(entry, helpful=helpful, right_doc_id=article)
        self.lessons.learn(voted, wrong, section or "")
        self.log.set_feedback(answer_id, user, helpful=helpful, doc_id=article)
        self.usage.count_vote(answer_id, helpful)
        sources = [*entry.cited, *([doc_id] if helpful and doc_id else [])]
        if entry.helpful != helpful and memory_keys(sources):
            self.conversations().reweigh(entry, sources, helpful=helpful)

    def withdraw(self, answer_id: str, *, user: str | None) -> None:
        """Take back a vote, with its marked article and all that it taught."""
        self.lessons.learn(replace(self.log.get(answer_id, user), helpful=None, right_doc_id=None))
        self.log.set_feedback(answer_id, user, helpful=None, doc_id=None)
        self.usage.count_vote(answer_id, None)
