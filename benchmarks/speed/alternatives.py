"""Caselore against stock LlamaIndex hybrid search, which runs in an environment of its own."""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.public_sets import write_lines
from benchmarks.speed.embedding import ndcg, rankings
from benchmarks.speed.measuring import Figure, Setup, median_ms, run
from caselore import Caselore
from caselore.core.settings.retrieval import EmbeddingSettings

_HERE = Path(__file__).parent
_ENCODERS = {
    "MiniLM": "sentence-transformers/all-MiniLM-L6-v2",
    "our encoder": EmbeddingSettings().model,
}


def measure(setup: Setup) -> Iterator[Figure]:
    python = _environment(setup.work / "llamaindex-venv")
    for public in setup.labelled:
        place = setup.work / "llamaindex" / public.folder.name
        shutil.rmtree(place, ignore_errors=True)
        asked = public.labelled_queries()
        corpus = write_lines(place / "corpus.jsonl", public.corpus())
        queries = write_lines(place / "queries.jsonl", asked)
        lore, started = Caselore(place / "home"), time.perf_counter()
        lore.ingest(corpus)
        ingest = time.perf_counter() - started
        query = median_ms(lore.search, [row["text"] for row in asked])
        quality = ndcg(public, rankings(lore, public, "hybrid"))
        for label, model in _ENCODERS.items():
            done = run(python, "-P", _HERE / "stock_llamaindex.py", corpus, queries, model)
            theirs = json.loads(done.output.splitlines()[-1])
            against = f"{public.folder.name}, LlamaIndex with {label}"
            target = 1 if model == EmbeddingSettings().model else None
            their_quality = ndcg(public, theirs["rankings"])
            yield Figure(f"nDCG@10, {against}", "", quality, their_quality, target, True)
            yield Figure(f"Ingest, {against}", "s", ingest, theirs["ingest_seconds"], target)
            yield Figure(f"Query, {against}", "ms", query, theirs["query_ms"], target)


def _environment(folder: Path) -> Path:
    if not (folder / "installed").exists():
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin" / "pip", "install", "-r", _HERE / "llamaindex-requirements.txt")
        (folder / "installed").touch()
    return folder / "bin" / "python"
