"""Modes side by side: over all the questions, in pairs, and by kind of question."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from caselore.datasets.labelled.questions import LabelledQuestion
from caselore.eval.bench import Bench
from caselore.eval.metrics import NDCG, REPORTED, SHORTLIST, first_right
from caselore.eval.results import Difference, Miss, Slice, Table, Wanted
from caselore.eval.runs import Run
from caselore.eval.statistics import ALPHA, holm, interval, paired_p_value
from caselore.eval.wording import excerpt

Runs = Mapping[str, Run]
Questions = Mapping[int, LabelledQuestion]  # by their place in the runs

LENGTHS = {"1 to 6 words": 6, "7 to 15 words": 15, "16 to 50 words": 50, "Over 50 words": np.inf}
_LOOKED_THROUGH = 100


def score_table(runs: Runs, questions: Questions) -> Table:
    table: Table = {}
    for mode, run in runs.items():
        columns = {metric: run.scores[metric][list(questions)] for metric in REPORTED}
        scored = {metric: scores[~np.isnan(scores)] for metric, scores in columns.items()}
        table[mode] = {metric: interval(scores) for metric, scores in scored.items() if len(scores)}
    return table


def differences(runs: Runs, questions: Questions) -> list[Difference]:
    """Every pair of modes, the better one first."""
    ndcg = {mode: run.scores[NDCG][list(questions)] for mode, run in runs.items()}
    pairs = list(combinations(sorted(ndcg, key=lambda mode: -ndcg[mode].mean()), 2))
    gains = [ndcg[better] - ndcg[worse] for better, worse in pairs]
    return [
        Difference(
            mode=better,
            against=worse,
            gain=interval(gain),
            wins=int((gain > 0).sum()),
            losses=int((gain < 0).sum()),
            p_value=p_value,
            significant=p_value < ALPHA,
        )
        for (better, worse), gain, p_value in zip(
            pairs, gains, holm([paired_p_value(gain) for gain in gains]), strict=True
        )
    ]


def slices(
    runs: Runs, questions: Questions, groups_of: Callable[[LabelledQuestion], Iterable[str]]
) -> list[Slice]:
    """The largest group first."""
    groups = defaultdict(list)
    for place, question in questions.items():
        for name in groups_of(question):
            groups[name].append(place)
    return [
        Slice(name, len(places), {m: float(r.scores[NDCG][places].mean()) for m, r in runs.items()})
        for name, places in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    ]


def slices_by_length(bench: Bench, runs: Runs, questions: Questions) -> list[Slice]:
    def length_of(question: LabelledQuestion) -> list[str]:
        return [next(name for name, most in LENGTHS.items() if bench.words(question) <= most)]

    return sorted(slices(runs, questions, length_of), key=lambda group: LENGTHS[group.name])


def is_found(run: Run, place: int, question: LabelledQuestion, within: int = SHORTLIST) -> bool:
    return first_right(question.relevant, run.rankings[place][:within]) is not None


def worst_misses(
    bench: Bench, runs: Runs, questions: Questions, mode: str, count: int
) -> list[Miss]:
    """The questions whose first right document came last, of those where it was not first."""
    run = runs[mode]
    late = [place for place, q in questions.items() if not is_found(run, place, q, within=1)]
    late.sort(key=lambda p: -(first_right(questions[p].relevant, run.rankings[p]) or np.inf))
    misses = [_miss(bench, runs, mode, place, questions[place]) for place in late[:count]]
    return sorted(misses, key=lambda miss: -(miss.wanted[0].rank or np.inf))


def _miss(bench: Bench, runs: Runs, mode: str, place: int, question: LabelledQuestion) -> Miss:
    shown: Sequence[str] = runs[mode].rankings[place]
    deeper = bench.ranking(question, runs[mode].settings, _LOOKED_THROUGH)
    ranks = {doc_id: rank for rank, doc_id in enumerate(dict.fromkeys([*shown, *deeper]), 1)}
    wanted = []
    for doc_id in sorted(question.relevant, key=lambda doc_id: ranks.get(doc_id, np.inf))[:3]:
        entry = bench.catalogue.get(doc_id)
        title, url = (entry.reference.title, entry.url) if entry else (doc_id, None)
        wanted.append(Wanted(doc_id, title, url, ranks.get(doc_id)))
    return Miss(
        id=question.id,
        question=excerpt(bench.redact(question.text), 600),
        wanted=wanted,
        returned=[bench.catalogue[doc_id].reference for doc_id in shown[:3]],
        found_by=[name for name, run in runs.items() if is_found(run, place, question)],
    )
