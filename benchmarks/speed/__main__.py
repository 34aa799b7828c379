"""Run the speed benchmarks and print each ratio beside its target."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from benchmarks.public_sets import PublicSet
from benchmarks.speed import alternatives, cluster, embedding, scale
from benchmarks.speed.chart import draw_chart
from benchmarks.speed.measuring import Figure, Setup

BENCHMARKS = {
    "ingest": embedding.speed,
    "precision": embedding.precision,
    "100000": scale.hundred_thousand,
    "million": scale.million,
    "dask": cluster.measure,
    "llamaindex": alternatives.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a BEIR folder of 10,000 documents or more")
    parser.add_argument("--labelled", type=Path, nargs="+", help="smaller BEIR sets, for nDCG@10")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    arguments = parser.parse_args()
    labelled = [PublicSet(folder) for folder in arguments.labelled or [arguments.corpus]]
    setup = Setup(PublicSet(arguments.corpus), labelled, arguments.work.resolve())
    setup.work.mkdir(parents=True, exist_ok=True)
    record = setup.work / "figures.json"
    figures = json.loads(record.read_text()) if record.exists() else {}
    for name in arguments.only:
        figures[name] = []
        for figure in BENCHMARKS[name](setup):
            print(figure, flush=True)
            figures[name].append(asdict(figure))
        record.write_text(json.dumps(figures, indent=1))
    measured = [Figure(**figure) for name in BENCHMARKS for figure in figures.get(name, ())]
    (setup.work / "speed.svg").write_text(draw_chart(measured))
    print(f"The figures and their chart are in {setup.work}.")


if __name__ == "__main__":  # Dask's workers import this file again
    main()
