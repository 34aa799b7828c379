"""Ingest and search at 100,000 and 1,000,000 chunks: time, recall and memory."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median

import duckdb

from benchmarks.public_sets import write_lines
from benchmarks.speed.embedding import baseline_seconds, own_seconds
from benchmarks.speed.measuring import CASELORE, Figure, Run, Setup, median_ms, run, serving
from caselore import Caselore

_PER_FILE = 5000
_WHOLE, _SHORT = 1200, 400  # characters; a million long chunks take too long to tokenise
_EMBEDDED = 256  # chunks, whose time is scaled up
_TIMED, _CHECKED = 100, 30
_SCAN = """
    SELECT doc_id FROM chunks {where}
    ORDER BY array_inner_product(vector, ?::FLOAT[{dimensions}]) DESC LIMIT 10
"""


def hundred_thousand(setup: Setup) -> Iterator[Figure]:
    return _measure(setup, 100_000, _WHOLE)


def million(setup: Setup) -> Iterator[Figure]:
    return _measure(setup, 1_000_000, _SHORT)


def _measure(setup: Setup, size: int, characters: int) -> Iterator[Figure]:
    documents = [row for row in setup.corpus.corpus() if len(row["text"]) >= characters]
    texts = [row["text"][:characters] for row in documents]
    home, built = _build(setup, size, texts)
    chunks = Caselore(home).status()["chunks"]
    sample = texts[:: len(texts) // _EMBEDDED][:_EMBEDDED]
    ours, theirs = (timed(sample) * size / len(sample) for timed in (own_seconds, baseline_seconds))
    rest = built.cpu_seconds  # nearly all on one core, so this is its time on an idle machine
    yield Figure(f"Ingest without embedding, {chunks:,} chunks", "s", rest)
    yield Figure(f"Ingest, {size:,} chunks (projected)", "s", rest + ours, theirs, 2)
    yield Figure(f"Peak memory, ingest of {size:,} chunks", "MB", built.peak_mb)
    unchanged = run(CASELORE, "ingest", "--home", home)
    yield Figure(f"Sync with no change, {size:,} chunks", "s", unchanged.seconds)
    cold = [run(CASELORE, "search", text[:60], "--home", home).seconds for text in sample[:3]]
    yield Figure(f"Search from the command line, {size:,} chunks", "s", median(cold))
    yield from _search(setup, home, f"{size:,}")


def _build(setup: Setup, size: int, texts: list[str]) -> tuple[Path, Run]:
    """Real passages, repeated, each with a serial number. A finished home is used again."""
    place = setup.work / f"scale-{size}"
    record = place / "built.json"
    if not record.exists():
        shutil.rmtree(place, ignore_errors=True)
        numbered = enumerate(cycle(texts))
        for file in range(size // _PER_FILE):
            rows = [
                {"_id": f"d{n}", "text": f"{text} Ref {n}", "shelf": n % 20}
                for n, text in islice(numbered, _PER_FILE)
            ]
            write_lines(place / "corpus" / f"{file}.jsonl", rows)
        real = Caselore(setup.work / "real-vectors" / "home")
        sample = [{**row, "text": row["text"][:_SHORT]} for row in setup.corpus.corpus()[::3]]
        real.ingest(write_lines(real.home.with_name("corpus.jsonl"), sample))
        arguments = (place / "corpus", place / "home", real.home)
        done = run(
            sys.executable, "-m", "benchmarks.speed.synthetic", *arguments, watch_memory=True
        )
        record.write_text(json.dumps(asdict(done)))
    return place / "home", Run(**json.loads(record.read_text()))


def _search(setup: Setup, home: Path, size: str) -> Iterator[Figure]:
    questions = [query["text"] for query in setup.corpus.labelled_queries()[:_TIMED]]
    with serving(home) as server:
        plain = server.median_ms("/v1/search", [{"query": text} for text in questions])
        narrowed = [{"query": text, "filter": {"shelf": "7"}} for text in questions]
        filtered = server.median_ms("/v1/search", narrowed)
        server.median_ms("/v1/ask", [{"question": text} for text in questions[:10]])
        peak = server.peak_mb()

    lore = Caselore(home)
    snapshot = lore._context.knowledge.snapshot
    vectors = snapshot.encoder.embed_queries(questions[:_CHECKED]).tolist()
    with duckdb.connect(
        home / "snapshots" / snapshot.id / "knowledge.duckdb", read_only=True
    ) as db:

        def scan(vector: list[float], where: str = "") -> set[str]:
            sql = _SCAN.format(where=where, dimensions=len(vector))
            return {doc_id for (doc_id,) in db.execute(sql, [vector]).fetchall()}

        scan(vectors[0])
        baseline = median_ms(scan, vectors)
        yield Figure(f"Hybrid search over HTTP, {size} chunks", "ms", plain, baseline, 4)
        yield Figure(f"The same with a filter, {size} chunks", "ms", filtered, baseline, 4)
        shelf = "SEMI JOIN (FROM documents WHERE (metadata ->> 'shelf') = '7') USING (doc_id)"
        for label, wanted, where in (("", None, ""), (", filtered", {"shelf": "7"}, shelf)):
            found = [lore.search(q, mode="vector", filter=wanted) for q in questions[:_CHECKED]]
            pairs = zip(found, vectors, strict=True)
            recall = mean(len({h.doc_id for h in hits} & scan(v, where)) / 10 for hits, v in pairs)
            name = f"Share of the exact top 10, {size} chunks{label}"
            yield Figure(name, "", recall, target=0.99, more_is_better=True)
    yield Figure(f"Peak memory, server at {size} chunks", "MB", peak)
