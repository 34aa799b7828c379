"""What a backtest found. `Backtest.to_dict` is the public form."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

from caselore.core.records import Certainty, Disposition, LlmUsage
from caselore.eval.backtest.rubric import Grade, Kind
from caselore.eval.results import Record, Table
from caselore.eval.statistics import Interval
from caselore.retrieval.catalogue import Reference

Basis = Literal["judge", "lead", "counts"]
Outcome = Grade | Literal["right_article", "other_article", "no_draft"]
Cause = Literal["not_found", "not_chosen", "badly_written", "not_covered", "needed_action"]


@dataclass(frozen=True, kw_only=True)
class Draft:
    text: str  # empty if there is none, or only a holding reply
    disposition: Disposition
    is_written: bool  # by a language model; otherwise it is quoted
    fallback: str | None  # the code of the notice, if a model is in use and the draft is quoted
    certainty: Certainty | None
    cited: list[Reference]
    saved_replies: list[str]  # the text of those that it rests on
    shortlist: list[str]  # the ids of the documents that there were to choose from
    tokens: int
    judge: Grade | None = None
    reason: str = ""  # the judge's, or why it gave no grade
    faithfulness: float | None = None
    agreement: float | None = None  # the share of the rep's statements that the draft makes too
    lead: Grade | None = None

    @property
    def grade(self) -> Grade | None:
        return self.lead or self.judge


@dataclass(frozen=True, kw_only=True)
class SolvedTicket:
    id: str
    date: str
    question: str
    reply: str  # the rep's
    topics: list[str]
    kind: Kind
    articles: list[Reference]  # those that answer it if it is covered, and else the nearest
    is_linked: bool  # the rep's reply links to the articles
    drafts: list[Draft] = field(default_factory=list)  # one for each set-up

    @property
    def wanted(self) -> set[str]:
        return {article.doc_id for article in self.articles} if self.kind == "covered" else set()

    def cites_wanted(self, draft: Draft) -> bool:
        return any(article.doc_id in self.wanted for article in draft.cited)

    def name_of(self, draft: Draft) -> str:
        """The same for the same words in any run or set-up, so that a grade is given once."""
        return hashlib.sha256(f"{self.id}\n{draft.text}".encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class JudgeUsed:
    model: str
    planted: int
    planted_right: int
    tokens: int = 0

    @property
    def has_passed(self) -> bool:
        return self.planted_right == self.planted


@dataclass(frozen=True, kw_only=True)
class Findings(Record):
    """All that is stored of a run. The scores follow from it, and change with the lead's grades."""

    id: str
    created_at: str
    snapshot: str
    setup_names: list[str]  # the settings in use come first
    results: list[SolvedTicket]  # newest first
    judge: JudgeUsed | None
    search: Table  # on the tickets whose reply links to an article
    search_mode: str
    paid: LlmUsage  # in this run; earlier ones had paid for the rest
    remarks: list[str]


@dataclass(frozen=True)
class Share(Interval):
    count: int
    of: int


@dataclass(frozen=True, kw_only=True)
class Gain:
    """A set-up's share of good drafts less that of the settings in use, ticket by ticket."""

    gain: Interval
    wins: int
    losses: int
    p_value: float  # corrected for the number of set-ups
    significant: bool


@dataclass(frozen=True, kw_only=True)
class SetupScores:
    """A good draft can be sent, at most after a trim. With no grades, it has the right article."""

    name: str
    outcomes: dict[Outcome, int]
    good: Share | None
    good_when_sure: Share | None
    right_article: Share | None  # of all covered tickets, graded or not
    held_back: Share | None  # no draft, of the tickets that no article could solve
    faithfulness: Interval | None
    agreement: Interval | None
    tokens: int
    against_first: Gain | None


@dataclass(frozen=True)
class Group:
    name: str
    outcomes: dict[Outcome, int]


@dataclass(frozen=True, kw_only=True)
class Fault:
    """A ticket for which the settings in use gave no good draft."""

    ticket: str
    outcome: Outcome
    cause: Cause
    step: str


@dataclass(frozen=True, kw_only=True)
class Backtest(Findings):
    tickets: int
    kinds: dict[Kind, int]
    basis: Basis  # who graded the drafts behind the scores
    verdict: list[str]  # numbers alone, with none of the team's text
    next_steps: list[str]
    setups: list[SetupScores]
    by_topic: list[Group]
    by_period: list[Group]
    faults: list[Fault]
    judge_agrees: Share | None  # with the lead, on whether a draft can be sent
    notes: list[str]
    report: str = ""  # the path of the HTML page
