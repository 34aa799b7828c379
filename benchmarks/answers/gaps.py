"""Whether the entries of `gaps` hold: python -m benchmarks.answers.gaps SET HOME [--seed N].

SET has `tickets.jsonl`, and HOME is a scratch home that holds its articles. Sixty tickets are
drafted. Simulated reps vote on two in three: up for a right article, and else down, half of the
time saying what was wrong. Each entry is then held against its tickets' labels.
"""

import argparse
import json
import random
from pathlib import Path

from caselore import Caselore


def articles_of(ticket: dict) -> set[str]:
    return {f"help/{name}" for request in ticket["articles"] for name in request}


def work(lore: Caselore, tickets: list[dict], chance: random.Random) -> dict[str, dict]:
    """Ask and vote. Returns each answer's ticket."""
    asked = {}
    for ticket in tickets:
        user, right = chance.choice(["ana", "ben", "cy"]), articles_of(ticket)
        answer = lore.ask(ticket["text"], reply=True, user=user)
        asked[answer.id] = ticket
        cited = {answer.sources[n - 1].doc_id for s in answer.sentences for n in s.citations}
        votes, explains = chance.random() < 2 / 3, chance.random() < 1 / 2
        if not votes or not (right or answer.answered or answer.disposition == "choose"):
            continue
        if cited & right:
            lore.feedback(answer.id, helpful=True, user=user)
        elif explains and right:
            lore.feedback(answer.id, helpful=False, doc_id=min(right), user=user)
        else:
            wrong = "not_covered" if explains else None
            lore.feedback(answer.id, helpful=False, wrong=wrong, user=user)
    return asked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    lore, chance = Caselore(given.home), random.Random(given.seed)
    lines = (given.set / "tickets.jsonl").read_text().splitlines()
    asked = work(lore, chance.sample([json.loads(line) for line in lines], 60), chance)
    gaps, held = lore.gaps(limit=100), []
    for entry in (*gaps.topics, *gaps.not_found, *gaps.unhelpful):
        labels = [articles_of(asked[example.id]) for example in entry.examples]
        named = entry.nearest and entry.nearest.doc_id
        held.append(all(not own if entry.action == "write" else named in own for own in labels))
        print("right" if held[-1] else "WRONG", entry.action, repr(entry.title), named, labels)
    uncovered = sum(not ticket["articles"] for ticket in asked.values())
    print(f"{sum(held)} of {len(held)} entries hold. {uncovered} tickets had no article.")


if __name__ == "__main__":
    main()
