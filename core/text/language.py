"""Which language a text is in."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

ENGLISH = "en"

# Words that are common in English and rare elsewhere. They spare English the detector, which takes
# 0.3 s and 60 MB to load, and reads "Can I order a virtual card?" as Catalan.
_ENGLISH = re.compile(r"(?i)\b(?:the|and|you|your|with|that|this|from|are|not|when|how|can)\b")
_ENGLISH_SHARE = 0.03
_LEAST_WORDS = 6
_LEAST_CHANCE = 0.9
_CHARACTERS = 600


def language_of(texts: Iterable[str]) -> str | None:
    """The ISO 639-1 code of most of the texts, or None if they are too short to tell."""
    samples = [text[:_CHARACTERS] for text in texts]
    whole = " ".join(samples)
    words = max(len(whole.split()), len(whole) // 10)  # some scripts have no spaces
    if words and len(_ENGLISH.findall(whole)) >= 2 * _ENGLISH_SHARE * words:
        return ENGLISH
    votes = Counter(filter(None, map(_language, samples)))
    return votes.most_common(1)[0][0] if votes else None


@lru_cache(maxsize=64)  # the stages of one answer ask about the same few texts
def _language(text: str) -> str | None:
    letters = "".join(filter(str.isalpha, text))
    if len(text.split()) < _LEAST_WORDS and (letters.isascii() or len(letters) < _LEAST_WORDS):
        return None
    if len(_ENGLISH.findall(text)) >= _ENGLISH_SHARE * len(text.split()):
        return ENGLISH
    from langdetect import LangDetectException

    detector = _detectors().create()
    detector.append(text)
    try:
        best = detector.get_probabilities()[0]
    except (LangDetectException, IndexError):  # digits and symbols alone
        return None
    return str(best.lang[:2]) if best.prob >= _LEAST_CHANCE else None


@cache
def _detectors() -> Any:
    from langdetect import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)  # it samples at random
    return factory
