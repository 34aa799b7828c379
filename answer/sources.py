"""The chosen articles as a language model reads them: whole, or else their nearest passages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caselore.answer.question import Asked
from caselore.answer.ranking.rank import chunks_to_read
from caselore.answer.retrieve import Entry, Retrieval
from caselore.answer.steering import without_steering
from caselore.core.records import Hit
from caselore.core.text.blanks import filled
from caselore.models.endpoint_encoder import estimate_tokens
from caselore.retrieval.knowledge import Knowledge

GAP = "[…]"

_SAVED_REPLY = (
    "# The team's saved reply to a similar ticket\n\nKeep its tone, and its words where they are "
    "true for this customer. Where it differs from an article, the article holds."
)
_FIRST_SHARE = 2  # the model's first choice gets twice the room of each other


@dataclass(frozen=True)
class Source:
    hit: Hit  # its best passage
    passages: tuple[Hit, ...]  # those that the text holds
    text: str


def title_of(hit: Hit) -> str:
    """With its version, since each version of an article has the same title."""
    if hit.kind == "memory":  # its own title names the customer
        return "A note about the customer"
    version = str(hit.metadata.get("version") or "")
    return f"{hit.title} (version {version})" if version not in hit.title else hit.title


def read_sources(retrieval: Retrieval, entries: Sequence[Entry], tokens: int) -> list[Source]:
    """The entries' texts, in this many tokens. What a short one leaves goes to the others."""
    knowledge, asked = retrieval.knowledge, Asked(retrieval.query)
    ranked = [_passages(knowledge, entry, asked) for entry in entries]
    sizes = [[estimate_tokens(_text_of(hit)) + 10 for _, hit in own] for own in ranked]
    weights = [_FIRST_SHARE, *[1] * len(entries)][: len(entries)]
    sources, left = {}, sum(weights)
    for n in sorted(range(len(entries)), key=lambda n: sum(sizes[n]) / weights[n]):
        kept = int(np.searchsorted(np.cumsum(sizes[n]), tokens * weights[n] / left, "right"))
        kept = max(kept, 1) if n == 0 else kept
        tokens, left = tokens - sum(sizes[n][:kept]), left - weights[n]
        if kept:
            shown = sorted(ranked[n][:kept], key=lambda passage: passage[0])
            sources[n] = _source(knowledge, entries[n], shown)
    return [sources[n] for n in sorted(sources)]


def _passages(knowledge: Knowledge, entry: Entry, asked: Asked) -> list[tuple[int, Hit]]:
    """An entry's rows and passages, the most needed first."""
    if entry.number is None or entry.hit.kind != "article":
        return [(0, entry.hit)]
    rows, query = chunks_to_read(knowledge, asked, entry.number), asked.whole
    cosines, keywords = (
        knowledge.snapshot.vectors.cosines(query.vector, rows),
        query.bm25_scores[rows],
    )
    own = (cosines - cosines.min()) / (np.ptp(cosines) or 1) + keywords / (keywords.max() or 1)
    # A procedure runs on into the next passage, and the opening says whom the article is for.
    padded = np.pad(own, 1)
    need = np.maximum(own, 0.8 * np.maximum(padded[:-2], 0.8 * padded[2:]))
    need[0] = max(need[0], 0.75 * own.max())
    order = rows[np.argsort(-need, kind="stable")].tolist()
    return [(row, knowledge.hit(row, entry.hit.score)) for row in order]


def _source(knowledge: Knowledge, entry: Entry, shown: Sequence[tuple[int, Hit]]) -> Source:
    is_article = entry.number is not None and entry.hit.kind == "article"
    span = knowledge.snapshot.rows_of(entry.number or 0) if is_article else range(1)
    title = title_of(entry.hit)
    parts, section, expected = [f"# {title}"] if title else [], "", span.start
    for row, hit in shown:
        if row != expected:
            parts.append(GAP)
        if is_article and hit.section and hit.section != section:
            parts.append(f"## {hit.section}")
        parts.append(_text_of(hit))
        section, expected = hit.section, row + 1
    if expected != span.stop:
        parts.append(GAP)
    if entry.section:
        parts.append(f"(The team answers such tickets from “{entry.section}”.)")
    if entry.reply:
        when = entry.reply.applies
        parts[0] = _SAVED_REPLY + (f"\n\nIt is true only for this: {when}" if when else "")
    text = without_steering("\n\n".join(parts))
    return Source(entry.hit, tuple(hit for _, hit in shown), text)


def _text_of(hit: Hit) -> str:
    """A passage with its links' addresses. Of a ticket, only how it was solved."""
    if hit.ticket and hit.ticket.resolution:
        return f"Resolution: {hit.ticket.resolution}"
    if hit.kind == "reply":
        return filled(hit.text, "", {})
    text, given = hit.text, {hit.url}
    for link in hit.links:
        page = link.url.partition("#")[0]
        if link.text and link.url.startswith("http") and page not in given and page not in text:
            given.add(page)
            name = re.search(rf"(?<![\w/-]){re.escape(link.text)}(?![\w/-])", text)
            end = name.end() if name else len(text)
            text = f"{text[:end]} ({link.url}){text[end:]}"
    return text
