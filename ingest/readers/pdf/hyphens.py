"""Joining lines, and deciding whether a hyphen at a line's end belongs to the word."""

import re
from collections.abc import Iterable

_BROKEN = re.compile(r"(?<![^\s(“\"])(\S{0,200}?)([^\W\d_]{1,40})[-‐]$")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
# Words that English joins with a hyphen far more often than it splits after them.
_KEEP_AFTER = re.compile(r"\w|self|non|well|third|two|three|half|built|wi|high|cross|long")
_KEEP_BEFORE = re.compile("based|free|only|specific|related|factor|party|up|in|term")


class LineJoiner:
    """Takes the rest of the document as its dictionary."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._words: set[str] = set()
        is_continued = False
        for line in lines:
            words = _WORD.findall(line.lower())
            ends_broken = line.endswith(("-", "‐"))
            self._words.update(words[is_continued : len(words) - ends_broken])
            is_continued = ends_broken

    def join(self, lines: Iterable[str]) -> str:
        pieces: list[str] = []
        for line in lines:
            if pieces:
                pieces[-1] = self._ending(pieces[-1], line)
            pieces.append(line)
        return "".join(pieces)

    def across_pages(self, before: str, after: str) -> tuple[str, str]:
        """Move the end of a word that a page break split back to its start."""
        if not (_BROKEN.search(before[-240:]) and after[:1].islower()):
            return before, after
        word, _, rest = after.partition(" ")
        return self.join([before, word]), rest

    def _ending(self, line: str, following: str) -> str:
        """A line with what must stand between it and the next."""
        if _UNSPACED.match(line[-1:]) and _UNSPACED.match(following):
            return line
        if not re.search(r"\S[-‐]$", line[-2:]) or re.match(r"(?:and|or|und|oder) ", following):
            return line + " "
        broken, word = _BROKEN.search(line[-240:]), _WORD.match(following)
        if not (broken and word) or re.search(r"[/\d]|--", broken[1]):
            return line  # a code or an address
        head, tail = broken[2].lower(), word[0].lower()
        if head + tail in self._words:
            return line[:-1]
        is_compound = (
            not following[0].islower()
            or f"{head}-{tail}" in self._words
            or _KEEP_AFTER.fullmatch(head)
            or _KEEP_BEFORE.fullmatch(tail)
            or (min(len(head), len(tail)) > 3 and {head, tail} <= self._words)
        )
        return line if is_compound else line[:-1]
