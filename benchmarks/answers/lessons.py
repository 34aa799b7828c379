"""What lessons earn: python -m benchmarks.answers.lessons DATA HOMES [--fit] [--chart FILE].

It prints the learning curves, with true votes and with a tenth of them wrong, and the time that
10,000 lessons add to an answer. --fit first chooses the numbers under "lessons" in weights.json.
"""

import argparse
import json
import random
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.answers.fit import WEIGHTS_FILE, Home
from benchmarks.answers.sets import Case, load
from caselore.answer.ask import answer_question
from caselore.answer.question import Question
from caselore.answer.ranking.rank import rank_documents
from caselore.answer.ranking.weights import weights
from caselore.core.vectors import unit_length
from caselore.learning.matching import NO_LESSONS, Lessons, held_out_outcomes, packed_ranking
from caselore.learning.store import Lesson
from caselore.models.similarity import similarity_scale
from caselore.retrieval.articles import articles_of
from caselore.retrieval.knowledge import Scope

CURVES = ("doc2dial", "cnil-faq-fr")
FITTED_ON = ("cnil-faq-fr", "demo", "techqa-notes", "aws-docs")  # and never the rewordings
# A softer pull scores about the same here, but lets a much-taught article draw too much.
SOFTNESSES, REACHES = (0.07, 0.1), (1.0, 1.5, 2.0, 2.5, 3.0)
SHARES = (0, 0.125, 0.25, 0.5, 1)
SPLITS = 3
WRONG_EVERY = 10
MANY = 10_000


def taught(home: Home, cases: Sequence[Case], *, with_errors: bool = False) -> Lessons:
    """The lessons that reps would teach. A wrong vote names the likeliest wrong article."""
    articles, lessons, vectors = articles_of(home.knowledge.snapshot), [], []
    for number, case in enumerate(cases, 1):
        asked = home.ask(case)
        ranked = home.ranked(asked)
        names = [candidate.hit.doc_id for candidate in ranked]
        doc_id = next((name for name in names if name in case.right), min(case.right))
        if with_errors and number % WRONG_EVERY == 0:
            doc_id = next(name for name in names if name not in case.right)
        lesson = Lesson(
            id=str(number),
            question=asked.whole.written,
            doc_id=doc_id,
            helpful=True,
            origin="vote",
            taught_at="",
        )
        lessons.append(replace(lesson, ranking=packed_ranking(ranked)))
        vectors.append(asked.whole.vector)
    numbers = np.array([articles.find(lesson.doc_id).number for lesson in lessons])
    unrelated = similarity_scale(home.knowledge.snapshot.encoder).best_wrong
    return Lessons(lessons, numbers, np.array(vectors), unrelated)


def right_first(home: Home, cases: Sequence[Case], lessons: Lessons) -> float:
    """The share with a right article first. No question is scored with a near copy of itself."""
    right, allowed = [], home.knowledge.allowed_documents(Scope())
    for case in cases:
        asked = home.ask(case)
        advice = lessons.apart_from(asked.whole.vector).advise(asked, allowed)
        ranked = rank_documents(home.knowledge, asked, home.settings, Scope(), advice.documents)
        right.append(advice.apply(ranked)[0][0].hit.doc_id in case.right)
    return float(np.mean(right))


def curve(home: Home, *, with_errors: bool) -> dict[int, float]:
    """By the number of lessons, the score on the half of the questions that was never taught."""
    cases = list({case.text.lower(): case for case, _ in home.covered}.values())
    scores: dict[int, list[float]] = {}
    for seed in range(SPLITS):
        random.Random(seed).shuffle(cases)
        half = len(cases) // 2
        lessons = taught(home, cases[:half], with_errors=with_errors)
        for count in (round(share * half) for share in SHARES):
            some = lessons.among(np.arange(half) < count)
            scores.setdefault(count, []).append(right_first(home, cases[half:], some))
    return {count: float(np.mean(found)) for count, found in scores.items()}


def fit(homes: Sequence[Home]) -> None:
    """The softness and weight with which held-out lessons gain most, on average over the sets."""
    sets = [taught(home, [case for case, _ in home.covered]) for home in homes]
    fitted, gains = weights()["lessons"], {}
    for fitted["softness"] in SOFTNESSES:
        scores = np.mean([held_out_outcomes(own, [0, *REACHES]).mean(axis=1) for own in sets], 0)
        gains |= {
            (fitted["softness"], r): s - scores[0] for r, s in zip(REACHES, scores[1:], strict=True)
        }
        print(fitted["softness"], (scores[1:] - scores[0]).round(3))
    fitted["softness"], fitted["weight"] = max(gains, key=gains.__getitem__)
    print(fitted)
    WEIGHTS_FILE.write_text(json.dumps(weights(), indent=2) + "\n")


def slowdown(home: Home) -> float:
    """How many times as long an answer takes with MANY lessons, by processor time."""
    few = taught(home, [case for case, _ in home.covered])
    copies = np.arange(MANY) % len(few)
    noise = np.random.default_rng(0).normal(0, 0.02, (MANY, few.vectors.shape[1]))
    many = Lessons(
        [few.lessons[n] for n in copies],
        few.numbers[copies],
        unit_length(few.vectors[copies] + noise),
        few.unrelated,
    )
    seconds = {len(NO_LESSONS): 0.0, MANY: 0.0}
    for number, case in enumerate(home.cases[:100]):
        for lessons in (NO_LESSONS, many)[:: 1 if number % 2 else -1]:
            start = time.process_time()
            answer_question(home.knowledge, Question(text=case.text), home.settings, str, lessons)
            if number > 1:  # the first ones warm up
                seconds[len(lessons)] += time.process_time() - start
    return seconds[MANY] / seconds[0]


def draw(curves: dict[tuple[str, bool], dict[int, float]], file: Path) -> None:
    """One panel for each set. The dashed line has a tenth of the votes wrong."""
    parts = []
    for (name, with_errors), scores in curves.items():
        left = 50 + 320 * CURVES.index(name)
        spots = [(left + 240 * n / max(scores), 190 - 400 * (v - 0.45)) for n, v in scores.items()]
        line = " ".join(f"{x:.0f},{y:.0f}" for x, y in spots)
        dashes = ' stroke-dasharray="5 4"' if with_errors else ""
        parts.append(
            f'<polyline points="{line}" fill="none" stroke="#2563eb" stroke-width="2"{dashes}/>'
        )
        if not with_errors:
            parts.append(f'<text x="{left}" y="18" font-weight="bold">{name}</text>')
            parts += [
                f'<text x="{x:.0f}" y="210" text-anchor="middle">{n}</text>'
                for n, (x, _) in zip(scores, spots, strict=True)
            ]
            for level in (0.5, 0.6, 0.7, 0.8):
                y = 190 - 400 * (level - 0.45)
                parts.append(f'<path d="M{left} {y:.0f}h240" stroke="#ddd"/>')
                parts.append(f'<text x="{left - 30}" y="{y + 4:.0f}">{level}</text>')
    caption = "Right article first, by number of lessons. Dashed: a tenth of the votes are wrong."
    file.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 245" font-family="sans-serif" '
        'font-size="12"><rect width="640" height="245" fill="#fff"/>\n'
        + "\n".join([*parts, f'<text x="50" y="235">{caption}</text></svg>\n'])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("homes", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--chart", type=Path)
    given = parser.parse_args()
    names = {*CURVES, *(FITTED_ON if given.fit else ())}
    homes = {name: Home(*load(name, given.data, given.homes, most=None)) for name in names}
    if given.fit:
        fit([homes[name] for name in FITTED_ON])
    curves = {(n, e): curve(homes[n], with_errors=e) for n, e in product(CURVES, (False, True))}
    for (name, with_errors), scores in curves.items():
        each = "  ".join(f"{count}: {score:.3f}" for count, score in scores.items())
        print(f"{name}, {'a tenth wrong' if with_errors else 'true votes'}  {each}")
    if given.chart:
        draw(curves, given.chart)
    print(f"With {MANY:,} lessons an answer takes {slowdown(homes[CURVES[0]]):.2f} times as long.")


if __name__ == "__main__":
    main()
