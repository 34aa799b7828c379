"""Numbers and users' text inside sentences."""

MODE_NAMES = {
    "bm25": "keyword search (BM25)",
    "vector": "vector search",
    "hybrid": "hybrid search",
    "reranked": "reranked search",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def excerpt(text: str, length: int) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= length else flat[: length - 1].rstrip() + "…"
