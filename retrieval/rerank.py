"""Scoring passages against a query with a cross-encoder."""

from collections.abc import Sequence

from caselore.core.records import Hit
from caselore.models.cross_encoder import load_cross_encoder
from caselore.retrieval.query import Query


def headed_text(hit: Hit) -> str:
    return "\n".join(filter(None, (hit.title, hit.section, hit.text)))


def rerank_scores(query: Query, hits: Sequence[Hit], model: str) -> list[float]:
    return text_scores(query, [headed_text(hit) for hit in hits], model)


def text_scores(query: Query, passages: Sequence[str], model: str) -> list[float]:
    """The model's score for each text. A query remembers them, so tuning pays for each once."""
    known = query.rerank_scores.setdefault(model, {})
    if missing := [passage for passage in passages if passage not in known]:
        logits = load_cross_encoder(model).logits([(query.in_context.text, p) for p in missing])
        known.update(zip(missing, logits[:, -1].tolist(), strict=True))
    return [known[passage] for passage in passages]
