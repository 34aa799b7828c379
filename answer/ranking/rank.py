"""Choosing the article: several signals for each candidate, summed with fitted weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from caselore.answer.question import Asked, overlap, term_weights
from caselore.answer.ranking.suitability import Customer, suited
from caselore.answer.ranking.weights import logits, softmax
from caselore.answer.verify.literals import codes_in
from caselore.core.records import Hit
from caselore.core.settings import Settings
from caselore.core.text import first_words, last_heading, split_sentences
from caselore.core.vectors import Floats, Rows, top_rows, unit_length
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import analyse
from caselore.retrieval.follow_ups import is_fragment
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.rerank import headed_text, text_scores
from caselore.retrieval.search import rank
from caselore.retrieval.spelling import vocabulary_of

CANDIDATES = 20
RERANKED = 5
_CHUNKS_READ = 48  # of one document; a long manual is judged by its nearest chunks
_MENTIONS_CODE = 0.3
_RERANKED_WORDS = 110
_LONGEST_RERANKED = 120  # words of a request; the reranker misjudges pasted logs
_CLEAR_LEAD = 0.85  # a share that the reranker would not overturn, so its time is saved


@dataclass(frozen=True)
class Candidate:
    number: int  # of the document in the snapshot
    row: int  # of its best chunk
    hit: Hit
    cosine: float  # of its nearest chunk, as the encoder gives it
    logit: float
    features: dict[str, float]


def rank_documents(
    knowledge: Knowledge, asked: Asked, settings: Settings, scope: Scope, also: Sequence[int] = ()
) -> list[Candidate]:
    """The likeliest documents, best first, with those numbered in `also` among them."""
    owners = knowledge.snapshot.owners
    found = rank(knowledge, asked.query, settings.search, k=CANDIDATES, scope=scope)
    hybrid = {int(owners[row]): score for row, score in found}
    numbers = list(dict.fromkeys([*hybrid, *also]))
    if not numbers:
        return []
    rows, features = _vector_signals(knowledge, asked, numbers)
    cosines = similarity_scale(knowledge.snapshot.encoder).cosine(features["cosine"]).tolist()
    # Scores of any search mode, from 0 for the last candidate to 1 for the first.
    scores = np.array([hybrid.get(n, min(hybrid.values(), default=0)) for n in numbers])
    features["search"] = (scores - scores.min()) / (np.ptp(scores) or 1)
    hits = [knowledge.hit(row, score) for row, score in zip(rows, scores.tolist(), strict=True)]
    features |= _keyword_signals(knowledge, asked, hits)
    totals = logits("article", features)
    if asked.codes:  # an article that holds the code goes before all that do not
        totals += np.ptp(totals) * features["code"]
    elif asked.whole is not asked.query and is_fragment(asked.query.text):  # "And on Android?"
        totals += np.ptp(totals) * (features["overlap"] / 2 + features["point_cosine"])
    if all(hit.kind == "article" for hit in hits):
        best = totals.max()
        totals = suited(knowledge.snapshot, Customer(asked.whole.text), numbers, totals)
        features["shortfall"] = np.full_like(totals, best - totals.max())
    candidates = [
        Candidate(
            number, row, hit, cosines[n], total, {name: float(f[n]) for name, f in features.items()}
        )
        for n, (number, row, hit, total) in enumerate(
            zip(numbers, rows, hits, totals.tolist(), strict=True)
        )
        if number in also or not _only_asks(knowledge, number, hit)
    ]
    return best_first(candidates)


def reranked(
    knowledge: Knowledge, asked: Asked, candidates: list[Candidate], settings: Settings
) -> list[Candidate]:
    """The candidates once the cross-encoder has read the first few, if search uses it.

    On the fitted sets it gains as often as it loses, so it waits until `tune` finds that it helps.
    """
    wanted = settings.search.rerank
    is_open = len(candidates) > 1 and shares(candidates)[0] < _CLEAR_LEAD
    is_short = len(asked.whole.text.split()) <= _LONGEST_RERANKED
    if not (wanted and is_open and is_short and vocabulary_of(knowledge.snapshot).is_english):
        return candidates
    head, weights = candidates[:RERANKED], term_weights(asked.whole, knowledge.snapshot.bm25)
    passages = [_window(candidate.hit, weights) for candidate in head]
    scores = text_scores(asked.point, passages, settings.search.reranker)
    scores += [min(scores)] * (len(candidates) - len(head))
    features = {"logit": [candidate.logit for candidate in candidates], "rerank": scores}
    totals = logits("reranked", features).tolist()
    return best_first(
        [
            replace(candidate, logit=total, features={**candidate.features, "rerank": score})
            for candidate, total, score in zip(candidates, totals, scores, strict=True)
        ]
    )


def best_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.logit)


def shares(candidates: Sequence[Candidate]) -> Floats:
    """Each candidate's chance of being the right one, if any of them is."""
    return softmax(np.array([candidate.logit for candidate in candidates], np.float32))


def chunks_to_read(knowledge: Knowledge, asked: Asked, number: int) -> Rows:
    """A document's rows in order; of a long one, its first and those nearest to the request."""
    span = knowledge.snapshot.rows_of(number)
    if len(span) <= _CHUNKS_READ:
        return np.arange(span.start, span.stop)
    if asked.section:
        rows = [r for r in span if asked.section in knowledge.hit(r).section.split(" > ")]
        if rows:
            return np.array(rows[:_CHUNKS_READ])
    nearest = top_rows(asked.whole.scan[span.start : span.stop], _CHUNKS_READ * 3 // 4)
    matching = top_rows(asked.whole.bm25_scores[span.start : span.stop], _CHUNKS_READ // 4)
    return span.start + np.union1d([0, *nearest], matching)


def _vector_signals(
    knowledge: Knowledge, asked: Asked, numbers: list[int]
) -> tuple[list[int], dict[str, Floats]]:
    """Each document's best row, and how near its chunks are to the request."""
    snapshot, whole, point = knowledge.snapshot, asked.whole, asked.point
    scale, top_bm25 = similarity_scale(snapshot.encoder), whole.bm25_scores.max() or 1
    best_rows, table = [], []
    for number in numbers:
        rows = chunks_to_read(knowledge, asked, number)
        vectors = snapshot.vectors.read(rows)
        cosines, of_point = (scale(np.einsum("ij,j->i", vectors, q.vector)) for q in (whole, point))
        joint = cosines + of_point + whole.bm25_scores[rows] / top_bm25
        best_rows.append(int(rows[np.argmax(joint)]))
        mean = scale(float(unit_length(vectors.mean(axis=0)) @ whole.vector))
        table.append((cosines.max(), of_point.max(), mean, cosines[0]))
    names = ("cosine", "point_cosine", "mean_cosine", "opening_cosine")
    return best_rows, dict(zip(names, np.array(table, np.float32).T, strict=True))


def _keyword_signals(knowledge: Knowledge, asked: Asked, hits: list[Hit]) -> dict[str, Floats]:
    """How much of the request's wording each best passage holds."""
    codes = codes_in(asked.query.text) or codes_in(asked.whole.text)
    bm25, table = knowledge.snapshot.bm25, []
    weights = term_weights(asked.point, bm25)
    for hit in hits:
        text = headed_text(hit)
        pairs = asked.pairs & set(pairwise(analyse(text)))
        rarity = sum(min(map(bm25.idf, pair)) for pair in pairs) / bm25.idf("")
        table.append((np.log1p(rarity), _code_signal(codes, hit), overlap(weights, text)))
    return dict(zip(("word_pairs", "code", "overlap"), np.array(table, np.float32).T, strict=True))


def _code_signal(codes: set[str], hit: Hit) -> float:
    """1 for a passage that is about one of the codes, and less for one that refers elsewhere."""
    sentences = split_sentences(headed_text(hit)) if codes else []
    naming = [sentence for sentence in sentences if codes & codes_in(sentence)]
    only_refer = all(any(link.text in own for link in hit.links) for own in naming)
    return 0 if not naming else _MENTIONS_CODE if only_refer else 1


def _window(hit: Hit, weights: dict[str, float]) -> str:
    """A passage's headings and its best stretch, since the reranker's time grows with length."""
    words = hit.text.split()
    starts = range(0, max(1, len(words) - _RERANKED_WORDS // 2), _RERANKED_WORDS // 3)
    stretches = (" ".join(words[start : start + _RERANKED_WORDS]) for start in starts)
    best = max(stretches, key=lambda stretch: overlap(weights, stretch))
    return f"{first_words(f'{hit.title}. {last_heading(hit.section)}', 25)}\n{best}"


def _only_asks(knowledge: Knowledge, number: int, hit: Hit) -> bool:
    """A title with nothing under it matches a question perfectly, and answers nothing."""
    is_bare = hit.text == hit.title and len(knowledge.snapshot.rows_of(number)) == 1
    return is_bare and not hit.ticket and not hit.text.endswith(".")
