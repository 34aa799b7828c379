"""A vote on an answer, which reaches the log, the counts, the lessons and the memories."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from caselore.learning.lessons import Teaching
from caselore.retrieval.knowledge import LiveKnowledge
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

    def give(self, answer_id: str, *, helpful: bool, doc_id: str | None, user: str | None) -> None:
        """Store a vote on one of the user's answers. An article that was marked stays so."""
        entry = self.log.get(answer_id, user)
        if doc_id is not None and not (doc_id in entry.retrieved and not is_document(doc_id)):
            self.live.current().document(doc_id, public_only=entry.outsider)
        article = doc_id if doc_id and is_document(doc_id) else entry.right_doc_id
        if not helpful and doc_id is None and article in entry.cited:
            article = None  # the article that was praised is now the one that did not help
        self.lessons.learn(replace(entry, helpful=helpful, right_doc_id=article))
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
