"""Matching the names in a file of labelled questions to the live documents."""

from collections.abc import Iterable
from dataclasses import replace

from caselore.datasets.labelled.questions import LabelledQuestion, LabelledSet, Unmatched
from caselore.retrieval.catalogue import Catalogue, Entry, Matcher

_SUGGESTIONS = 50  # each compares the name with every title


def match_labels(
    name: str, questions: Iterable[LabelledQuestion], catalogue: Catalogue
) -> LabelledSet:
    """Turn names into document ids, and list each one that fits none or several."""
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
        if relevant or not question.relevant:
            kept.append(replace(question, relevant=relevant))
        else:
            left_out += 1
    return LabelledSet(
        name=name, questions=tuple(kept), unmatched=tuple(unmatched), left_out=left_out
    )


def _reason(fits: int, near: list[Entry]) -> str:
    if fits:
        listed = ", ".join(entry.doc_id for entry in near)
        return f"fits {fits:,} documents ({listed}); give the id or the link of one."
    if near:
        return f"matches no document; did you mean “{near[0].title}” ({near[0].doc_id})?"
    return "matches no document."
