"""Does tuning on half of a set's questions help or harm the other half?

    python benchmarks/tuning.py BEIR_FOLDER[:SPLIT][=HOME]... [--manual FOLDER[=HOME]]

Each candidate is scored once on every question. The choice is then made on many random halves,
and judged on the other half of each. A HOME that already holds the documents saves the embedding.
With --manual, the questions are the bold phrases that a folder of Markdown uses in one article.
"""

import argparse
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from caselore import Caselore
from caselore.core.home import Home
from caselore.core.progress import no_progress
from caselore.core.settings import Settings
from caselore.datasets.labelled.beir import read_beir
from caselore.datasets.labelled.questions import LabelledQuestion, sample
from caselore.eval.bench import Bench
from caselore.eval.labels.match import match_labels
from caselore.eval.tune import fusion_candidates, rerank_candidates, select
from caselore.pipelines.evaluate import index_public_set
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge

HALVES = 100
ALLOWED_LOSS = 0.005


def manual_questions(folder: Path) -> list[LabelledQuestion]:
    texts = {
        str(f.relative_to(folder)): f.read_text().lower() for f in sorted(folder.rglob("*.md"))
    }
    holders = defaultdict(set)
    for text in texts.values():
        for phrase in re.findall(r"\*\*([\w' -]+)\*\*", text):
            holders[phrase] |= {name for name, other in texts.items() if phrase in other}
    return [
        LabelledQuestion(id=phrase, text=phrase, relevant=dict.fromkeys(names, 1))
        for phrase, names in holders.items()
        if len(names) == 1
    ]


def measure(
    name: str, knowledge: Knowledge, questions: list[LabelledQuestion], rerank: bool
) -> None:
    settings, bench = Settings(), Bench(knowledge, redact=str)
    candidates = list(fusion_candidates(bench, questions, settings))
    if rerank:
        candidates += rerank_candidates(bench, questions, settings)
    table = np.array([candidate.scores for candidate in candidates])
    prices = np.array([candidate.price(settings) for candidate in candidates])
    random, gains, unguarded, changed = np.random.default_rng(0), [], [], 0
    for _ in range(HALVES):
        tuned = random.permutation(len(questions)) < len(questions) / 2
        selection, other = select(table[:, tuned], prices), table[:, ~tuned].mean(axis=1)
        if selection.recommended:
            changed += 1
        gains.append(other[selection.best if selection.recommended else 0] - other[0])
        unguarded.append(other[table[:, tuned].mean(axis=1).argmax()] - other[0])
    whole = select(table, prices)
    advice = candidates[whole.best].changes(settings) if whole.recommended else "keep"
    losses = [int((np.array(found) < -ALLOWED_LOSS).sum()) for found in (gains, unguarded)]
    print(
        f"| {name} | {len(questions)} | {table[0].mean():.3f} | {changed} | {np.mean(gains):+.3f} "
        f"| {min(gains):+.3f} | {losses[0]} | {losses[1]} | {whole.gain.mean:+.3f} {advice} |",
        flush=True,
    )


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--manual")
    parser.add_argument("--rerank", action="store_true", help="try the reranker too")
    parser.add_argument("--limit", type=int, help="the most questions of a set")
    given = parser.parse_args()
    print(
        "| Set | Questions | nDCG@10 | Halves changed | Mean gain | Worst | Halves that lose "
        "| The same, taking the best unchecked | Advice from all questions |\n" + "| --- " * 9 + "|"
    )
    for named in given.sets:
        place, _, home = named.partition("=")
        folder, _, split = place.partition(":")
        labels = read_beir(Path(folder), split or None, Path(folder).name)
        if home:
            knowledge = LiveKnowledge(Home.find(home)).current()
        else:
            knowledge = index_public_set(Home(scratch), Settings(), Path(folder), no_progress)[0]
        measure(labels.name, knowledge, sample(labels.answerable, given.limit), given.rerank)
    if given.manual:
        folder, _, home = given.manual.partition("=")
        if not home:
            Caselore(scratch).ingest(folder)
        knowledge = LiveKnowledge(Home.find(home or scratch)).current()
        labels = match_labels("manual", manual_questions(Path(folder)), knowledge)
        measure(labels.name, knowledge, sample(labels.answerable, given.limit), given.rerank)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
