"""Who said what about one question, and how much it counts.

The lead's newest word decides. Without one, each rep and each solved ticket has one voice, and
the most votes win. A word is confirmed when it is the lead's, or when two voices agree on it.
A complaint that names no better answer moves nothing, and only puts its article in doubt.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from caselore.learning.store import Lesson

# A rep's vote on the very same question counts 1, so two colleagues on a near repeat outweigh one.
_NEAR_REPEAT_VOTE, _TICKET_VOTE = 0.6, 0.5
_CLEAR_MAJORITY = 1.5
_VOICES = 2


@dataclass(frozen=True)
class Word:
    """A lesson that was given for the question, or for a near repeat of it."""

    lesson: Lesson
    article: int  # its number in the snapshot
    is_exact: bool

    @property
    def choice(self) -> int | None:
        """The article that it speaks for. None says that nothing answers."""
        return self.article if self.lesson.helpful else None

    @property
    def voice(self) -> str:
        return self.lesson.user or self.lesson.id

    @property
    def votes(self) -> float:
        nearness = 1 if self.is_exact else _NEAR_REPEAT_VOTE
        return nearness * (_TICKET_VOTE if self.lesson.ticket else 1)

    @property
    def rank(self) -> tuple[bool, str]:
        """Among one person's words, the same question comes before a later, similar one."""
        return self.is_exact, self.lesson.confirmed_at or self.lesson.taught_at


@dataclass(frozen=True)
class Outcome:
    winner: Word | None = None  # the newest word for the choice that stands
    is_confirmed: bool = False
    section: str = ""  # of the winner's article
    rejected: frozenset[int] = frozenset()  # articles that are said to be the wrong ones
    doubted: frozenset[int] = frozenset()  # those, and any with another complaint that stands


def count(words: Sequence[Word]) -> Outcome:
    """What the words come to. A complaint about an article that has changed is not among them."""
    words = sorted(words, key=lambda word: word.rank)
    choices: dict[str, Word] = {}
    complaints: dict[tuple[str, int], Word] = {}
    ruling = None
    for word in words:
        lesson, own = word.lesson, choices.get(word.voice)
        is_choice = lesson.helpful or lesson.wrong == "not_covered"
        if lesson.confirmed_at and is_choice:
            ruling = word
        if is_choice:
            choices[word.voice] = word
            complaints.pop((word.voice, word.article), None)
        elif own and own.choice == word.article:
            del choices[word.voice]
        if lesson.is_complaint:
            complaints[word.voice, word.article] = word
        if lesson.confirmed_at and lesson.wrong == "article":
            ruling = None if ruling and ruling.choice == word.article else ruling

    backers: dict[int | None, list[Word]] = defaultdict(list)
    for word in sorted(choices.values(), key=lambda word: word.rank):
        backers[word.choice].append(word)
    votes = defaultdict(float, {c: sum(w.votes for w in own) for c, own in backers.items()})
    against = [word for word in complaints.values() if word.lesson.wrong == "article"]
    for word in against:
        votes[word.article] -= len(words) + 1 if word.lesson.confirmed_at else word.votes
    backed = sorted(
        (choice for choice in backers if votes[choice] > 0),
        key=lambda choice: (votes[choice], backers[choice][-1].lesson.taught_at),
    )
    winner = ruling or (backers[backed[-1]][-1] if backed else None)
    rejected = {word.article for word in against if votes[word.article] < 0}
    doubted = {word.article for word in complaints.values() if _stands(word, backers, ruling)}
    if winner is None:
        return Outcome(rejected=frozenset(rejected), doubted=frozenset(doubted | rejected))
    rejected -= {winner.choice}
    rival = max((vote for choice, vote in votes.items() if choice != winner.choice), default=0)
    is_agreed = sum(word.is_exact for word in backers[winner.choice]) >= _VOICES
    is_agreed &= votes[winner.choice] >= _CLEAR_MAJORITY * rival
    sections = (w.lesson.section for w in (winner, *backers[winner.choice][::-1]))
    return Outcome(
        winner,
        is_confirmed=winner.is_exact if ruling else is_agreed,
        section=next(filter(None, sections), ""),
        rejected=frozenset(rejected),
        doubted=frozenset(doubted | rejected),
    )


def _stands(complaint: Word, backers: dict[int | None, list[Word]], ruling: Word | None) -> bool:
    """A complaint is answered by a later word for its article: the lead's, or two colleagues'."""
    since = complaint.lesson.taught_at
    if ruling and ruling.choice == complaint.article and ruling.rank[1] > since:
        return False
    return sum(word.lesson.taught_at > since for word in backers[complaint.article]) < _VOICES
