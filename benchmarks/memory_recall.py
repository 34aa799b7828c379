"""Evidence recall@10 of memory search on LoCoMo: python benchmarks/memory_recall.py FOLDER.

The folder is in BEIR's layout. Turns carry `conversation` and `session`; queries carry
`conversation` and `category`.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from caselore import Caselore

UNANSWERABLE = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    turns, queries = (
        [json.loads(line) for line in (folder / name).read_bytes().splitlines()]
        for name in ("corpus.jsonl", "queries.jsonl")
    )
    evidence, records = defaultdict(set), defaultdict(list)
    for line in (folder / "qrels" / "test.tsv").read_text().splitlines()[1:]:
        query_id, turn_id, _ = line.split("\t")
        evidence[query_id].add(turn_id)
    for turn in turns:
        record = {"id": turn["_id"], "text": turn["text"], "conversation": turn["session"]}
        records[turn["conversation"]].append(record)
    asked = [q for q in queries if q["category"] != UNANSWERABLE and evidence[q["_id"]]]

    with tempfile.TemporaryDirectory() as home:
        memory = Caselore(home).memory
        for namespace, rows in records.items():
            memory.import_records(namespace, rows)
        for mode in ("bm25", "vector", "hybrid"):
            recalls = []
            for query in asked:
                found = {
                    m.id for m in memory.search(query["conversation"], query["text"], mode=mode)
                }
                recalls.append(len(found & evidence[query["_id"]]) / len(evidence[query["_id"]]))
            print(f"{mode:7} {mean(recalls):.3f} over {len(asked)} questions")


if __name__ == "__main__":
    main()
