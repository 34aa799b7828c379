"""Ligatures that a PDF draws without saying which letters they stand for."""

import re

# Some writers map "ff" to an arrow, and leave the others with no character at all.
_LOST = re.compile("([A-Za-z]{0,30})([\ufffd\u21b5])([a-z]*)")
_ENGLISH = {
    "ffi": re.compile(r"(?:di|e|o|su|tra|a)\*(?:c|x|li|rm)"),
    "ffl": re.compile(r"o\*ine|(?:shu|ba|ra)\*[ei]"),
    "ff": re.compile(r"(?:di|e|o|bu|su|a)\*(?:e[rc]|or|set|ic)|(?:o|sta|stu|di|tari)\*$"),
    "fl": re.compile(r"\*(?:a[gstwpm]|o[aorwp]|u[ise]|ex|ect|i[cgp]|y|eet)"),
    "fi": re.compile(r"\*(?:[lnrxevtgc]|s[ch]|b)"),
}


def restore_ligatures(text: str) -> str:
    """Spell them out where the letters around them allow one reading in English."""
    return _LOST.sub(_restored, text) if "\ufffd" in text or "\u21b5" in text else text


def _restored(word: re.Match[str]) -> str:
    before, glyph, after = word.groups()
    shape = f"{before.lower()}*{after}"
    for letters, pattern in _ENGLISH.items():
        if pattern.search(shape) and (glyph == "\ufffd" or letters == "ff"):
            return f"{before}{letters}{after}"
    return word[0]
