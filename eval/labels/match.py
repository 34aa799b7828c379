"""Matching the names and passages in a file of labelled questions to the live documents."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from caselore.core.settings.retrieval import SearchSettings
from caselore.datasets.labelled.questions import LabelledQuestion, LabelledSet, Unmatched
from caselore.eval.wording import excerpt
from caselore.retrieval.analyser import analyse
from caselore.retrieval.catalogue import Entry, Matcher, catalogue_of
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query
from caselore.retrieval.rerank import headed_text
from caselore.retrieval.search import rank

_SUGGESTIONS = 50  # each compares the name with every title
_CANDIDATES = 5
_HELD = 0.5  # of a passage's word pairs; its markup, or a later edit, accounts for the rest
_MARKUP = re.compile(r"<[^>]{0,200}>|\]\([^)]*\)|https?://\S+")


def match_labels(
    name: str, questions: Iterable[LabelledQuestion], knowledge: Knowledge
) -> LabelledSet:
    """Turn both into document ids, and list each one that fits none or several."""
    catalogue = catalogue_of(knowledge)
    matcher = Matcher(catalogue)
    kept: list[LabelledQuestion] = []
    unmatched: list[Unmatched] = []
    left_out = 0
    for question in questions:
        relevant = {}
        for cell, gain in question.relevant.items():
            for typed in matcher.split(cell):
                found = matcher.candidates(typed)
                if len(found) == 1:
                    relevant[found[0]] = gain
                    continue
                near = found[:3] or (
                    matcher.nearest(typed) if len(unmatched) < _SUGGESTIONS else []
                )
                reason = _reason(len(found), [catalogue[doc_id] for doc_id in near])
                unmatched.append(Unmatched(question.place, question.text, typed, reason, (*near,)))
        for passage in question.passages:
            if holder := _document_holding(passage, knowledge):
                relevant[holder] = 1
            else:
                opening = excerpt(passage, 100)
                unmatched.append(
                    Unmatched(question.place, question.text, opening, "is in no document.")
                )
        if relevant or not (question.relevant or question.passages):
            kept.append(replace(question, relevant=relevant, passages=()))
        else:
            left_out += 1
    return LabelledSet(
        name=name, questions=tuple(kept), unmatched=tuple(unmatched), left_out=left_out
    )


def _document_holding(passage: str, knowledge: Knowledge) -> str | None:
    """Of the documents that its words find, the one that holds most of it."""
    text = _MARKUP.sub(" ", passage)
    if not (pairs := set(pairwise(analyse(text)))):
        return None
    query, snapshot = Query(text, knowledge.snapshot, str), knowledge.snapshot
    held = {}
    for row, _ in rank(knowledge, query, SearchSettings(mode="bm25"), k=_CANDIDATES, scope=Scope()):
        hits = [*map(knowledge.hit, snapshot.rows_of(int(snapshot.owners[row])))]
        own = pairwise(analyse("\n".join(map(headed_text, hits))))
        held[hits[0].doc_id] = len(pairs.intersection(own)) / len(pairs)
    best = max(held, key=held.__getitem__, default=None)
    return best if best and held[best] >= _HELD else None


def _reason(fits: int, near: list[Entry]) -> str:
    if fits:
        listed = ", ".join(entry.doc_id for entry in near)
        return f"fits {fits:,} documents ({listed}); give the id or the link of one."
    if near:
        return f"matches no document; did you mean “{near[0].title}” ({near[0].doc_id})?"
    return "matches no document."
