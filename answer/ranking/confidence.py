"""How sure an answer is. One number serves answers, drafts, tuning and gaps.

Below 0.5, the knowledge plainly lacks the subject. From there it is 0.5 plus half the chance that
the first article is right, so 0.9 means right four times in five.
"""

import math
import re
from collections.abc import Sequence

from caselore.answer.question import Asked, overlap, term_weights
from caselore.answer.ranking.rank import Candidate, rank_documents, reranked, shares
from caselore.answer.ranking.suitability import editions_of, platforms_in
from caselore.answer.ranking.weights import chance, weights
from caselore.answer.verify.literals import error_codes_asked
from caselore.core.settings import Settings
from caselore.core.text.english import new_words
from caselore.core.text.language import language_of
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query
from caselore.retrieval.rerank import headed_text
from caselore.retrieval.spelling import vocabulary_of

ON_TOPIC = 0.5
_PASSAGES = 3
_CLOSE_ENOUGH = 1.1  # more similarity than this tells nothing more
_TELLING_CHUNKS = 100  # that a smaller knowledge lacks a word says little
_SHORT_QUESTION_TERMS = 10


def confidence_for(knowledge: Knowledge, query: Query, settings: Settings, scope: Scope) -> float:
    """The confidence that an answer from the scope would have, without lessons."""
    asked = Asked(query)
    found = rank_documents(knowledge, asked, settings, scope)
    if found and is_on_topic(knowledge, asked, found):
        found = reranked(knowledge, asked, found, settings)
    return confidence_in(knowledge, asked, found)


def confidence_in(knowledge: Knowledge, asked: Asked, candidates: Sequence[Candidate]) -> float:
    """The confidence in the first of the candidates."""
    if not candidates:
        return 0.0
    features = confidence_features(knowledge, asked, candidates)
    if (covered := _coverage(knowledge, asked, features)) < 1:
        return ON_TOPIC * covered
    if _shares_only_a_language(knowledge, asked, candidates[0]):
        return ON_TOPIC / 2
    return from_chance(chance("right", features))


def is_on_topic(knowledge: Knowledge, asked: Asked, candidates: Sequence[Candidate]) -> bool:
    return _coverage(knowledge, asked, confidence_features(knowledge, asked, candidates)) >= 1


def is_sure(confidence: float, settings: Settings) -> bool:
    least = settings.answer.sure_confidence
    return confidence >= (from_chance(weights()["thresholds"]["sure"]) if least is None else least)


def _coverage(knowledge: Knowledge, asked: Asked, features: dict[str, float]) -> float:
    """At least 1 if the knowledge has the request's subject, and near 0 if it plainly has not."""
    covered = chance("topic", features) / weights()["thresholds"]["topic"]
    changes_topic = asked.whole is not asked.query and is_mostly_unknown(knowledge, asked.query)
    changes_topic = changes_topic and not platforms_in(asked.query.text)  # "And on iPhone?"
    if changes_topic or _asks_about_unknown_code(knowledge, asked.query):
        return min(covered, 1) / 4
    return covered


def from_chance(right: float) -> float:
    """The confidence that stands for this chance of the first article being right."""
    return ON_TOPIC + (1 - ON_TOPIC) * right


def confidence_features(
    knowledge: Knowledge, asked: Asked, candidates: Sequence[Candidate]
) -> dict[str, float]:
    bm25, best = knowledge.snapshot.bm25, candidates[:_PASSAGES]
    rarity = term_weights(asked.whole, bm25)
    held = max(overlap(rarity, headed_text(candidate.hit)) for candidate in best)
    unknown = sum(not bm25.frequency(term) for term in rarity) / max(1, len(rarity))
    lead = min(max(float(shares(candidates)[0]), 0.02), 0.99)
    return {
        "bias": 1.0,
        # Where the best match is unsuited, the next is no better for having lost a rival.
        "lead": math.log(lead / (1 - lead)) - candidates[0].features.get("shortfall", 0) / 2,
        "cosine": min(max(candidate.features["cosine"] for candidate in best), _CLOSE_ENOUGH),
        "rare_words": math.log1p(held * sum(rarity.values()) / bm25.idf("")),
        "known_words": 1 - unknown * min(1, bm25.size / _TELLING_CHUNKS),
        "length": math.log(max(1, len(rarity))),  # a long ticket makes chance matches likelier
    }


def _shares_only_a_language(knowledge: Knowledge, asked: Asked, first: Candidate) -> bool:
    """A ticket in a language that few articles have is near all of them, whatever it asks."""
    if first.features["code"] or first.features["word_pairs"]:
        return False
    own = editions_of(knowledge.snapshot)(first.number).language
    is_rare = own not in (None, vocabulary_of(knowledge.snapshot).language)
    return is_rare and own == language_of([asked.query.written])


def is_mostly_unknown(knowledge: Knowledge, query: Query) -> bool:
    """Whether the knowledge lacks half of its words, so that the rest match only by chance."""
    terms = term_weights(query, knowledge.snapshot.bm25)
    unseen = sum(not knowledge.snapshot.bm25.frequency(term) for term in terms)
    return bool(terms and new_words(query.text)) and 2 * unseen >= len(terms)


def _asks_about_unknown_code(knowledge: Knowledge, query: Query) -> bool:
    """Whether a short question asks about an error code that appears nowhere.

    Its neighbours match well in every other way, and their remedies are wrong.
    """
    if len(query.terms) > _SHORT_QUESTION_TERMS:
        return False
    frequency, codes = knowledge.snapshot.bm25.frequency, error_codes_asked(query.text)
    spellings = (
        terms
        for code in codes
        for terms in ([re.sub("[-_]", "", code).lower()], re.findall(r"\d+", code))
    )
    return bool(codes) and not any(all(map(frequency, terms)) for terms in spellings)
