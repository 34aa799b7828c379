"""Whether two statements about the same thing agree in saying yes or no."""

import re
from collections.abc import Iterator

from caselore.retrieval.analyser import analyse

_NEGATION = re.compile(
    r"(?i)\b(?:(?<!or )not(?! only| just)|no|avoid|never|cannot|none|neither|nor|nobody|nothing"
    r"|unable|unavailable|unsupported|impossible|ineligible|non(?=-))\b|n['’]t\b"
)
_CLAUSE_END = re.compile(r"(?i)[,;:()|—]|\b(?=(?:but|however|although|unless|if|because|so|and)\b)")
_VERDICT = re.compile(r"(?i)^\W*(yes|no)\s*(?:[,.!:;–—-]\s*|$)")
_YES_NO_QUESTION = re.compile(
    r"(?i)(?:^|[.!,\n]\s*)(?:(?:and|but|so) )?"
    r"(is|are|was|were|can|could|do|does|did|will|would|should|must|may|has|have|am) "
    r"((?:(?:the|a|an|my|our|your|their|this) )?\w+) ([^.?!\n]+)\??\s*$"
)
_NEGATING_TERMS = frozenset(analyse("not no never none neither nor nobody nothing unable non"))
_NEGATING_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "de", "non")
_OPPOSITES = """
    enable/disable on/off allow/block allow/deny include/exclude show/hide add/remove
    required/optional public/private before/after more/less more/fewer increase/decrease
    minimum/maximum reactivate/deactivate permanent/temporary accept/reject
"""
_FLIP = "¬"


def content_terms(text: str) -> set[str]:
    """The terms that say what a statement is about, whichever way it goes."""
    return set(analyse(text)) - _NEGATING_TERMS - {"a", "i"}


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def split_verdict(sentence: str) -> tuple[bool | None, str]:
    """A leading yes or no, and the rest of the sentence."""
    found = _VERDICT.match(sentence)
    return (found[1].lower() == "yes", sentence[found.end() :]) if found else (None, sentence)


def as_statement(question: str) -> str | None:
    """What a yes to the question would assert, if it is a yes-or-no question."""
    found = _YES_NO_QUESTION.search(question.strip()[-300:])
    if not found:
        return None
    verb, subject, rest = found.groups()
    subject = {"i": "you", "you": "we"}.get(subject.lower(), subject)
    verb = {"do": "", "am": "are"}.get(verb.lower(), verb.lower())
    return " ".join(f"{subject} {verb} {rest}.".split())


def disagree(claim: str, evidence: str) -> bool:
    """Whether some clause of the claim is a clause of the evidence with its negation flipped."""
    known = _clauses(evidence)
    claim = _with_opposites_as_flips(claim, evidence)
    for terms, negated in _clauses(claim):
        shared = [(len(terms & its_terms), its_negated) for its_terms, its_negated in known]
        most = max((count for count, _ in shared), default=0)
        same_matter = most >= max(min(2, len(content_terms(claim))), 0.7 * len(terms))
        if same_matter and all(other != negated for count, other in shared if count == most):
            # With as many negations on each side, they only stand in different clauses.
            return _negations(claim) != _negations(evidence) or len(terms) == most > 2
    return False


def _with_opposites_as_flips(claim: str, evidence: str) -> str:
    """Where the evidence says "irreversible", write the claim's "reversible" as its negation."""
    ours, theirs = _plain_words(claim), _plain_words(evidence)
    only_theirs = {stem: word for word, stem in theirs.items() if stem not in ours.values()}
    for word, stem in ours.items():
        opposite = next((only_theirs[s] for s in _opposites(stem) if s in only_theirs), None)
        if opposite and stem not in theirs.values():
            claim = re.sub(rf"(?i)\b{word}\b", f"{opposite} {_FLIP}", claim, count=1)
    return claim


def _plain_words(text: str) -> dict[str, str]:
    """Each word with its stem, but for those that count as a negation already."""
    words = re.findall(r"\b[a-z]+\b", text.lower())
    return {word: _stem(word) for word in words if not _NEGATION.fullmatch(word)}


def _stem(word: str) -> str:
    return next(iter(analyse(word)), word)


_OPPOSITE_STEMS = [[_stem(word) for word in pair.split("/")] for pair in _OPPOSITES.split()]


def _opposites(stem: str) -> Iterator[str]:
    for stems in _OPPOSITE_STEMS:
        if stem in stems:
            yield from (other for other in stems if other != stem)
    for prefix in _NEGATING_PREFIXES if len(stem) >= 4 else ():
        yield prefix + stem
        if stem.startswith(prefix) and len(stem) - len(prefix) >= 4:
            yield stem.removeprefix(prefix)


def _negations(text: str) -> int:
    return len(_NEGATION.findall(split_verdict(text)[1])) + text.count(_FLIP)


def _clauses(text: str) -> list[tuple[set[str], bool]]:
    clauses = _CLAUSE_END.split(split_verdict(text)[1])
    found = [(content_terms(c), bool(_NEGATION.search(c)) != (_FLIP in c)) for c in clauses]
    return [(terms, negated) for terms, negated in found if terms]
