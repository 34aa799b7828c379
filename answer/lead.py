"""Choosing the passage to answer from. Search may be a little off; the first source may not."""

from caselore.answer.literals import codes_in
from caselore.answer.sections import opening_of
from caselore.core.settings import Settings
from caselore.retrieval.analyser import analyse
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Query
from caselore.retrieval.rerank import headed_text, rerank_scores
from caselore.retrieval.search import Match

_LOOKED_AT = 5
_SHORT_QUESTION_WORDS = 40  # the reranker helps with questions, and does harm with long tickets
_RERANKER_WEIGHT = 0.05


def best_first(
    knowledge: Knowledge, matches: list[Match], query: Query, settings: Settings
) -> list[Match]:
    return _from_the_top(knowledge, _reordered(matches, query, settings), query)


def takes_second_look(query: Query, settings: Settings) -> bool:
    """Whether the reranker is a good judge of this question: a short one, in English."""
    is_english = all(letter.isascii() for letter in query.text if letter.isalpha())
    is_short = len(query.text.split()) <= _SHORT_QUESTION_WORDS
    return settings.answer.second_look and is_english and is_short


def _from_the_top(knowledge: Knowledge, matches: list[Match], query: Query) -> list[Match]:
    """A question that only names an article singles out no section, so its opening leads."""
    lead = matches[0]
    asked = set(query.terms) - {"a", "i"}
    if not asked <= set(analyse(lead.hit.title)) or asked <= set(analyse(lead.hit.section)):
        return matches
    opening = opening_of(knowledge, lead).match
    return [opening, *(match for match in matches if match.row != opening.row)]


def _reordered(matches: list[Match], query: Query, settings: Settings) -> list[Match]:
    if len(matches) < 2 or len(query.text.split()) > _SHORT_QUESTION_WORDS:
        return matches
    if asked := codes_in(query.text):
        holding = [match for match in matches if asked <= codes_in(headed_text(match.hit))]
        matches = holding + [match for match in matches if match not in holding]
        looked_at = min(len(holding), _LOOKED_AT) or _LOOKED_AT
    else:
        looked_at = _LOOKED_AT
    if settings.search.rerank or not takes_second_look(query, settings):
        return matches
    head, top = matches[:looked_at], max(match.hit.score for match in matches) or 1
    opinions = rerank_scores(query, [match.hit for match in head], settings.search.reranker)
    scores = {
        match.row: match.hit.score / abs(top) + _RERANKER_WEIGHT * opinion
        for match, opinion in zip(head, opinions, strict=True)
    }
    return sorted(head, key=lambda match: -scores[match.row]) + matches[looked_at:]
