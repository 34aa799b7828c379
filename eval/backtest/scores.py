"""A backtest's scores, from its drafts and whatever grades they have."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import date, timedelta

import numpy as np

from caselore.eval.backtest.advice import next_steps, step_for, verdict
from caselore.eval.backtest.grades import in_grading_order
from caselore.eval.backtest.results import (
    Backtest,
    Basis,
    Cause,
    Draft,
    Fault,
    Findings,
    Gain,
    Group,
    Outcome,
    SetupScores,
    Share,
    SolvedTicket,
)
from caselore.eval.backtest.rubric import GOOD
from caselore.eval.statistics import ALPHA, Interval, holm, interval, paired_p_value, share_interval
from caselore.eval.wording import counted

LEAST_GRADED = 10  # tickets, before the lead's grades make the headline

_GRADED: tuple[Outcome, ...] = ("send", "trim", "rewrite", "wrong", "no_draft")
_COUNTED: tuple[Outcome, ...] = ("right_article", "other_article", "no_draft")
_GOOD = (*GOOD, "right_article")
_WORST_FIRST = ("wrong", "other_article", "rewrite", "no_draft")
_TOPICS, _LEAST_IN_A_TOPIC, _PERIODS = 10, 2, 12


def summarise(findings: Findings) -> Backtest:
    tickets = [*map(_as_graded, findings.results)]
    scoring = _scoring(tickets)
    setups = [_scores(scoring, tickets, n, name) for n, name in enumerate(findings.setup_names)]
    gains = _gains(scoring, len(setups))
    both = {t.name_of(d): d for t in tickets for d in t.drafts if d.lead and d.judge}
    topics = scoring.groups(lambda ticket: ticket.topics)
    topics.sort(key=lambda group: -sum(group.outcomes.values()))
    backtest = Backtest(
        **{field.name: getattr(findings, field.name) for field in fields(Findings)},
        tickets=len(tickets),
        kinds=dict(Counter(ticket.kind for ticket in tickets)),
        basis=scoring.basis,
        verdict=[],
        next_steps=[],
        setups=[replace(s, against_first=gain) for s, gain in zip(setups, gains, strict=True)],
        by_topic=[g for g in topics[:_TOPICS] if sum(g.outcomes.values()) >= _LEAST_IN_A_TOPIC],
        by_period=_by_period(scoring),
        faults=_faults(scoring),
        judge_agrees=_share((d.lead in GOOD) == (d.judge in GOOD) for d in both.values()),
        notes=[*findings.remarks, *_ungraded(findings)],
    )
    return replace(backtest, verdict=verdict(backtest), next_steps=next_steps(backtest))


def _as_graded(ticket: SolvedTicket) -> SolvedTicket:
    """A ticket has an article after all, if the lead would send a draft that was made from it."""
    cited = [article for d in ticket.drafts if d.lead in GOOD for article in d.cited]
    if ticket.kind == "not_covered" and cited:
        return replace(ticket, kind="covered", articles=cited[:1])
    return ticket


@dataclass(frozen=True)
class _Scoring:
    basis: Basis
    tickets: Sequence[SolvedTicket]  # those whose drafts are all graded; with no grades, all

    @property
    def scored(self) -> list[SolvedTicket]:
        """Those that could have had a good draft or, with no grades, whose article is known."""
        kinds = ("covered",) if self.basis == "counts" else ("covered", "not_covered")
        return [ticket for ticket in self.tickets if ticket.kind in kinds]

    def outcome(self, ticket: SolvedTicket, draft: Draft) -> Outcome | None:
        """None if nothing shows what the draft is worth."""
        if not draft.text:
            return "no_draft"
        if self.basis != "counts":
            return draft.grade
        if ticket.kind != "covered":
            return None
        return "right_article" if ticket.cites_wanted(draft) else "other_article"

    def good(self, setup: int) -> list[bool]:
        return [self.outcome(ticket, ticket.drafts[setup]) in _GOOD for ticket in self.scored]

    def tally(self, tickets: Iterable[SolvedTicket], setup: int = 0) -> dict[Outcome, int]:
        counts = Counter(self.outcome(ticket, ticket.drafts[setup]) for ticket in tickets)
        return {name: counts[name] for name in (_COUNTED if self.basis == "counts" else _GRADED)}

    def groups(self, names_of: Callable[[SolvedTicket], Iterable[str]]) -> list[Group]:
        members = defaultdict(list)
        for ticket in self.scored:
            for name in names_of(ticket):
                members[name].append(ticket)
        return [Group(name, self.tally(members[name])) for name in sorted(members)]


def _scoring(tickets: Sequence[SolvedTicket]) -> _Scoring:
    def is_graded(ticket: SolvedTicket) -> bool:
        return all(draft.grade for draft in ticket.drafts if draft.text)

    drafts = [draft for ticket in tickets for draft in ticket.drafts]
    if any(draft.judge for draft in drafts):
        return _Scoring("judge", [*filter(is_graded, tickets)])
    # Only as far as the lead has come, or every ticket without a draft would be in the sample.
    order = in_grading_order(tickets)
    reached = next((n for n, ticket in enumerate(order) if not is_graded(ticket)), len(order))
    if any(draft.lead for draft in drafts) and reached >= min(LEAST_GRADED, len(order)):
        return _Scoring("lead", order[:reached])
    return _Scoring("counts", tickets)


def _scores(scoring: _Scoring, tickets: Sequence[SolvedTicket], n: int, name: str) -> SetupScores:
    drafts = [ticket.drafts[n] for ticket in tickets]
    sure = (
        scoring.outcome(t, t.drafts[n]) for t in scoring.tickets if t.drafts[n].certainty == "sure"
    )
    return SetupScores(
        name=name,
        outcomes=scoring.tally(scoring.scored, n),
        good=_share(scoring.good(n)),
        good_when_sure=_share(outcome in _GOOD for outcome in sure if outcome),
        right_article=_share(t.cites_wanted(t.drafts[n]) for t in tickets if t.kind == "covered"),
        held_back=_share(not t.drafts[n].text for t in tickets if t.kind != "covered"),
        faithfulness=_mean(draft.faithfulness for draft in drafts),
        agreement=_mean(draft.agreement for draft in drafts),
        tokens=sum(draft.tokens for draft in drafts),
        against_first=None,
    )


def _gains(scoring: _Scoring, setups: int) -> list[Gain | None]:
    if not scoring.scored:
        return [None] * setups
    gains = [np.array(scoring.good(n), float) - scoring.good(0) for n in range(1, setups)]
    found = (
        Gain(
            gain=interval(gain),
            wins=int((gain > 0).sum()),
            losses=int((gain < 0).sum()),
            p_value=p_value,
            significant=p_value < ALPHA,
        )
        for gain, p_value in zip(gains, holm([*map(paired_p_value, gains)]), strict=True)
    )
    return [None, *found]


def _by_period(scoring: _Scoring) -> list[Group]:
    """By the tickets' days, weeks or months: the shortest that make no more than a dozen rows."""

    def monday(stamp: str) -> str:
        day = date.fromisoformat(stamp[:10])
        return f"Week of {day - timedelta(days=day.weekday())}"

    periods: tuple[Callable[[str], str], ...] = (lambda s: s[:10], monday, lambda s: s[:7])
    dates = [ticket.date for ticket in scoring.scored if ticket.date]
    most = min(_PERIODS, len(dates) // 4)
    period = next((p for p in periods if len({*map(p, dates)}) <= most), periods[-1])
    return scoring.groups(lambda ticket: [period(ticket.date)] if ticket.date else [])[-_PERIODS:]


def _faults(scoring: _Scoring) -> list[Fault]:
    """The worst first, and of those the ones that were marked sure."""
    found = []
    for ticket in sorted(scoring.tickets, key=lambda t: t.drafts[0].certainty != "sure"):
        outcome = scoring.outcome(ticket, ticket.drafts[0])
        if outcome is None and not any(a in ticket.drafts[0].cited for a in ticket.articles[:1]):
            outcome = "other_article"  # ungraded, and not even from the article nearest the reply
        if outcome and outcome not in _GOOD and (ticket.kind, outcome) != ("action", "no_draft"):
            cause = _cause(ticket, ticket.drafts[0])
            step = step_for(cause, ticket)
            found.append(Fault(ticket=ticket.id, outcome=outcome, cause=cause, step=step))
    return sorted(found, key=lambda fault: _WORST_FIRST.index(fault.outcome))


def _cause(ticket: SolvedTicket, draft: Draft) -> Cause:
    if ticket.kind != "covered":
        return "needed_action" if ticket.kind == "action" else "not_covered"
    if ticket.cites_wanted(draft):
        return "badly_written"
    return "not_chosen" if ticket.wanted.intersection(draft.shortlist) else "not_found"


def _ungraded(findings: Findings) -> list[str]:
    drafts = (draft for ticket in findings.results for draft in ticket.drafts)
    reasons = Counter(draft.reason for draft in drafts if draft.reason and not draft.grade)
    return [
        f"The judge could not grade {counted(count, 'draft')}, whose tickets are left out: {reason}"
        for reason, count in reasons.items()
    ]


def _share(outcomes: Iterable[bool]) -> Share | None:
    given = list(outcomes)
    return (
        Share(**asdict(share_interval(given)), count=sum(given), of=len(given)) if given else None
    )


def _mean(scores: Iterable[float | None]) -> Interval | None:
    known = [score for score in scores if score is not None]
    return interval(known) if known else None
