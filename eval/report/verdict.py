"""The result in plain words. It quotes none of the team's text, so it may go to Prefect."""

from collections.abc import Sequence

from caselore.eval.metrics import NDCG, RECALL
from caselore.eval.results import Difference, Table, TrendPoint
from caselore.eval.statistics import ENOUGH_QUESTIONS
from caselore.eval.wording import MODE_NAMES, counted, sentence_case


def verdict(
    *,
    current: str,
    questions: int,
    found_first: int,
    found: int,
    modes: Table,
    differences: Sequence[Difference],
) -> list[str]:
    result = (
        f"{sentence_case(MODE_NAMES[current])} finds a right document among its first five for "
        f"{found:,} of {counted(questions, 'question')} ({found / questions:.0%}), "
        f"and puts it first for {found_first / questions:.0%}."
    )
    if questions < ENOUGH_QUESTIONS:
        return [
            result,
            "There are too few questions to tell which mode is best, or to trust these figures: "
            f"get at least {ENOUGH_QUESTIONS}, and 100 if you can.",
        ]
    return [result, *_comparison(current, modes, differences)]


def movement(trend: Sequence[TrendPoint], tolerance: float) -> list[str]:
    """A sentence if recall has moved since the snapshot before, by more than the gate allows."""
    if len(trend) < 2 or abs(trend[-1].recall - trend[-2].recall) <= tolerance:
        return []
    before, now = trend[-2].recall, trend[-1].recall
    moved = "fallen" if now < before else "risen"
    return [f"Since the snapshot before, {RECALL} has {moved} from {before:.2f} to {now:.2f}."]


def _comparison(current: str, modes: Table, differences: Sequence[Difference]) -> list[str]:
    ahead = [pair for pair in differences if pair.against == current]
    if better := [pair for pair in ahead if pair.significant]:
        best = better[0]
        return [
            f"{sentence_case(MODE_NAMES[best.mode])} does better than the mode in use, by more "
            f"than chance: it wins {counted(best.wins, 'question')} and loses {best.losses:,}.",
            "Run `caselore tune` to find the best settings.",
        ]
    beaten = [MODE_NAMES[p.against] for p in differences if p.mode == current and p.significant]
    sentences = [f"It is clearly better than {' and '.join(beaten)}."] if beaten else []
    if ahead and ahead[0].gain.mean >= 0.01:
        leader = ahead[0].mode
        scores = f"{modes[leader][NDCG].mean:.2f} against {modes[current][NDCG].mean:.2f}"
        sentences.append(
            f"{sentence_case(MODE_NAMES[leader])} scores higher ({scores}), but there are too "
            "few questions to tell that from chance."
        )
    else:
        sentences.append("No other mode is clearly better, so keep this one.")
    return sentences
