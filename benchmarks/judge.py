"""How well the backtest's judge agrees with grades that were given blind.

    python benchmarks/judge.py SET HOME [--others N]

SET has tickets.jsonl, with the `point` and the `linked` articles of each real reply, and
graded.jsonl, with drafts graded from A to D. HOME holds its articles, and the judge is the model
that its settings name. The drafts are those of the tickets that every system answered. `--others`
takes N of the other tickets instead, which are the ones to use while changing the rubric.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import load_settings
from caselore.eval.backtest import rubric
from caselore.eval.backtest.judging import Rubric
from caselore.eval.judge import Judge
from caselore.eval.metrics import run_async
from caselore.models.chat import ChatModel
from caselore.models.llm import endpoint_for
from caselore.retrieval.catalogue import Matcher, catalogue_of
from caselore.retrieval.knowledge import LiveKnowledge

LETTERS = {"send": "A", "trim": "B", "rewrite": "C", "wrong": "D", None: "?"}


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def chosen(drafts: list[dict], others: int | None) -> list[dict]:
    systems = defaultdict(set)
    for draft in drafts:
        systems[draft["_id"]].add(draft["system"])
    every = {draft["system"] for draft in drafts}
    whole = {name for name, own in systems.items() if own == every}
    kept = sorted(systems.keys() - whole)[:others] if others else whole
    return [draft for draft in drafts if draft["_id"] in kept]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--others", type=int)
    args = parser.parse_args()
    home = Home(args.home)
    settings, knowledge = load_settings(home.settings_file), LiveKnowledge(home).current()
    matcher, redact = Matcher(catalogue_of(knowledge)), Redactor(settings.redaction).redact
    tickets = {ticket["_id"]: ticket for ticket in read(args.set / "tickets.jsonl")}
    drafts = chosen(read(args.set / "graded.jsonl"), args.others)

    def articles(names: list[str]) -> list:
        return [knowledge.document(d) for name in names for d in matcher.candidates(name)[:1]]

    def case(draft: dict) -> rubric.Graded:
        ticket = tickets[draft["_id"]]
        linked = [name for name in ticket["linked"] if name not in draft["articles"]]
        titles = ", ".join(passages[0].title for passages in articles(ticket["linked"]))
        return rubric.graded(
            redact(ticket["text"]),
            redact(draft["draft"]),
            f"{ticket['point']} See: {titles}",
            cited=articles(draft["articles"]),
            others=articles(linked),
        )

    async def grade(cases: list[rubric.Graded]) -> list[str]:
        judge = Judge(ChatModel(endpoint_for(settings.llm)), settings.quality)
        grading = Rubric(judge, rubric.GRADING, rubric.GRADES)
        found = []
        for each in cases:
            judge.failures.clear()  # so that a recording endpoint sees every prompt
            found.append(LETTERS[(await grading.apply(**asdict(each)))[0]])
        return found

    given = run_async(grade([*map(case, drafts), *(planted for planted, _ in rubric.PLANTED)]))
    pairs = list(zip(drafts, given, strict=False))
    print("Planted drafts, the first two good:", *given[len(drafts) :])
    agreed = sum(own != "?" and (d["grade"] in "AB") == (own in "AB") for d, own in pairs)
    exact = sum(d["grade"] == own for d, own in pairs)
    print(f"Of {len(pairs)} drafts: A or B against C or D {agreed}, the same grade {exact}")
    for system in sorted({draft["system"] for draft in drafts}):
        theirs, own = zip(
            *((d["grade"], g) for d, g in pairs if d["system"] == system), strict=True
        )
        print(
            f"{system}: A {theirs.count('A') / len(own):.0%}, by the judge "
            f"{own.count('A') / len(own):.0%}  {''.join(theirs)} {''.join(own)}"
        )


if __name__ == "__main__":
    main()
