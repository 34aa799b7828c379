"""Mechanical floors for quoted drafts: python -m benchmarks.answers.drafts DATA HOMES [--ablate].

--ablate turns off one rule at a time. --earlier COMMAND HOMES times another release's
`caselore`, with a home of its own for each set, on the same tickets.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

from benchmarks.answers.sets import Case, load, says
from caselore import Answer, Caselore
from caselore.core.text.ticket import Part

SETS = ("thunderbird-help", "plausible-help", "zulip-help")
WORDS_PER_REQUEST = 300
MARKUP = re.compile(r"\{%|\{\{|<img|<[A-Z]\w+ |:::|\]\(|\|\s*---")
RULES = {
    "separate requests": ("ranking.evidence.parts_of", lambda text: [Part(text)]),
    "platforms and editions": ("ranking.rank.suited", lambda *given: given[-1]),
    "rereading passages": ("quoting.excerpt._CLEAR_LEAD", 0),
    "further passages": ("quoting.excerpt._EXCERPT_WORDS", 0),
}


def cited(answer: Answer) -> list[str]:
    numbers = (number for sentence in answer.sentences for number in sentence.citations)
    return list(dict.fromkeys(answer.sources[number - 1].doc_id for number in numbers))


def verdict(case: Case, draft: Answer) -> str:
    """The first reason why a draft for a covered ticket falls short."""
    length = len(re.sub(r"https?://\S+", "", draft.answer).split())
    faults = {
        "declined": not draft.answered,
        "wrong article": case.right.isdisjoint(cited(draft)[:1]),
        "request missed": any(request.isdisjoint(cited(draft)) for request in case.requests),
        "point missing": case.must and not case.is_held_by(draft.answer),
        "misleading": MARKUP.search(draft.answer) or says(draft.answer, case.must_not),
        "too long": length > WORDS_PER_REQUEST * len(case.requests),
    }
    return next((fault for fault, applies in faults.items() if applies), "passes")


def report(lore: Caselore, cases: list[Case]) -> str:
    drafts = [(case, lore.ask(case.text, reply=True)) for case in cases]
    covered = [(case, draft) for case, draft in drafts if case.right]
    verdicts = Counter(verdict(case, draft) for case, draft in covered)
    sure = [not c.right.isdisjoint(cited(d)[:1]) for c, d in drafts if d.certainty == "sure"]
    offered = (
        not c.right.isdisjoint([*cited(d), *(h.doc_id for h in d.alternatives)]) for c, d in covered
    )
    guesses = sum(draft.answered for case, draft in drafts if not case.right)
    length = median(len(draft.answer.split()) for _, draft in drafts if draft.answered)
    return (
        f"{dict(verdicts.most_common())} of {len(covered)}; median {length:.0f} words; "
        f"sure of {len(sure)} of {len(drafts)}, {sum(sure)} right; a right article is "
        f"offered for {mean(offered):.0%}; {guesses} uncovered tickets get a draft"
    )


def seconds_per_answer(command: str, home: Path, cases: list[Case]) -> float:
    """Processor time, less that of starting up and answering one ticket."""

    def run(some: list[Case]) -> float:
        lines = "".join(json.dumps({"_id": "", "text": case.text}) + "\n" for case in some)
        (batch := home.with_name("batch.jsonl")).write_text(lines)
        before = sum(os.times()[2:4])
        arguments = [command, "ask", "--reply", "--batch", str(batch), "--home", str(home)]
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
        return sum(os.times()[2:4]) - before

    return (run(cases) - run(cases[:1])) / (len(cases) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("homes", type=Path)
    parser.add_argument("--ablate", action="store_true")
    parser.add_argument("--earlier", nargs=2, metavar=("COMMAND", "HOMES"))
    given = parser.parse_args()
    for name in SETS:
        lore, cases = load(name, given.data, given.homes)
        print(f"{name}: {report(lore, cases)}", flush=True)
        for rule, (target, stand_in) in RULES.items() if given.ablate else ():
            with patch(f"caselore.answer.{target}", stand_in):
                print(f"  without {rule}: {report(lore, cases)}", flush=True)
        if given.earlier and (earlier := Path(given.earlier[1], name, "home")).exists():
            now = seconds_per_answer(
                str(Path(sys.executable).with_name("caselore")), lore.home, cases
            )
            then = seconds_per_answer(given.earlier[0], earlier, cases)
            print(f"  an answer takes {now * 1000:.0f} ms, against {then * 1000:.0f} ms")


if __name__ == "__main__":
    main()
