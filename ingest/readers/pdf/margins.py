"""Page numbers, and the headers and footers that repeat on every page."""

import re
from collections import Counter

from caselore.ingest.readers.pdf.spans import Span

_PAGE_NUMBER = re.compile(
    r"(?i)[\s–-]*(?:page|seite|p\.)? ?\d{1,4}(?: ?(?:of|von|/) ?\d{1,4})?[\s–-]*"
)


def without_running_text(pages: list[list[Span]]) -> list[list[Span]]:
    """Keep a running header or footer where it first appears, and no page numbers."""

    def key(span: Span, number: int) -> tuple[str, int]:
        return re.sub(rf"\b{number}\b(?= of |/|$)|^{number}\b", "", span.text), round(span.top / 4)

    counts = Counter(
        mark
        for n, spans in enumerate(pages, 1)
        for mark in {key(s, n) for s in spans if s.in_margin}
    )
    seen: set[tuple[str, int]] = set()
    kept: list[list[Span]] = []
    for number, spans in enumerate(pages, 1):
        kept.append([])
        for span in spans:
            mark = key(span, number)
            if span.in_margin and (mark in seen or _is_page_number(span, spans)):
                continue
            if span.in_margin and counts[mark] >= max(3, len(pages) / 3):
                seen.add(mark)
            kept[-1].append(span)
    return kept


def _is_page_number(span: Span, page: list[Span]) -> bool:
    """A bare number counts only on a line of its own: a table can run into the margin."""
    if not _PAGE_NUMBER.fullmatch(span.text):
        return False
    beside = sum(abs(other.top - span.top) < span.size for other in page)
    return not span.text.isdigit() or (beside == 1 and len(page) > 1)
