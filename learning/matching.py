"""How lessons steer the choice of an article.

When a question nearly repeats taught ones, their lessons vote, and the winning article comes first.
For any other question, similar lessons only boost the scores of their articles.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from caselore.answer.question import Asked
from caselore.answer.ranking.confidence import ON_TOPIC, from_chance
from caselore.answer.ranking.rank import Candidate, best_first, shares
from caselore.answer.ranking.weights import weights
from caselore.core.records import LessonCredit
from caselore.core.vectors import Floats, Mask, Rows, top_rows
from caselore.learning.store import Lesson
from caselore.retrieval.analyser import analyse

# Similarity runs from 0, for unrelated questions, to 1 for the same one.
NEAR_REPEAT = 0.9
_MASKED_REPEAT = 0.6  # redaction makes a stored question less like itself
_NEIGHBOURS = 30
_NEAREST = 3  # lessons whose articles are considered even if search missed them
HELD_OUT = 300

# A rep's vote on the very same question counts 1, so two colleagues on a near repeat outweigh one.
_NEAR_REPEAT_VOTE, _TICKET_VOTE, _TIE = 0.6, 0.5, 0.01
_AGREED, _CONTESTED = 0.95, 0.5  # the chance that a settled article is right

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
    votes: dict[int, float] = field(default_factory=dict)  # of near repeats: for, less against
    deciding: dict[int, Lesson] = field(default_factory=dict)  # the newest on the winning side

    @property
    def documents(self) -> list[int]:
        """The articles that have to be among the candidates."""
        nearest = self.lessons.numbers[self.near[:_NEAREST]].tolist()
        return [number for number in (*self.votes, *nearest) if self.votes.get(number, 1) > 0]

    @cached_property
    def settled(self) -> int | None:
        """The article with the most votes, if any has more for it than against it."""
        backed = [number for number, vote in self.votes.items() if vote > 0]
        return max(backed, key=self.votes.__getitem__, default=None)

    def apply(self, ranked: list[Candidate]) -> tuple[list[Candidate], LessonCredit | None]:
        """The candidates in their new order, and the lesson that chose the first, if one did."""
        if not (len(self.near) or self.votes):
            return ranked, None
        owners = self.lessons.numbers[self.near]
        belongs = np.array([owners == candidate.number for candidate in ranked])
        boosts = self.lessons.boosts(belongs, self.similarity, max(c.cosine for c in ranked))
        odds = (
            np.log(np.maximum(shares(ranked), _UNRANKED)) + self.lessons.weight * boosts
        ).tolist()
        placed = {number: min(odds) - 1 for number, vote in self.votes.items() if vote < 0}
        placed |= {} if self.settled is None else {self.settled: max(odds) + 1}
        scored = zip(ranked, odds, strict=True)
        taught = best_first([replace(c, logit=placed.get(c.number, own)) for c, own in scored])
        first, before = taught[0].number, ranked[0].number
        if first == self.settled or (first != before and self.votes.get(before, 0) < 0):
            return taught, self.deciding[first if first == self.settled else before].credit
        drew = self.near[owners == first].tolist() if first != before else []
        return taught, self.lessons.lessons[drew[0]].credit if drew else None

    def confidence(self, first: Candidate, unaided: float, *, was_first: bool) -> float:
        """The confidence in the first article. Only a near repeat can make it surer."""
        if first.number == self.settled:
            rival = max((vote for n, vote in self.votes.items() if n != self.settled), default=0)
            is_agreed = self.votes[first.number] >= max(1.5 * rival, _TICKET_VOTE)
            return from_chance(_AGREED if is_agreed else _CONTESTED)
        if not was_first:
            unaided = min(unaided, from_chance(_CONTESTED))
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

    def __len__(self) -> int:
        return len(self.lessons)

    @cached_property
    def weight(self) -> float:
        """The weight of lessons beside the ranking. At 0, they touch only near repeats."""
        return _validated_weight(self) if self.known_weight is None else self.known_weight

    @cached_property
    def helpful(self) -> Mask:
        return np.array([lesson.helpful for lesson in self.lessons], bool)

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
        return LessonAdvice(self, near, similarity[near], *self._settle(asked, similarity))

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

    def _settle(
        self, asked: Asked, similarity: Floats
    ) -> tuple[dict[int, float], dict[int, Lesson]]:
        """Each article's votes from the near repeats, and its newest lesson on the winning side."""
        close = top_rows(
            np.where(similarity >= _MASKED_REPEAT, similarity, -np.inf), 2 * _NEIGHBOURS
        )
        terms = set(analyse(asked.whole.redacted)) if len(close) else set()
        ballots: dict[str, dict[int, tuple[float, int]]] = defaultdict(dict)
        for n in np.sort(close).tolist():
            lesson = self.lessons[n]
            differing = terms ^ set(analyse(lesson.question))
            # Error 4012 is not error 4013, but an order's number is nothing to the knowledge.
            differing = {t for t in differing if t.isalpha() or asked.whole.is_known(t)}
            if differing and (similarity[n] < NEAR_REPEAT or not all(map(str.isalpha, differing))):
                continue
            vote = (_NEAR_REPEAT_VOTE if differing else 1) * (_TICKET_VOTE if lesson.ticket else 1)
            # A rep counts once, however often they vote, and the last one stands.
            own = ballots[lesson.user or lesson.id]
            for other in [o for o, (its, _) in own.items() if lesson.helpful and 0 < its <= vote]:
                del own[other]
            own[int(self.numbers[n])] = (vote if lesson.helpful else -vote, n)
        votes: dict[int, float] = defaultdict(float)
        newest: dict[tuple[int, bool], int] = {}
        for number, (vote, n) in (cast for own in ballots.values() for cast in own.items()):
            votes[number] += vote
            newest[number, vote > 0] = max(n, newest.get((number, vote > 0), n))
        for number in votes:  # between equals, the newest lesson decides
            pro, con = (newest.get((number, side), -1) + 1 for side in (True, False))
            votes[number] += _TIE * (pro if pro > con else -con) / len(self)
        return dict(votes), {n: self.lessons[newest[n, vote > 0]] for n, vote in votes.items()}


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
