"""How the checks judge graded replies.

    python -m benchmarks.answers.checks SET HOME [--show] [--system NAME]...

SET has `tickets.jsonl`, and `graded.jsonl` with lines of {"_id", "system", "grade", "articles",
"draft"}. HOME holds its articles. A proven fault stands whatever the model's review says, and a
doubt stands only where there is no review. If a language model is configured, it reviews each
reply once, and the replies that would be `sure` are counted.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.public_sets import read_lines
from caselore import Caselore, Hit
from caselore.answer.prompts import section
from caselore.answer.sources import Source
from caselore.answer.verify.facts import Grounds
from caselore.answer.verify.parse import parse_reply
from caselore.answer.verify.verdict import checked, local_faults
from caselore.answer.write import Writing
from caselore.core.settings.answering import AnswerSettings
from caselore.models.chat import result_of
from caselore.models.llm import load_llm


def text_of(passages: list[Hit]) -> str:
    links = " ".join(link.url for hit in passages for link in hit.links)
    body = "\n\n".join(f"## {hit.section}\n\n{hit.text}" for hit in passages)
    return f"# {passages[0].title}\n\n{body}\n\n{links} {passages[0].url}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--show", action="store_true", help="print each fault")
    parser.add_argument("--system", action="append", help="only this system's replies")
    arguments = parser.parse_args()
    lore, articles = Caselore(arguments.home), defaultdict(list)
    model = load_llm(lore._context.settings.llm)
    for hit in lore.export():
        articles[hit.doc_id.partition("/")[2]].append(hit)
    tickets = {row["_id"]: row["text"] for row in read_lines(arguments.folder / "tickets.jsonl")}
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in read_lines(arguments.folder / "graded.jsonl"):
        is_wanted = row["system"] in (arguments.system or [row["system"]])
        if row["system"] == "quoted" or not (is_wanted and row["articles"]):
            continue
        reply = row["draft"].replace(AnswerSettings().sign_off, "")
        cited = [articles[name] for name in row["articles"]]
        sources = [Source(hits[0], tuple(hits), text_of(hits)) for hits in cited]
        statements, ticket = parse_reply(reply), tickets[row["_id"]]
        grounds = Grounds(reply, [source.text for source in sources], ticket=ticket)
        faults = local_faults(statements, grounds)
        if model:
            writing = Writing(
                (), sources, section("ticket", ticket), reply, "answer", False, statements
            )
            verdict = result_of(checked(model, writing, grounds))
            counts[row["system"], row["grade"]]["sure"] += verdict.is_sure
        outcome = "doubted" if faults else "passed"
        outcome = "proven faulty" if any(fault.is_proven for fault in faults) else outcome
        counts[row["system"], row["grade"]][outcome] += 1
        for fault in faults if arguments.show else ():
            said = "" if fault.place is None else statements[fault.place].text
            print(f"{row['system']} {row['grade']} {row['_id']}: {said!r}: {fault}")
    for (system, grade), count in sorted(counts.items()):
        print(f"{system}, {grade}: {dict(count.most_common())}")


if __name__ == "__main__":
    main()
