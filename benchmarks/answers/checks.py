"""How the checks that need no model judge graded replies.

    python -m benchmarks.answers.checks SET HOME [--show]

SET has `tickets.jsonl`, and `graded.jsonl` with lines of {"_id", "system", "grade", "articles",
"draft"}. HOME holds its articles. A proven fault stands whatever the model's review says, and a
doubt stands only where there is no review.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.public_sets import read_lines
from caselore import Caselore, Hit
from caselore.answer.verify.facts import Grounds
from caselore.answer.verify.parse import parse_reply
from caselore.answer.verify.verdict import local_faults
from caselore.core.settings.answering import AnswerSettings


def text_of(passages: list[Hit]) -> str:
    links = " ".join(link.url for hit in passages for link in hit.links)
    body = "\n\n".join(f"## {hit.section}\n\n{hit.text}" for hit in passages)
    return f"# {passages[0].title}\n\n{body}\n\n{links} {passages[0].url}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--show", action="store_true", help="print each fault")
    arguments = parser.parse_args()
    articles = defaultdict(list)
    for hit in Caselore(arguments.home).export():
        articles[hit.doc_id.partition("/")[2]].append(hit)
    tickets = {row["_id"]: row["text"] for row in read_lines(arguments.folder / "tickets.jsonl")}
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in read_lines(arguments.folder / "graded.jsonl"):
        if row["system"] == "quoted" or not row["articles"]:
            continue
        reply = row["draft"].replace(AnswerSettings().sign_off, "")
        sources = [text_of(articles[name]) for name in row["articles"]]
        statements = parse_reply(reply)
        faults = local_faults(statements, Grounds(reply, sources, ticket=tickets[row["_id"]]))
        outcome = "doubted" if faults else "passed"
        outcome = "proven faulty" if any(fault.is_proven for fault in faults) else outcome
        counts[row["system"], row["grade"]][outcome] += 1
        for fault in faults if arguments.show else ():
            said = "" if fault.place is None else statements[fault.place].text
            print(f"{row['system']} {row['grade']} {row['_id']}: {said!r}: {fault}")
    for (system, grade), count in sorted(counts.items()):
        print(f"{system}, {grade} ({count.total()}): {dict(count.most_common())}")


if __name__ == "__main__":
    main()
