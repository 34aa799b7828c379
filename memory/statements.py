"""Finding what a person told us, among greetings and questions, and fitting text to a budget."""

import re
from bisect import bisect_right
from collections.abc import Callable

from caselore.core.sentences import split_sentences
from caselore.retrieval.analyser import analyse
from caselore.retrieval.pasted import question_in

CountTokens = Callable[[str], int]

_MAX_STATEMENTS = 40  # of one turn: the rest of a pasted log is not worth embedding
_MAX_CHARACTERS = 600
_QUESTION = re.compile(
    r"(?i)[?？؟]\W*$|^(?:(?:how|what|which|where|who|why)\b(?!.*,)"
    r"|(?:when|can|could|do|does|did|is|are|will|would|should)"
    r" (?:do|does|is|are|can|i|we|you|it|they|there|the|a|an|my|this)\b"
    r"|(?:please )?(?:tell|show|help|explain|give)\b)"
)
_COURTESY = re.compile(r"(?i)^\W*(?:(?:many )?thanks?|ok(?:ay)?|cheers|great|got it|sorry)\b")
_LEANS_BACK = re.compile(r"(?i)^(?:it|its|this|that|these|those|all of them|both|but|so)\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+(?: [A-Z0-9][\w-]*)*|\b[A-Z]{1,6}-?\d{2,}\b")
_OURS = re.compile(r"(?i)\bour\b")


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence))


def names_in(text: str) -> list[str]:
    """Capitalised words inside a sentence, and codes such as FW-4021."""
    return _NAME.findall(text)


def sentences_of(text: str) -> list[str]:
    flat = (" ".join(sentence.split()) for sentence in split_sentences(question_in(text)))
    return [sentence[:_MAX_CHARACTERS] for sentence in flat if sentence]


def statements_of(text: str) -> list[str]:
    """The sentences that say something. A question does when it speaks of "our" things."""
    statements: list[str] = []
    follows = False
    for sentence in sentences_of(text):
        terms = len(analyse(sentence))
        tells = bool(_OURS.search(sentence)) or not is_question(sentence)
        tells = tells and terms >= (5 if _COURTESY.match(sentence) else 1 if follows else 2)
        leans = terms < 2 or (_LEANS_BACK.match(sentence) and not is_question(sentence))
        if tells and follows and leans and len(statements[-1]) < _MAX_CHARACTERS:
            statements[-1] += f" {sentence}"
        elif tells:
            statements.append(sentence)
        follows = tells
    return list(dict.fromkeys(statements))[:_MAX_STATEMENTS]


def clip(text: str, tokens: int, count: CountTokens) -> str:
    """As much of the text's start as fits, ending on a word where there is one."""
    if count(text) <= tokens:
        return text
    ends = range(min(len(text), tokens * 20))
    fitting = text[: max(bisect_right(ends, tokens - 1, key=lambda end: count(text[:end])) - 1, 0)]
    return re.sub(r"\s+\S{0,30}$", "", fitting) + "…"
