"""Proposing facts: statements that come up again in separate conversations."""

from collections.abc import Sequence

import numpy as np

from caselore.core.text.english import is_question
from caselore.core.vectors import Floats
from caselore.memory.records import Memory, Proposal
from caselore.memory.similarity import Embedder
from caselore.memory.statements import names_in, statements_of
from caselore.models.encoder import Encoder
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import analyse
from caselore.state.references import digest

MAX_STATEMENTS = 3000  # the newest; every pair of them is compared
_SAME_MEANING = 0.45  # of the way from a question and its answer to identical texts
_SAME_WORDS = 0.6


def propose(memories: Sequence[Memory], embedder: Embedder, least: int) -> list[Proposal]:
    """What `least` conversations repeat and no fact says yet, the most repeated first.

    `memories` are newest first. A proposal is the most typical of its episodes' own sentences.
    """
    facts = [memory.text for memory in memories if memory.kind == "semantic"][:MAX_STATEMENTS]
    told = [
        (memory, text)
        for memory in memories
        if memory.kind == "episodic" and memory.metadata.get("role") not in ("assistant", "summary")
        for text in statements_of(memory.text)
        if not is_question(text)
    ][:MAX_STATEMENTS]
    if len(told) < least:
        return []
    matches = _match_scores([text for _, text in told], facts, embedder)
    among_told = matches[:, : len(told)]
    free = np.asarray(matches[:, len(told) :].max(axis=1, initial=0) < 1)
    settled = {memory.id for memory in memories if memory.kind == "semantic"}

    proposals = []
    for centre in np.argsort(-np.where(among_told >= 1, among_told, 0).sum(axis=1), kind="stable"):
        if not free[centre]:
            continue
        rows = np.flatnonzero(free & (among_told[centre] >= 1))
        episodes = {told[row][0].key: told[row][0] for row in rows}
        occasions = {
            (m.user, m.conversation) if m.conversation else m.key for m in episodes.values()
        }
        if len(occasions) >= least:
            free[rows] = False
            text = told[centre][1]
            if (name := digest(text)[:16]) not in settled:  # accepted in other words
                proposals.append(Proposal(id=name, text=text, episodes=tuple(episodes.values())))
    return sorted(proposals, key=lambda proposal: -len(proposal.episodes))


def _match_scores(told: list[str], facts: list[str], embedder: Embedder) -> Floats:
    """Each statement against every statement and fact; from 1 up, they say the same."""
    texts = [*told, *facts]
    terms = [set(analyse(text)) for text in texts]
    postings: dict[str, list[int]] = {}
    for column, own in enumerate(terms):
        for term in own:
            postings.setdefault(term, []).append(column)
    sizes = np.array([len(own) for own in terms], np.float32)
    matches = np.zeros((len(told), len(texts)), np.float32)
    for row in range(len(told)):
        for term in terms[row]:
            matches[row, postings[term]] += 1
        matches[row] /= np.maximum(sizes[row] + sizes - matches[row], 1) * _SAME_WORDS

    def by_cosine(encoder: Encoder) -> Floats:
        vectors = encoder.embed_documents(texts)
        cosines: Floats = vectors[: len(told)] @ vectors.T
        scale = similarity_scale(encoder)
        return scale(cosines) / np.float32(1 + _SAME_MEANING * (scale(1.0) - 1))

    if (similarity := embedder.attempt(by_cosine)) is not None:
        np.maximum(matches, similarity, out=matches)
    # A sentence and its denial, or one with another number, are close but do not agree.
    marks = [
        frozenset(t for t in own if t in ("not", "no", "never") or t.isdigit()) for own in terms
    ]
    numbers: dict[frozenset[str], int] = {}
    kinds = np.array([numbers.setdefault(mark, len(numbers)) for mark in marks])
    matches[kinds[: len(told), None] != kinds] = 0
    # Nor do two that each name something that the other does not: Sunday, and Monday.
    lacks = np.zeros((len(texts), len(texts)), bool)
    for row, text in enumerate(texts):
        for term in analyse(" ".join(names_in(text))):
            lacks[row] |= ~np.isin(np.arange(len(texts)), postings.get(term, []))
    matches[(lacks & lacks.T)[: len(told)]] = 0
    return matches
