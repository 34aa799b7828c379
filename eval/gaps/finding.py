"""Gaps are worked out anew each time, so a topic drops off once an article covers it."""

from caselore.core.home import Home
from caselore.core.progress import Progress
from caselore.core.settings import Settings
from caselore.eval.catalogue import catalogue_of
from caselore.eval.gaps.articles import near_duplicates, voted_down
from caselore.eval.gaps.needs import Checker
from caselore.eval.gaps.records import Gaps
from caselore.eval.gaps.topics import open_topics
from caselore.eval.labels.mining import logged_questions, with_histories
from caselore.eval.labels.tickets import past_tickets
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Redact

_NEWEST = 1000  # of tickets, and of questions


def find_gaps(
    home: Home,
    settings: Settings,
    knowledge: Knowledge,
    redact: Redact,
    limit: int,
    progress: Progress,
) -> Gaps:
    catalogue, entries = catalogue_of(knowledge), logged_questions(home, settings)
    tickets = [t for t in past_tickets(knowledge, catalogue) if t.question and not t.articles]
    questions = [
        (entry, history)
        for entry, history in with_histories(entries)
        if entry.question.strip() and (not entry.answered or entry.helpful is False)
    ][::-1]
    checker, needs = Checker(knowledge, catalogue, settings, redact), []
    total = len(tickets[:_NEWEST]) + len(questions[:_NEWEST])
    for ticket in tickets[:_NEWEST]:
        needs.append(checker.ticket(ticket))
        progress("Checking coverage", len(needs), total)
    for entry, history in questions[:_NEWEST]:
        needs.append(checker.question(entry, history))
        progress("Checking coverage", len(needs), total)
    topics = open_topics(needs, knowledge.snapshot, catalogue)
    disliked = voted_down([entry for entry in entries if not entry.outsider], catalogue)
    duplicates = near_duplicates(knowledge, catalogue)
    read = (("tickets without a link to an article", tickets), ("unanswered questions", questions))
    notes = [
        f"Only the newest {_NEWEST:,} of {len(found):,} {what} were checked."
        for what, found in read
        if len(found) > _NEWEST
    ]
    lists = {"topics": len(topics), "articles": len(disliked), "pairs": len(duplicates)}
    notes += [f"{limit} of {n:,} {what} are shown." for what, n in lists.items() if n > limit]
    if not needs:
        notes.append("Topics come from past tickets, and from declined or down-voted questions.")
    return Gaps(
        snapshot=knowledge.snapshot.id,
        topics=topics[:limit],
        voted_down=disliked[:limit],
        duplicates=duplicates[:limit],
        notes=notes,
    )
