"""A folder of 10,000 real files: syncing it again, and asking it questions."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.speed.measuring import CASELORE, Figure, Setup, run, serving

_FILES = 10_000
_REPEATS = 5
_QUESTIONS = 40


def resync(setup: Setup) -> Iterator[Figure]:
    folder, home = setup.work / "files" / "articles", setup.work / "files" / "home"
    shutil.rmtree(folder.parent, ignore_errors=True)
    documents = [document for document in setup.corpus.corpus() if document["text"].strip()]
    for number, document in enumerate(documents[:_FILES]):
        file = folder / f"{number // 100}" / f"{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(document["text"])
    first = run(CASELORE, "ingest", folder, "--home", home, "--json", watch_memory=True)
    counts = json.loads(first.output)
    name = f"Peak memory, ingest of {counts['added']:,} files ({counts['embedded']:,} chunks)"
    yield Figure(name, "MB", first.peak_mb)

    def sync(edit: int | None) -> float:
        if edit is not None:
            with (folder / "0" / f"{edit}.txt").open("a") as file:
                file.write("\n\nThis paragraph is new.")
        done = run(CASELORE, "ingest", "--home", home, "--json")
        assert json.loads(done.output)["changed"] == (edit is not None)
        return done.seconds

    unchanged = median(sync(None) for _ in range(_REPEATS))
    yield Figure("Unchanged run", "s", unchanged, first.seconds, 100)
    yield Figure("One file edited", "s", median(map(sync, range(_REPEATS))), first.seconds, 50)


def real_home(setup: Setup) -> Path:
    """The home that `resync` leaves behind."""
    home = setup.work / "files" / "home"
    if not (home / "current.json").exists():
        list(resync(setup))
    return home


def queries(setup: Setup) -> Iterator[Figure]:
    home = real_home(setup)
    questions = [query["text"] for query in setup.corpus.labelled_queries()[:_QUESTIONS]]
    cold = [run(CASELORE, "search", text, "--home", home).seconds for text in questions[:_REPEATS]]
    imports = [run(sys.executable, "-c", "import sentence_transformers") for _ in range(_REPEATS)]
    yield Figure("Cold search", "s", median(cold), median(done.seconds for done in imports), 5)
    with serving(home) as server:
        reranked = server.median_ms("/v1/search", [{"query": q, "rerank": True} for q in questions])
        quoted = server.median_ms("/v1/ask", [{"question": text} for text in questions])
    yield Figure("Quoted answer over HTTP", "ms", quoted, reranked, 1)
