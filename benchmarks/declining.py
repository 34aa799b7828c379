"""How many covered questions are answered, and how many others are declined.

    python -m benchmarks.declining SET... --off-topic SET... [--homes DIR] [--model NAME]

A set's own unanswerable questions are its near misses.
"""

import argparse
import random
from pathlib import Path
from statistics import mean
from typing import Any

from scipy.stats import mannwhitneyu

from benchmarks.public_sets import PublicSet
from caselore import Answer, Caselore

_SAMPLE = 150


def answers_to(lore: Caselore, queries: list[dict[str, Any]]) -> list[Answer]:
    sample = random.Random(0).sample(queries, min(_SAMPLE, len(queries)))
    return [lore.ask(query["text"], history=query.get("history", ())) for query in sample]


def is_near_miss(query: dict[str, Any]) -> bool:
    return query.get("answerable") is False or query.get("answerability") == "UNANSWERABLE"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--off-topic", type=Path, nargs="+", required=True)
    parser.add_argument("--homes", type=Path, default=Path("build/homes"))
    parser.add_argument("--model")
    arguments = parser.parse_args()
    embedding = {"model": arguments.model} if arguments.model else {}
    for public in map(PublicSet, arguments.sets):
        lore = public.ingested(arguments.homes, embedding=embedding)
        covered = answers_to(lore, public.labelled_queries())
        print(f"{public.folder.name}: answered {mean(a.answered for a in covered):.0%} of covered")
        others = {folder.name: PublicSet(folder).queries() for folder in arguments.off_topic}
        others["near misses"] = [query for query in public.queries() if is_near_miss(query)]
        for name, queries in others.items():
            if answers := answers_to(lore, queries):
                scores = [[answer.confidence for answer in side] for side in (covered, answers)]
                auc = mannwhitneyu(*scores).statistic / len(covered) / len(answers)
                declined = mean(not answer.answered for answer in answers)
                print(f"  {name}: declined {declined:.0%} of {len(answers)}, AUC {auc:.2f}")


if __name__ == "__main__":
    main()
