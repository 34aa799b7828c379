"""Numbers and users' text inside sentences."""

from collections.abc import Mapping

MODE_NAMES = {
    "bm25": "keyword search (BM25)",
    "vector": "vector search",
    "hybrid": "hybrid search",
    "reranked": "reranked search",
}
ORIGIN_NAMES = {
    "given": "labelled in the file",
    "ticket": "from solved tickets",
    "feedback": "from reps' feedback",
    "generated": "model-labelled",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def excerpt(text: str, length: int) -> str:
    paragraphs = (" ".join(part.split()) for part in text.split("\n\n"))
    flat = " · ".join(filter(None, paragraphs))
    return flat if len(flat) <= length else flat[: length - 1].rstrip() + "…"


def duration(seconds: float) -> str:
    return counted(max(round(seconds / 60), 1), "minute")


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def origins_in_words(origins: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {ORIGIN_NAMES[origin]}" for origin, count in origins.items())
