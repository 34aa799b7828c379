"""A rep's word on a turn: whether it helped, and which article is right."""

from typing import Any

from caselore.cases.reading import Reading
from caselore.cases.stored_answers import Fields, cited_by
from caselore.core.records import Wrong
from caselore.memory.cases import SavedAnswer, SavedTurn


class Voting(Reading):
    def vote(
        self,
        turn_id: str,
        helpful: bool | None,
        *,
        user: str | None,
        wrong: Wrong | None = None,
        section: str | None = None,
    ) -> Fields:
        """Vote on a turn's first answer, or with None undo that. A marked article stays."""
        turn = self._turn(turn_id, user)
        taught = None if wrong else turn.taught
        self._judge(turn, user, helpful=helpful, taught=taught, wrong=wrong, section=section)
        return self._show(turn_id, user)

    def teach(self, turn_id: str, doc_id: str | None, *, user: str | None) -> Fields:
        """Mark the right article, or with None undo that. The vote stays."""
        turn = self._turn(turn_id, user)
        self._judge(turn, user, helpful=turn.helpful, taught=doc_id)
        return self._show(turn_id, user)

    def _judge(
        self,
        turn: SavedTurn,
        user: str | None,
        *,
        helpful: bool | None,
        taught: str | None,
        **fault: Any,
    ) -> None:
        """Make the one vote that the log holds for a turn agree with the rep's two choices."""
        if taught is None and (turn.taught or helpful is None):
            self._context.feedback.withdraw(turn.id, user=user)
        if helpful is not None or taught:
            first = self._saved.rows(SavedAnswer, user, id=turn.id)
            implied = bool(first) and taught in cited_by(first[0])
            verdict = implied if helpful is None else helpful
            still_there = taught if taught != turn.taught or self._title(taught) else None
            self._context.feedback.give(
                turn.id, helpful=verdict, doc_id=still_there, user=user, **fault
            )
        self._saved.change(turn, helpful=helpful, taught=taught)
