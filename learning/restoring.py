"""Carrying into a backup the votes and the lead's decisions that were made after it."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import replace

from caselore.core.database import Where
from caselore.learning.store import LESSONS, REPLIES, Lesson, LessonStore, Reply
from caselore.state import references
from caselore.state.storage import Storage

_IN_DOUBT = "It was changed after the backup that was restored."


def keep_decisions(backup: Storage, today: Storage, revised: Collection[str]) -> None:
    """Where today's record is lost, the backup's reply is held and its vote is taken back."""
    _keep_replies(backup, today, revised)
    _keep_votes(backup, today, revised)


def _keep_replies(backup: Storage, today: Storage, revised: Collection[str]) -> None:
    with (
        closing(REPLIES.rows(backup.home, Reply)) as then,
        closing(REPLIES.rows(today.home, Reply)) as now,
    ):
        held = (replace(r, status="held", reason=_IN_DOUBT) for r in then.find(Where()))
        for reply in {reply.id: reply for reply in (*held, *now.find(Where()))}.values():
            if references.of_reply(reply.id) in revised:
                then.remove(Where(id=reply.id))
                then.add(reply)


def _keep_votes(backup: Storage, today: Storage, revised: Collection[str]) -> None:
    voted = {e.id: e for e in backup.log.find(Where()) if references.of_vote(e.id) in revised}
    votes = {entry.id: entry for entry in today.log.find(Where().among("id", voted))}
    for id, entry in voted.items():
        vote = votes.get(id) or replace(entry, helpful=None, right_doc_id=None)
        backup.log.set_feedback(id, entry.user, helpful=vote.helpful, doc_id=vote.right_doc_id)
    if LessonStore(backup.home).awaits_old_votes():
        return  # its lessons are yet to be made, from the log
    with (
        closing(LESSONS.rows(backup.home, Lesson)) as then,
        closing(LESSONS.rows(today.home, Lesson)) as now,
    ):
        answers = {*voted}
        confirmed = {x.id: x.confirmed_at for x in now.find(Where()) if x.confirmed_at}
        for lesson in then.find(Where()):
            if when := confirmed.get(lesson.id, lesson.confirmed_at):
                then.change(Where(id=lesson.id), confirmed_at=when)
            elif lesson.answer_id and references.of_vote(lesson.answer_id) in revised:
                then.remove(Where(id=lesson.id))
                answers.add(lesson.answer_id)
        for lesson in now.find(Where()):
            is_later = lesson.answer_id in answers or LESSONS.reference(lesson.id) in revised
            if is_later and not then.first(Where(id=lesson.id)):
                then.add(lesson)
