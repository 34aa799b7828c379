"""Scoring each search mode on the labelled questions, and comparing the modes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from caselore.core.clock import timestamp
from caselore.core.records import MODES
from caselore.core.settings import Settings
from caselore.core.settings.retrieval import SearchSettings
from caselore.datasets.labelled.questions import LabelledQuestion, LabelledSet, sample
from caselore.eval.answers import Scored, answer_notes, count_declines, summarise_answers
from caselore.eval.bench import Bench
from caselore.eval.metrics import (
    DEEP,
    DEEP_RECALL,
    MRR,
    NDCG,
    RECALLS,
    REPORTED,
    SHORTLIST,
    Ranking,
    context_metrics,
    first_right,
    rank_metrics,
)
from caselore.eval.report.store import new_report_id
from caselore.eval.results import (
    Answers,
    Difference,
    Evaluation,
    Judged,
    Miss,
    Slice,
    Table,
    Wanted,
)
from caselore.eval.statistics import ALPHA, ENOUGH_QUESTIONS, Scores, holm, interval, paired_p_value
from caselore.eval.wording import (
    MODE_NAMES,
    ORIGIN_NAMES,
    counted,
    excerpt,
    sentence_case,
)
from caselore.retrieval.catalogue import is_article
from caselore.retrieval.search import with_choices

RERANKED = "reranked"
_TIMED_QUESTIONS = 40


@dataclass(frozen=True, kw_only=True)
class Run:
    """One mode's results, in the order of the questions."""

    settings: SearchSettings
    rankings: list[Ranking]
    scores: dict[str, Scores]
    latency_ms: dict[str, float]


def mode_in_use(settings: SearchSettings) -> str:
    return RERANKED if settings.rerank else settings.mode


def choose_modes(settings: SearchSettings, rerank: bool | None) -> dict[str, SearchSettings]:
    """The reranker takes longer than all the rest, so it has to be in use or asked for."""
    modes: dict[str, SearchSettings] = {mode: with_choices(settings, mode, False) for mode in MODES}
    if settings.rerank if rerank is None else rerank:
        modes[RERANKED] = settings if settings.rerank else with_choices(settings, "hybrid", True)
    return modes


def run_modes(
    bench: Bench, questions: Sequence[LabelledQuestion], modes: dict[str, SearchSettings]
) -> dict[str, Run]:
    timed, runs = sample(questions, _TIMED_QUESTIONS), {}
    for mode, settings in modes.items():
        stage = f"Scoring {MODE_NAMES[mode]}"
        bench.seconds(timed[0], settings)  # loads the models
        seconds, rankings = [], []
        for question in questions:
            if question in timed:
                seconds.append(bench.seconds(question, settings))
            rankings.append(bench.ranking(question, settings))
            bench.progress(stage, len(rankings), len(questions))
        scores = rank_metrics(questions, rankings, (NDCG, MRR, *RECALLS))
        deeper = [bench.ranking(question, settings, DEEP) for question in questions]
        scores |= rank_metrics(questions, deeper, [DEEP_RECALL], DEEP)
        median, slow = np.percentile(seconds, [50, 95]) * 1000
        runs[mode] = Run(
            settings=settings,
            rankings=rankings,
            scores=scores | context_metrics(questions, rankings),
            latency_ms={"median": round(float(median), 2), "p95": round(float(slow), 2)},
        )
    return runs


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


_MISSES = 20
_TAGS = 20


def main_questions(questions: Sequence[LabelledQuestion]) -> Questions:
    """All but those that a model wrote, unless there are no others."""
    every = dict(enumerate(questions))
    return {place: q for place, q in every.items() if q.origin != "generated"} or every


def summarise(
    bench: Bench,
    labels: LabelledSet,
    runs: Runs,
    scored: Sequence[Scored],
    judged: Judged | None,
    settings: Settings,
) -> Evaluation:
    main = main_questions(labels.answerable)
    apart = {place: q for place, q in enumerate(labels.answerable) if place not in main}
    current = mode_in_use(settings.search)
    current = current if current in runs else settings.search.mode
    modes, compared = score_table(runs, main), differences(runs, main)
    found = sum(is_found(runs[current], *item) for item in main.items())
    words = _verdict(
        current=current,
        questions=len(main),
        found_first=sum(is_found(runs[current], *item, 1) for item in main.items()),
        found=found,
        modes=modes,
        differences=compared,
    )
    answers = summarise_answers(bench, scored, settings)
    words[0] = f"{_answers_in_words(answers)} {words[0]}"
    if all(question.origin == "generated" for question in main.values()):
        words.append("These questions are model-labelled, and easier than customers' own.")
    return Evaluation(
        id=new_report_id(),
        created_at=timestamp(),
        dataset=labels.name,
        snapshot=bench.knowledge.snapshot.id,
        documents=len(bench.catalogue),
        questions=len(main),
        enough_questions=len(main) >= ENOUGH_QUESTIONS,
        origins=dict(Counter(question.origin for question in labels.answerable)),
        current=current,
        verdict=words,
        modes=modes,
        differences=compared,
        latency_ms={mode: run.latency_ms for mode, run in runs.items()},
        recall_curves={
            mode: [float(run.scores[name][list(main)].mean()) for name in RECALLS]
            for mode, run in runs.items()
        },
        by_tag=slices(runs, main, lambda q: map(bench.redact, q.tags))[:_TAGS],
        by_length=slices_by_length(bench, runs, main),
        by_origin=slices(runs, main, lambda q: [ORIGIN_NAMES[q.origin]]),
        missed=len(main) - found,
        misses=worst_misses(bench, runs, main, current, _MISSES),
        model_labelled=score_table(runs, apart) if apart else {},
        declines=count_declines(scored, settings),
        answers=answers,
        judged=judged,
        unmatched=list(labels.unmatched),
        left_out=labels.left_out,
        notes=[
            *labels.notes,
            *_notes(bench, runs, main, current),
            *answer_notes(bench, scored, settings),
        ],
    )


def _notes(bench: Bench, runs: Runs, questions: Questions, current: str) -> list[str]:
    notes = []
    for mode, run in runs.items():
        if empty := sum(not run.rankings[place] for place in questions):
            notes.append(
                f"For {counted(empty, 'question')}, {MODE_NAMES[mode]} returned nothing. That "
                "scores 0, except in context precision, which cannot be scored and leaves it out."
            )
    if copied := sum(bench.view(q) is not bench.knowledge for q in questions.values()):
        notes.append(
            f"For {counted(copied, 'question')}, a past ticket is a near copy of the question. "
            "It was hidden, as it would not be there for a new question."
        )
    catalogue, rankings = bench.catalogue, runs[current].rankings
    behind_tickets = sum(
        all(is_article(catalogue, doc_id) for doc_id in question.relevant)
        and any(not is_article(catalogue, doc_id) for doc_id in rankings[place][:1])
        for place, question in questions.items()
        if question.relevant.keys() <= catalogue.keys()
    )
    if behind_tickets:
        notes.append(
            f"For {counted(behind_tickets, 'question')}, a past ticket came first, and the labels "
            "name only articles; --filter kind=article scores the articles alone."
        )
    return notes


def _verdict(
    *,
    current: str,
    questions: int,
    found_first: int,
    found: int,
    modes: Table,
    differences: Sequence[Difference],
) -> list[str]:
    """The result in sentences. They quote none of the team's text, so they may go to Prefect."""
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


def _answers_in_words(answers: Answers) -> str:
    scores = {name: f"{score.mean:.0%}" for name, score in answers.scores.items()}
    sure = "No answer is marked sure"
    if "right_when_sure" in scores:
        sure = (
            f"{scores['sure']} are marked sure, and {scores['right_when_sure']} of those are from "
            "a right article"
        )
    return (
        f"Answers put the right article first for {scores['right_first']} of questions, and "
        f"wrongly decline {scores['wrongly_declined']}. {sure}."
    )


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
