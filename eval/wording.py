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
ANSWER_SCORES = {
    "right_first": ("Right article first", "Of the questions that have an answer"),
    "wrongly_declined": ("Wrongly declined", "They have an answer, and ask gives none"),
    "sure": ("Marked sure", "Of all questions"),
    "right_when_sure": ("Right article when sure", "Of the answers marked sure"),
    "right_when_check": ("Right article when check", "Of the answers marked check"),
    "wrongly_sure": ("Sure without an answer", "Nothing answers them, and ask is sure"),
}

FAULT_NAMES = {
    "sure_and_wrong": "Sure, and a wrong article",
    "wrong_article": "A wrong guess",
    "declined": "Wrongly declined",
}
OUTCOME_NAMES = {
    "send": "Send as it is",
    "trim": "Trim, then send",
    "rewrite": "Rewrite",
    "wrong": "Wrong",
    "right_article": "Right article",
    "other_article": "Another source",
    "no_draft": "No draft",
}
CAUSE_NAMES = {
    "not_found": "Not found",
    "not_chosen": "Not chosen",
    "badly_written": "Badly written",
    "not_covered": "Not covered",
    "needed_action": "Needed an action",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def excerpt(text: str, length: int) -> str:
    paragraphs = (" ".join(part.split()) for part in text.split("\n\n"))
    flat = " · ".join(filter(None, paragraphs))
    return flat if len(flat) <= length else flat[: length - 1].rstrip() + "…"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def origins_in_words(origins: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {ORIGIN_NAMES[origin]}" for origin, count in origins.items())
