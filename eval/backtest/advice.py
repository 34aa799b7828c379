"""A backtest in sentences: what it found, and what the lead should do next."""

from collections import Counter
from collections.abc import Iterator

from caselore.eval.backtest.results import Backtest, Cause, SetupScores, Share, SolvedTicket
from caselore.eval.statistics import ENOUGH_QUESTIONS
from caselore.eval.wording import counted, excerpt

_GRADE = "run `caselore serve`, and choose Grade drafts under Admin, Reports"
_LEAST_AGREEMENT, _LEAST_COMPARED = 0.8, 20
_REMEDIES: dict[Cause, str] = {
    "not_covered": "Write the missing articles. No public article was found that says what the "
    "rep said for {tickets}, so start each article from that reply.",
    "not_found": "Put customers' words into the articles. Search missed the right one for "
    "{tickets}. `caselore tune` may help too.",
    "not_chosen": "Begin each article with the problem in customers' words. For {tickets}, search "
    "found the article, and the draft did not use it. {choosing}",
    "badly_written": "Mend the wording. For {tickets}, the article was right and the draft was "
    "not. {wording}",
    "needed_action": "Keep a person on tickets that need an action. For {tickets} of that kind, "
    "the draft could not be sent.",
}
# By whether a language model is in use.
_CHOOSING = {
    False: "It learns from reps' links and picks, and a capable language model chooses better.",
    True: "It learns from reps' links and picks. Let titles tell similar articles apart.",
}
_WORDING = {
    False: "Let a language model write: `caselore setup` names one. Or put the point first under "
    "a heading in the customer's words.",
    True: "Say what went wrong in your guidance, or approve a rep's reply to such a ticket.",
}


def verdict(backtest: Backtest) -> list[str]:
    first, *others = backtest.setups
    sentences = [_headline(backtest, first)]
    if sure := first.good_when_sure:
        what = "from the right article" if backtest.basis == "counts" else "fit to send"
        sentences.append(f"Of the drafts marked sure, {sure.count} of {sure.of} are {what}.")
    if wrong := [fault.cause for fault in backtest.faults if fault.outcome == "wrong"]:
        apart = wrong.count("needed_action")
        among = f", {apart} of them where an action was needed" if apart else ""
        sentences.append(f"{counted(len(wrong), 'draft')} would have been wrong to send{among}.")
    sentences += _not_counted(backtest)
    graded, drafts = _graded_by_lead(backtest)
    if backtest.basis == "counts" and not graded:
        sentences.append("No draft is graded yet, so this does not say how many could be sent.")
    elif backtest.basis != "judge" and graded < drafts:
        sentences.append(
            f"You have graded {graded} of {counted(drafts, 'draft')}. So that the sample is fair, "
            "grades count only up to the first draft that has none, and from ten tickets on."
        )
    if (judge := backtest.judge) and not judge.has_passed:
        sentences.append(
            f"The judge graded only {judge.planted_right} of {judge.planted} planted drafts "
            "rightly, so it was not used."
        )
    if agrees := backtest.judge_agrees:
        sentences.append(f"The judge agrees with your grades on {agrees.count} of {agrees.of}.")
    return [*sentences, *filter(None, map(_comparison, others))]


def _graded_by_lead(backtest: Backtest) -> tuple[int, int]:
    """How many distinct drafts have the lead's grade, and how many there are."""
    grades = {t.name_of(d): d.lead for t in backtest.results for d in t.drafts if d.text}
    return sum(map(bool, grades.values())), len(grades)


def _headline(backtest: Backtest, scores: SetupScores) -> str:
    if not (good := scores.good):
        drafted = sum(bool(ticket.drafts[0].text) for ticket in backtest.results)
        return (
            f"Caselore drafts a reply to {drafted} of {counted(backtest.tickets, 'solved ticket')}."
        )
    tickets = f"{good.count} of {counted(good.of, 'solved ticket')}"
    if backtest.basis == "counts":
        return f"The draft is from the right article for {tickets} that have one ({_range(good)})."
    grader = "the judge's" if backtest.basis == "judge" else "your"
    return (
        f"By {grader} grades, a rep could send the draft for {tickets} ({_range(good)}): "
        f"{scores.outcomes['send']} as it is, and {scores.outcomes['trim']} after a trim."
    )


def _not_counted(backtest: Backtest) -> list[str]:
    reasons = {"action": "that needed someone to act"}
    if backtest.basis == "counts":
        reasons["not_covered"] = "with no known article"
    apart = [ticket for ticket in backtest.results if ticket.kind in reasons]
    kinds = Counter(reasons[ticket.kind] for ticket in apart)
    listed = " and ".join(f"{counted(count, 'ticket')} {why}" for why, count in kinds.items())
    drafted = sum(bool(ticket.drafts[0].text) for ticket in apart)
    return [f"Not counted: {listed}. Of those, {drafted or 'none'} got a draft."] if apart else []


def _range(share: Share) -> str:
    return f"{share.mean:.0%}; likely {share.low:.0%} to {share.high:.0%}"


def _comparison(scores: SetupScores) -> str | None:
    if not (pair := scores.against_first):
        return None
    if not (pair.wins or pair.losses):
        return f"With {scores.name}, the same tickets get a good draft."
    return (
        f"With {scores.name}, {counted(pair.wins, 'draft')} would be gained and {pair.losses} "
        f"lost, which {'is more than' if pair.significant else 'could be'} chance."
    )


def next_steps(backtest: Backtest) -> list[str]:
    """First what makes the figures trustworthy, then what would gain the most drafts."""
    steps = list(_about_grades(backtest))
    better = (s for s in backtest.setups if s.against_first and s.against_first.significant)
    best = max(better, key=lambda scores: scores.good.mean if scores.good else 0, default=None)
    if best and best.against_first and best.against_first.gain.mean > 0:
        steps.append(f"Switch to {best.name}, which does better than your settings.")
    has_model = backtest.setups[0].tokens > 0
    advice = {"wording": _WORDING[has_model], "choosing": _CHOOSING[has_model]}
    for cause, count in Counter(fault.cause for fault in backtest.faults).most_common():
        steps.append(_REMEDIES[cause].format(tickets=counted(count, "ticket"), **advice))
    return steps


def _about_grades(backtest: Backtest) -> Iterator[str]:
    good, agrees = backtest.setups[0].good, backtest.judge_agrees
    graded, drafts = _graded_by_lead(backtest)
    compared = min(_LEAST_COMPARED, drafts)
    if not drafts:
        yield "Check that your help centre is ingested as public. Drafts use only public articles."
    elif backtest.basis == "counts" and graded:
        yield f"Go on grading. {_left(drafts - graded)}"
    elif backtest.basis == "counts":
        yield (
            f"Find out how many drafts could be sent. Grade some yourself: {_GRADE}. Or have a "
            "capable model grade them all: `caselore backtest --judge MODEL`."
        )
    elif backtest.basis == "judge" and (not agrees or agrees.of < compared):
        yield f"Check the judge. Grade {counted(compared, 'draft')} yourself: {_GRADE}."
    elif agrees and agrees.mean < _LEAST_AGREEMENT:
        yield "Do not rely on this judge, which often disagrees with you. Name a more capable one."
    elif good and good.of < ENOUGH_QUESTIONS:
        is_unfinished = backtest.basis == "lead" and graded < drafts
        more = _left(drafts - graded) if is_unfinished else "Run the backtest on more tickets."
        yield f"Treat the figures as rough. They rest on {counted(good.of, 'ticket')}. {more}"


def _left(drafts: int) -> str:
    return f"To grade the other {counted(drafts, 'draft')}, {_GRADE}."


def step_for(cause: Cause, ticket: SolvedTicket) -> str:
    """What would mend the draft of the settings in use."""
    title = f"“{excerpt(ticket.articles[0].title, 80)}”" if ticket.articles else ""
    match cause:
        case "needed_action":
            return "Leave such tickets to a rep. With a language model, say so in your guidance."
        case "not_covered":
            nearest = f", or add it to the nearest one, {title}" if title else ""
            return f"Write a public article from the rep's reply{nearest}."
        case "not_found":
            return f"Put the customer's words into the title or the first paragraph of {title}."
        case "not_chosen" if ticket.is_linked:
            return (
                f"The rep's link has since taught {title} for this question. To help other "
                "wordings, start that article with the problem in customers' words."
            )
        case "not_chosen":
            return (
                f"Teach it: paste the ticket into the console, and pick {title}. That helps later "
                "tickets. This one will score the same, as a backtest hides what was taught since."
            )
        case "badly_written":
            return _WORDING[ticket.drafts[0].tokens > 0]
