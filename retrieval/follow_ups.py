"""Searching a follow-up together with the exchange that it follows."""

import re
from collections.abc import Sequence
from itertools import pairwise

from caselore.core.records import Hit, Turn
from caselore.core.text import english, first_words
from caselore.core.vectors import top_rows
from caselore.retrieval.analyser import analyse
from caselore.retrieval.snapshot import Snapshot

_REFERRING_WORDS = 25
_FRAGMENT_TERMS = 3
_STANDS_ALONE = 1.3  # on the similarity scale, where 1 is a plain question and its answer
_FADE = 0.4
_WHOLE_WORDS, _WHOLE_TERMS = 2, 5  # the terms count for scripts that have no spaces
_NAMED_THING = re.compile(r"(?i)\b(?:my|our|your|(?<!there )an?) \w")
_ANSWER_WORDS = 300
_PASSAGES_TRIED = 8
_QUOTED_PAIRS = 6  # of neighbouring terms


def previous_exchange(history: Sequence[Turn]) -> str:
    """The last question and its answer; for a chain of follow-ups, back to where it began."""
    asked = [number for number, turn in enumerate(history) if turn.role == "user"] or [0]
    earlier: list[str] = []
    for number, before in zip(asked[::-1], asked[-2:-5:-1], strict=False):
        if not leans_on_history(history[number].text):
            break
        earlier.insert(0, history[before].text)
    return "\n".join([*earlier, *(turn.text for turn in history[asked[-1] :])]).strip()


def leans_on_history(question: str) -> bool:
    """Whether the wording shows that a question cannot stand alone."""
    asked = english.without_preamble(question)
    words = english.new_words(asked)
    if english.says_advice_failed(asked) and len(words) <= _FRAGMENT_TERMS:
        return True
    if len(asked.split()) > _REFERRING_WORDS or english.turns_to_another_matter(question):
        return False
    if english.is_elliptical(asked) or english.refers_back(asked):
        return True
    # "How do I cancel?" leaves its object to the case, and "Where are my invoices?" does not.
    is_whole = bool(words) and bool(asked != question or _NAMED_THING.search(asked))
    return len(words) < _WHOLE_WORDS and len(analyse(asked)) < _WHOLE_TERMS and not is_whole


def is_fragment(question: str) -> bool:
    """Whether it only amends the question before it, as "And on Android?" does."""
    terms = len(analyse(question))
    return terms == 0 or (terms <= _FRAGMENT_TERMS and english.is_elliptical(question))


def is_new_topic(question: str) -> bool:
    """Whether the writer sets it apart from what went before, and it can stand alone."""
    is_set_apart = english.without_preamble(question) != question
    is_set_apart = is_set_apart or english.turns_to_another_matter(question)
    return is_set_apart and not leans_on_history(question)


def need_for_history(question: str, best_similarity: float | None) -> float:
    """From 0, for a question that finds its answer alone, to 1.

    A new topic has a good match of its own, so the old one is not dragged back. Without vectors,
    the number of terms stands in for the match.
    """
    if is_fragment(question):
        return 1.0
    if best_similarity is None:
        return 1.0 if leans_on_history(question) else min(1.0, 1.5 / len(analyse(question)))
    return min(1.0, max(0.0, (_STANDS_ALONE - best_similarity) / _FADE))


def article_behind(answer: str, snapshot: Snapshot) -> Hit | None:
    """The article that an earlier answer quotes or names, whoever chose it."""
    terms = analyse(first_words(answer, _ANSWER_WORDS))
    pairs, scores = set(pairwise(terms)), snapshot.bm25.scores(terms)

    def shared(hit: Hit) -> int:
        is_named = " " in hit.title and hit.title in answer
        quoted = len(pairs.intersection(pairwise(analyse(hit.text))))
        return quoted + (_QUOTED_PAIRS if is_named else 0)

    hits = [snapshot.hit(int(row)) for row in top_rows(scores, _PASSAGES_TRIED)]
    best = max((hit for hit in hits if hit.kind == "article"), key=shared, default=None)
    return best if best and shared(best) >= _QUOTED_PAIRS else None
