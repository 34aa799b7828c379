"""The lead's own grades. They hold no text, and count in every backtest that has the same draft."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from caselore.core.files import read_state, write_state
from caselore.core.home import Home
from caselore.eval.backtest.results import SolvedTicket
from caselore.eval.backtest.rubric import Grade


def in_grading_order(tickets: Sequence[SolvedTicket]) -> list[SolvedTicket]:
    """Shuffled, so that the tickets up to any point are a fair sample."""
    return sorted(tickets, key=lambda ticket: hashlib.sha256(ticket.id.encode()).digest())


def blind_drafts(tickets: Sequence[SolvedTicket]) -> list[dict[str, Any]]:
    """Each distinct draft, with no sign of its set-up, its certainty or the judge's grade."""
    return [
        {
            "id": name,
            "question": ticket.question,
            "reply": ticket.reply,
            "draft": draft.text,
            "articles": [asdict(article) for article in draft.cited],
            "grade": draft.lead,
        }
        for ticket in in_grading_order(tickets)
        for name, draft in sorted({ticket.name_of(d): d for d in ticket.drafts if d.text}.items())
    ]


def with_grades(home: Home, tickets: Sequence[SolvedTicket]) -> list[SolvedTicket]:
    stored = _stored(home)
    return [
        replace(
            t, drafts=[replace(d, lead=stored.get(t.id, {}).get(t.name_of(d))) for d in t.drafts]
        )
        for t in tickets
    ]


def add_grade(home: Home, ticket: str, draft: str, grade: Grade) -> None:
    stored = _stored(home)
    stored.setdefault(ticket, {})[draft] = grade
    _file(home).parent.mkdir(exist_ok=True)
    write_state(_file(home), {"grades": stored})


def remove_grades(home: Home, doc_ids: Iterable[str]) -> None:
    stored = _stored(home)
    if gone := stored.keys() & doc_ids:
        write_state(_file(home), {"grades": {t: own for t, own in stored.items() if t not in gone}})


def _file(home: Home) -> Path:
    return home.path / "labels" / "grades.json"


def _stored(home: Home) -> dict[str, dict[str, Grade]]:
    """By ticket, and then by draft."""
    return dict(read_state(_file(home)).get("grades", {}))
