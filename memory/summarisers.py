"""Turning a conversation into what is worth keeping of it."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from caselore.core.records import Turn
from caselore.memory.records import Summary
from caselore.memory.statements import CountTokens, clip, names_in, sentences_of, statements_of
from caselore.retrieval.analyser import analyse

_MAX_QUOTES = 100


class Summariser(Protocol):
    def summarise(self, turns: Sequence[Turn]) -> Summary:
        """The turns are redacted, and the result is redacted again before it is stored."""


class PassThrough:
    def summarise(self, turns: Sequence[Turn]) -> Summary:
        return Summary(quotes=tuple(turns))


class Extractive:
    """Keeps the user's own sentences. Answers are left out: the knowledge gives them afresh."""

    def __init__(self, tokens: int, count: CountTokens) -> None:
        self._tokens, self._count = tokens, count

    def summarise(self, turns: Sequence[Turn]) -> Summary:
        said = [turn.text for turn in turns if turn.role == "user"]
        statements = list(dict.fromkeys(s for text in said for s in statements_of(text)))
        kept = set(_most_telling(statements)[:_MAX_QUOTES])
        names = Counter(name for text in said for name in names_in(text))
        return Summary(
            text=self.text(turns),
            quotes=tuple(Turn("user", s) for s in statements if s in kept),
            entities=tuple(name for name, _ in names.most_common(10)),
        )

    def text(self, turns: Sequence[Turn]) -> str:
        """Statements before questions, as many as fit, in the order in which they were said."""
        said = [turn.text for turn in turns if turn.role == "user"]
        sentences = list(dict.fromkeys(s for text in said for s in sentences_of(text)))
        told = "\n".join(s for text in said for s in statements_of(text))
        ranked = sorted(_most_telling(sentences), key=lambda sentence: sentence not in told)
        chosen: set[str] = set()
        covered: set[str] = set()
        room = self._tokens
        for sentence in ranked:
            terms, size = set(analyse(sentence)), self._count(sentence)
            if size <= room and not terms <= covered:
                chosen.add(sentence)
                covered |= terms
                room -= size
        text = " ".join(sentence for sentence in sentences if sentence in chosen)
        return text or clip(" ".join(sentences), self._tokens, self._count)


def _most_telling(sentences: Sequence[str]) -> list[str]:
    """First those with the most terms that the others lack."""
    terms = {sentence: set(analyse(sentence)) for sentence in sentences}
    spread = Counter(term for own in terms.values() for term in own)

    def novelty(sentence: str) -> float:
        own = terms[sentence]
        return float(sum(1 / spread[term] for term in own) / (len(own) + 2))

    return sorted(sentences, key=novelty, reverse=True)
