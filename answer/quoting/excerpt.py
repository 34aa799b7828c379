"""Choosing what to quote of an article: the whole remedy in reading order, and nothing else."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from caselore.answer.question import Asked, overlap, term_weights
from caselore.answer.quoting.passages import Passage, passages_of
from caselore.answer.ranking.rank import chunks_to_read
from caselore.answer.ranking.weights import logits, softmax, weights
from caselore.answer.verify.literals import codes_in
from caselore.core.vectors import Floats
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import analyse
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Query

_REMEDY = re.compile(
    r"(?i)\b(?:fix|solution|resolution|resolving|workaround|answer|what to do|remediation)"
)
_SERIES = re.compile(r"(?i)(?:step|option|method|way) (?:\d|[a-c]\b|one|two|three)")
_OTHER_WAY = re.compile(r"(?i)(?:alternative(?:ly)?|another way|or)\b")
_PLAINLY_STATED = 0.7  # beside a passage with this much of a question, one with none is padding
_BESIDE_A_CODE = 0.05
_TASK_WORDS = 260


def excerpt(knowledge: Knowledge, asked: Asked, number: int) -> list[Passage]:
    """The passages of one document that serve a request."""
    passages = passages_of(knowledge, rows_to_quote(knowledge, asked, number))
    chances = softmax(logits("passage", passage_features(knowledge, asked, passages)))
    chances *= _for_the_code(asked, passages)
    if asked.wants_a_fact:
        rarity = term_weights(asked.point, knowledge.snapshot.bm25)
        rarity = {term: idf for term, idf in rarity.items() if asked.point.is_known(term)}
        held = np.array([overlap(rarity, f"{p.heading} {p.text}") for p in passages])
        chances *= (held > 0) | (held.max() < _PLAINLY_STATED)
    limits = weights()["fact" if asked.wants_a_fact else "remedy"]
    return [passages[n] for n in select(passages, chances, **limits)]


def _for_the_code(asked: Asked, passages: Sequence[Passage]) -> Floats:
    """A factor for each passage. A request about an error code needs that code's remedy alone."""
    codes, factors = asked.codes, np.ones(len(passages), np.float32)
    named = [codes_in(f"{passage.heading} {passage.text}") for passage in passages] if codes else []
    for n, own in enumerate(named if any(codes & own for own in named) else ()):
        if not (codes & own or _REMEDY.search(passages[n].heading)):
            factors[n] = 0 if own else _BESIDE_A_CODE
    return factors


def rows_to_quote(knowledge: Knowledge, asked: Asked, number: int) -> list[int]:
    """The rows worth reading, each with its neighbours, so that no procedure is cut."""
    span, rows = knowledge.snapshot.rows_of(number), chunks_to_read(knowledge, asked, number)
    near = {row + step for row in rows.tolist() for step in (-1, 0, 1)} | {span.start}
    return sorted(row for row in near if row in span)


def passage_features(
    knowledge: Knowledge, asked: Asked, passages: Sequence[Passage]
) -> dict[str, Floats]:
    """What speaks for quoting each passage. None of it needs a model to be run."""
    snapshot, scale = knowledge.snapshot, similarity_scale(knowledge.snapshot.encoder)
    rows = np.array([passage.pieces[0].row for passage in passages])
    opens = np.diff([passage.section for passage in passages], prepend=-1) != 0
    headings = [passage.heading for passage in passages]
    # A term that is all over this article says nothing of which part to quote.
    spread = Counter(term for passage in passages for term in set(analyse(passage.text)))

    def held(query: Query, texts: Sequence[str]) -> Floats:
        rarity = term_weights(query, snapshot.bm25)
        rarity = {term: idf / math.sqrt(1 + spread[term]) for term, idf in rarity.items()}
        found = np.array([overlap(rarity, text) for text in texts], np.float32)
        return np.asarray(found / (found.max() or 1))

    def named(heading: str) -> float:
        terms = set(analyse(heading))
        return len(terms.intersection(asked.whole.terms)) / (len(terms) or 1)

    fact = float(asked.wants_a_fact)
    steps = np.array([passage.steps > 0 for passage in passages])
    sections = np.array([passage.section for passage in passages])
    texts = [passage.text for passage in passages]
    whole = {
        n: " ".join(f"{p.heading} {p.text}" for p in own)
        for n, own in groupby(passages, key=lambda p: p.section)
    }
    features = {
        "cosine": scale(snapshot.vectors.cosines(asked.whole.vector, rows)),
        "point_cosine": scale(snapshot.vectors.cosines(asked.point.vector, rows)),
        "overlap": held(asked.whole, texts),
        "fact_overlap": fact * held(asked.point, texts),
        "heading": [named(heading) for heading in headings],
        "section_overlap": held(asked.point, list(whole.values()))[
            np.unique(sections, return_inverse=True)[1]
        ],
        "introduction": sections == 0,
        "position": np.log1p(np.arange(len(passages))),
        "opens_section": opens,
        "length": np.log1p([passage.words for passage in passages]),
        "steps": steps * (1 - 2 * fact),
        "remedy": [bool(_REMEDY.search(heading)) for heading in headings],
        "signpost": [passage.is_signpost for passage in passages],
    }
    return {name: np.asarray(values, np.float32) for name, values in features.items()}


def select(
    passages: Sequence[Passage],
    chances: Floats,
    *,
    words: float,
    whole: float,
    least: float,
    rival: float,
) -> list[int]:
    """The numbers of the passages to quote, in reading order.

    The likeliest section is always quoted. Another follows if it fits in `words` and has `least`
    of the first one's chance, or `rival` of it if both give steps, since the steps of another
    task mislead. A section of over `whole` words gives only its likely passages.
    """
    usable = [n for n, passage in enumerate(passages) if not passage.is_signpost] or [0]
    sections = [list(own) for _, own in groupby(usable, key=lambda n: passages[n].section)]
    first, *others = sorted(sections, key=lambda own: -chances[own].sum())

    def size(numbers: Iterable[int]) -> int:
        return sum(passages[n].words for n in numbers)

    def widened(chosen: set[int], section: list[int]) -> set[int]:
        wider = chosen | _completed(passages, section)
        if size(section) <= whole and size(wider) <= words:
            return wider
        for n in sorted(section, key=lambda n: -chances[n]):
            wider = chosen | _completed(passages, [n])
            is_likely = chances[n] >= least * chances[section].max()
            # A fragment from elsewhere that is not worth quoting in its own right is padding.
            stands_out = section is first or chances[n] >= least * chances[first].max()
            if not chosen or (is_likely and stands_out and size(wider) <= words):
                chosen = wider
        return chosen

    chosen = widened(set(), first)
    task = [n for own in others if _is_same_task(passages[first[0]], passages[own[0]]) for n in own]
    if any(passages[n].steps for n in task) and size(chosen.union(task)) <= _TASK_WORDS:
        chosen |= _completed(passages, task)
    for section in others:
        competes = all(sum(passages[n].steps for n in own) > 1 for own in (chosen, section))
        if chances[section].sum() >= (rival if competes else least) * chances[first].sum():
            chosen = widened(chosen, section)
    return sorted(chosen)


def _is_same_task(first: Passage, other: Passage) -> bool:
    """Whether a section is a part of the first, its next step, or another way to the same end."""
    own, its = first.hit.section, other.hit.section
    if own and its.startswith(f"{own} > "):
        return not first.steps
    is_sibling = own.rpartition(" > ")[0] == its.rpartition(" > ")[0]
    is_series = _SERIES.match(first.heading) and _SERIES.match(other.heading)
    return is_sibling and bool(
        is_series
        or (first.steps and _OTHER_WAY.match(other.heading) and other.section > first.section)
    )


def _completed(passages: Sequence[Passage], group: Iterable[int]) -> set[int]:
    """The passages with all that they need: what they refer to, warnings and conditions."""
    chosen = set(group)
    sections = {passages[n].section for n in chosen}
    has_steps = any(passages[n].steps for n in chosen)
    paths = {passages[n].hit.section for n in chosen}
    for n, passage in enumerate(passages):
        if not (passage.is_warning or passage.is_condition):
            continue
        is_near = passage.section in sections
        is_above = not passage.section or any(
            p.startswith(f"{passage.hit.section} > ") for p in paths
        )
        if passage.is_condition:
            chosen |= {n} if is_near or is_above else set()
        elif (is_near and n - 1 in chosen) or (has_steps and (is_near or is_above)):
            chosen.add(n)
    last = max(chosen)
    if passages[last].text.endswith(":") and last + 1 < len(passages):
        chosen.add(last + 1)  # what it announces stands under the next heading
    for n in reversed(range(len(passages))):
        if n in chosen and (needed := passages[n].needs) is not None:
            chosen.add(needed)
    return chosen
