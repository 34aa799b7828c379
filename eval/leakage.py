"""What a labelled question may not be scored with: its own ticket or lesson, or a near copy.

A question that finds the very ticket that it was taken from proves nothing about the next one.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from caselore.core.documents import RESOLUTION_LABEL
from caselore.core.settings.retrieval import SearchSettings
from caselore.core.vectors import top_rows
from caselore.learning.matching import Lessons
from caselore.retrieval.analyser import analyse
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query
from caselore.retrieval.search import rank

_TICKETS = Scope.of({"kind": "ticket"})
_KEYWORDS = SearchSettings(mode="bm25", history_weight=0)
_NEAR_COPY = 0.75  # the share of two texts' terms that both hold
_COMPARED = 50  # of the nearest tickets, and of the nearest lessons


def copied_tickets(knowledge: Knowledge, query: Query, own: int | None) -> set[str]:
    """The ids of the question's own ticket, and of the near copies of either.

    `own` is that ticket's number in the snapshot, if the question is known to come from one.
    """
    if not knowledge.allowed_documents(_TICKETS).any():
        return set()
    owners = knowledge.snapshot.owners
    found = rank(knowledge, query, _KEYWORDS, k=_COMPARED, scope=_TICKETS)
    numbers = [int(owners[row]) for row, _ in found] + ([] if own is None else [own])
    tickets = dict(_opening(knowledge, number) for number in numbers)
    originals = [set(analyse(query.redacted))]
    if own is not None:
        originals.append(_opening(knowledge, own)[1][-1])
    return {
        doc_id
        for doc_id, wordings in tickets.items()
        if any(_is_near_copy(terms, original) for terms in wordings for original in originals)
    }


def held_out_lessons(lessons: Lessons, query: Query, own: Collection[str]) -> Lessons:
    """The lessons that come from none of the `own` tickets and answers, and are no near copies."""
    if not lessons:
        return lessons
    # Masked names and numbers move a question's vector, so its words are compared as well.
    terms, kept = set(analyse(query.redacted)), np.ones(len(lessons), bool)
    for n in top_rows(lessons.similarity(query.vector), _COMPARED).tolist():
        kept[n] = not _is_near_copy(terms, set(analyse(lessons.lessons[n].question)))
    others = replace(lessons.among(kept), known_weight=lessons.weight)
    return others.apart_from(query.vector, own)


def _opening(knowledge: Knowledge, number: int) -> tuple[str, list[set[str]]]:
    """A ticket's id, and the terms of its subject, of its opening message, and of both."""
    row = knowledge.snapshot.rows_of(number)[0]
    hit = knowledge.hit(row)
    subject, message = (
        set(analyse(t)) for t in (hit.title, hit.text.partition(RESOLUTION_LABEL)[0])
    )
    return hit.doc_id, [subject, message, subject | message]


def _is_near_copy(one: set[str], other: set[str]) -> bool:
    return bool(one) and len(one & other) >= _NEAR_COPY * len(one | other)
