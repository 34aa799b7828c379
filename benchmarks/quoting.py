"""Token F1 against reference answers: the quoted answer, and the whole top chunk.

    python -m benchmarks.quoting SET... [--homes DIR]

Declining is switched off, so that both answer every question.
"""

import argparse
import re
import string
from collections import Counter
from pathlib import Path
from statistics import mean

import numpy as np
from scipy.stats import bootstrap

from benchmarks.public_sets import PublicSet


def token_f1(text: str, reference: str) -> float:
    """As SQuAD defines it: lower case, with no punctuation and no articles."""

    def tokens(words: str) -> Counter[str]:
        bare = words.lower().translate(str.maketrans("", "", string.punctuation))
        return Counter(re.sub(r"\b(?:a|an|the)\b", " ", bare).split())

    ours, theirs = tokens(text), tokens(reference)
    return 2 * (ours & theirs).total() / max(1, ours.total() + theirs.total())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--homes", type=Path, default=Path("build/homes"))
    arguments = parser.parse_args()
    for public in map(PublicSet, arguments.sets):
        lore = public.ingested(arguments.homes, answer={"min_confidence": 0})
        quoted, top = [], []
        for query in public.labelled_queries():
            text, history = query["text"], query.get("history", ())
            sentences = lore.ask(text, history=history).sentences
            quoted.append(token_f1(" ".join(s.text for s in sentences), query["answer"]))
            top.append(token_f1(lore.search(text, history=history, k=1)[0].text, query["answer"]))
        gain = bootstrap([np.subtract(quoted, top)], np.mean, rng=0).confidence_interval
        print(
            f"{public.folder.name}: {len(top)} questions, quoted {mean(quoted):.3f}, top chunk "
            f"{mean(top):.3f}, gain {gain.low:+.3f} to {gain.high:+.3f} (95% interval)"
        )


if __name__ == "__main__":
    main()
