"""How lessons steer the choice of an article.

The lessons for a question and its near repeats are counted as a ballot, whose winner comes first.
For any other question, similar lessons only boost the scores of their articles.
"""

import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from caselore.answer.question import Asked
from caselore.answer.ranking.advice import Taught
from caselore.answer.ranking.confidence import ON_TOPIC, from_chance
from caselore.answer.ranking.rank import Candidate, best_first, shares
from caselore.answer.ranking.weights import weights
from caselore.core.vectors import Floats, Mask, Rows, top_rows
from caselore.learning.ballot import Outcome, Word, count
from caselore.learning.store import Lesson
from caselore.learning.wording import conflict, wording_of
from caselore.retrieval.analyser import analyse

# Similarity runs from 0, for unrelated questions, to 1 for the same one.
NEAR_REPEAT = 0.9
_MASKED_REPEAT = 0.6  # redaction makes a stored question less like itself
_NEIGHBOURS = 30
_NEAREST = 3  # lessons whose articles are considered even if search missed them
HELD_OUT = 300

_CONFIRMED, _UNCONFIRMED = 0.95, 0.5  # the chance that a taught article is right

_RANKING = np.dtype([("article", "<u4"), ("share", "<f4"), ("cosine", "<f4")])
_UNRANKED = 1e-3  # the least share of an article, so that a lesson can lift any
_SCALES = (0.5, 1, 1.5, 2.5)  # of the fitted weight
_LEAST_CHECKED = 5  # held-out lessons whose questions the ranking gets right by itself
_HARM = 0.02


@dataclass(frozen=True)
class LessonAdvice:
    """The lessons' advice for one request. An article is named by its number in the snapshot."""

    lessons: "Lessons"
    near: Rows  # the nearest lessons that name a right article, nearest first
    similarity: Floats  # of each of those
    words: Sequence[Word] = ()  # of the question's near repeats

    @cached_property
    def outcome(self) -> Outcome:
        """The ballot between articles. Whether nothing answers depends on which comes first."""
        return count([word for word in self.words if word.lesson.wrong != "not_covered"])

    @property
    def settled(self) -> int | None:
        return self.outcome.winner.article if self.outcome.winner else None

    @property
    def documents(self) -> list[int]:
        """The articles that have to be among the candidates."""
        nearest = self.lessons.numbers[self.near[:_NEAREST]].tolist()
        return [*([] if self.settled is None else [self.settled]), *nearest]

    def sparing(self, asked: Asked, ranked: list[Candidate]) -> "LessonAdvice":
        """Without the lessons that lack a word by which the request names the first article.

        To an encoder "cancel my cover" is nearly "freeze my cover", but one title says "Cancel".
        """
        titles = {c.number: set(wording_of(c.hit.title)) for c in ranked}
        named = titles[ranked[0].number].intersection(wording_of(asked.whole.redacted))

        def reaches(lesson: Lesson, article: int) -> bool:
            return named <= {*wording_of(lesson.question), *titles.get(article, ())}

        lessons, numbers = self.lessons.lessons, self.lessons.numbers
        kept = np.array([reaches(lessons[n], numbers[n]) for n in self.near.tolist()], bool)
        words = [word for word in self.words if reaches(word.lesson, word.article)]
        return LessonAdvice(self.lessons, self.near[kept], self.similarity[kept], words)

    def apply(self, ranked: list[Candidate]) -> tuple[list[Candidate], Taught]:
        """The candidates in their new order, and what was said of them."""
        if not (len(self.near) or self.words):
            return ranked, Taught()
        outcome, owners = self.outcome, self.lessons.numbers[self.near]
        belongs = np.array([owners == candidate.number for candidate in ranked])
        boosts = self.lessons.boosts(belongs, self.similarity, max(c.cosine for c in ranked))
        odds = (
            np.log(np.maximum(shares(ranked), _UNRANKED)) + self.lessons.weight * boosts
        ).tolist()
        placed = dict.fromkeys(outcome.rejected, min(odds) - 1)
        placed |= {} if self.settled is None else {self.settled: max(odds) + 1}
        scored = zip(ranked, odds, strict=True)
        taught = best_first([replace(c, logit=placed.get(c.number, own)) for c, own in scored])
        first, before = taught[0].number, ranked[0].number
        # "Nothing answers this" was said of one article, and a newer one may come before it.
        heard = [w for w in self.words if w.choice is not None or w.article in (first, before)]
        if (winner := count(heard).winner) and winner.choice is None:
            return taught, Taught(ruled_at=winner.lesson.confirmed_at or "", is_uncovered=True)
        against = [w.lesson for w in self.words if w.article in outcome.doubted]
        said = Taught(
            doubted=frozenset(lesson.doc_id for lesson in against),
            doubted_at=max((x.taught_at for x in against if x.is_complaint), default=""),
        )
        if lesson := outcome.winner and outcome.winner.lesson:
            said = replace(said, section=outcome.section, ruled_at=lesson.confirmed_at or "")
            return taught, replace(said, lesson=lesson.credit)
        is_drawn = first != before and before not in outcome.rejected
        drew = self.near[owners == first].tolist() if is_drawn else []
        return taught, replace(said, lesson=self.lessons.lessons[drew[0]].credit if drew else None)

    def confidence(self, first: Candidate, unaided: float, *, was_first: bool) -> float:
        """The confidence in the first article. Only a confirmed lesson can make it sure."""
        outcome, middling = self.outcome, from_chance(_UNCONFIRMED)
        is_contested = any(word.choice not in (first.number, None) for word in self.words)
        if first.number == self.settled:
            if first.number in outcome.doubted:
                return middling
            if outcome.is_confirmed:
                return from_chance(_CONFIRMED)
            return max(unaided, middling) if was_first and not is_contested else middling
        if first.number in outcome.doubted or not was_first:
            unaided = min(unaided, middling)
        # A lesson for the same request shows that the subject is covered, in whatever words.
        own = self.similarity[self.lessons.numbers[self.near] == first.number]
        is_known = (
            self.lessons.weight and own.max(initial=0) >= weights()["lessons"]["same_request"]
        )
        return max(unaided, ON_TOPIC) if is_known else unaided


@dataclass(frozen=True, eq=False)
class Lessons:
    """The lessons whose articles are in one snapshot, ready to be matched with questions."""

    lessons: Sequence[Lesson]  # oldest first
    numbers: Rows  # of their articles
    vectors: Floats
    unrelated: float = 0.0  # the encoder's cosine for questions that have nothing in common
    known_weight: float | None = None
    unnamed: Callable[[str], str] = str  # masks the present ticket's names, as its lesson would be

    def __len__(self) -> int:
        return len(self.lessons)

    @cached_property
    def weight(self) -> float:
        """The weight of lessons beside the ranking. At 0, they touch only near repeats."""
        return _validated_weight(self) if self.known_weight is None else self.known_weight

    @cached_property
    def helpful(self) -> Mask:
        return np.array([lesson.helpful for lesson in self.lessons], bool)

    @cached_property
    def confirmed(self) -> Mask:
        return np.array([bool(lesson.confirmed_at) for lesson in self.lessons], bool)

    def similarity(self, vector: Floats) -> Floats:
        return similarity_of(self.vectors, vector, self.unrelated)

    def boosts(self, belongs: Mask, similarity: Floats, best_cosine: float) -> Floats:
        """For each article, a soft count of its lessons that are as near as the best passage."""
        passage = (best_cosine - self.unrelated) / (1 - self.unrelated)
        counts = np.exp((similarity - passage) / weights()["lessons"]["softness"])
        return np.asarray(np.log1p((belongs * counts).sum(axis=1)), np.float32)

    def advise(self, asked: Asked, allowed: Mask) -> LessonAdvice:
        """The advice of the lessons about the allowed articles."""
        if not self.lessons:
            return LessonAdvice(self, self.numbers, np.zeros(0, np.float32))
        similarity = np.where(allowed[self.numbers], self.similarity(asked.whole.vector), -np.inf)
        near = top_rows(np.where(self.helpful, similarity, -np.inf), _NEIGHBOURS)
        # What is new in a follow-up, or an error code, hardly moves the question's vector.
        if not self.weight or asked.whole is not asked.query or asked.codes:
            near = near[:0]
        near = near[[not self._is_overruled(n, near) for n in near.tolist()]] if len(near) else near
        return LessonAdvice(self, near, similarity[near], self._words(asked, similarity))

    def among(self, kept: Mask) -> "Lessons":
        """Some of the lessons, whose weight is chosen again from them alone."""
        lessons = [self.lessons[n] for n in np.flatnonzero(kept).tolist()]
        return Lessons(lessons, self.numbers[kept], self.vectors[kept], self.unrelated)

    def apart_from(self, vector: Floats, own: Collection[str] = ()) -> "Lessons":
        """The lessons that a question may be scored with: no near copy, and none of its `own`.

        `own` holds the ids of the tickets and logged answers that the question came from.
        """
        if not self.lessons:
            return self
        foreign = np.array([{x.ticket, x.answer_id}.isdisjoint(own) for x in self.lessons])
        kept = self.among(foreign & (self.similarity(vector) < NEAR_REPEAT))
        return replace(kept, known_weight=self.weight)

    def _is_overruled(self, n: int, near: Rows) -> bool:
        """Whether the lead has since named another article for a lesson's question."""
        since = self.lessons[n].confirmed_at or ""
        return any(
            (self.lessons[other].confirmed_at or "") > since
            and self.numbers[other] != self.numbers[n]
            and similarity_of(self.vectors[[other]], self.vectors[n], self.unrelated) >= NEAR_REPEAT
            for other in near.tolist()
        )

    def _words(self, asked: Asked, similarity: Floats) -> list[Word]:
        """The lessons of the question's near repeats."""
        close = np.where(similarity >= _MASKED_REPEAT, similarity, -np.inf)
        # However often reps have voted on a question, the lead's word is heard.
        rows = {*top_rows(close, 2 * _NEIGHBOURS).tolist()}
        rows |= {*top_rows(np.where(self.confirmed, close, -np.inf), _NEIGHBOURS).tolist()}
        if not rows:
            return []
        text, is_known = asked.whole.redacted, asked.whole.is_known
        wordings = {wording_of(form, is_known) for form in {text, self.unnamed(text)}}
        terms, words = set(analyse(text)), []
        for n in sorted(rows):
            lesson = self.lessons[n]
            is_exact = wording_of(lesson.question, is_known) in wordings
            # Error 4012 is not error 4013, but an order's number is nothing to the knowledge.
            numbers = (t for t in terms ^ set(analyse(lesson.question)) if not t.isalpha())
            is_near = similarity[n] >= NEAR_REPEAT and not any(map(is_known, numbers))
            if is_exact or (is_near and not conflict(text, lesson.question)):
                words.append(Word(lesson, int(self.numbers[n]), is_exact))
        return words


NO_LESSONS = Lessons((), np.zeros(0, np.intp), np.zeros((0, 0), np.float32))


def similarity_of(vectors: Floats, vector: Floats, unrelated: float) -> Floats:
    cosines = np.einsum("ij,j->i", vectors, vector)
    return np.asarray((cosines - unrelated) / (1 - unrelated), np.float32)


def packed_ranking(ranked: Sequence[Candidate]) -> bytes:
    """A question's ranking without lessons, kept with its lesson. It names no document."""
    found = zip(ranked, shares(ranked).tolist(), strict=True) if ranked else ()
    return np.array([(_name(c.hit.doc_id), s, c.cosine) for c, s in found], _RANKING).tobytes()


def held_out_outcomes(lessons: Lessons, candidates: Sequence[float]) -> Mask:
    """Whether each recent lesson's article would come first without that lesson and its copies.

    There is a row for each candidate weight, and a column for each lesson.
    """
    tested = [n for n, x in enumerate(lessons.lessons) if x.helpful and x.ranking][-HELD_OUT:]
    outcomes = np.zeros((len(candidates), len(tested)), bool)
    for column, n in enumerate(tested):
        lesson, similarity = lessons.lessons[n], lessons.similarity(lessons.vectors[n])
        usable = lessons.helpful & (similarity < NEAR_REPEAT)
        near = top_rows(np.where(usable, similarity, -np.inf), _NEIGHBOURS)
        owners = np.array([_name(lessons.lessons[other].doc_id) for other in near], np.uint32)
        ranking = np.frombuffer(lesson.ranking or b"", _RANKING)
        missed = np.setdiff1d(owners[:_NEAREST], ranking["article"])
        articles = np.concatenate([ranking["article"], missed])
        unaided = np.log(np.maximum(np.pad(ranking["share"], (0, len(missed))), _UNRANKED))
        boosts = lessons.boosts(
            articles[:, None] == owners, similarity[near], ranking["cosine"].max()
        )
        firsts = (unaided + np.outer(candidates, boosts)).argmax(axis=1)
        outcomes[:, column] = articles[firsts] == _name(lesson.doc_id)
    return outcomes


def _validated_weight(lessons: Lessons) -> float:
    """Choose the lessons' weight by leave-one-out validation on the team's own lessons.

    The best candidate wins if its gain is significant. Otherwise the fitted weight is used, unless
    it makes results worse; then half of it, and failing that 0.
    """
    candidates = [share * weights()["lessons"]["weight"] for share in _SCALES]
    outcomes = held_out_outcomes(lessons, [0, *candidates])
    unaided, taught = outcomes[0], outcomes[1:]
    won, lost = (taught & ~unaided).sum(axis=1), (unaided & ~taught).sum(axis=1)
    # A team that only corrects shows few of the questions that were right, and could be spoiled.
    right = int(unaided.sum())
    cost = max(1, (len(unaided) - right) / max(1, right))
    least_gain = won - cost * lost - 2 * np.sqrt(won + cost**2 * lost)
    if right >= _LEAST_CHECKED and least_gain.max() > 0:
        return candidates[int(least_gain.argmax())]
    harmless = lost - won <= max(1, _HARM * len(unaided))
    return next((candidates[n] for n in (_SCALES.index(1), 0) if harmless[n]), 0.0)


def _name(doc_id: str) -> int:
    return zlib.crc32(doc_id.encode())
