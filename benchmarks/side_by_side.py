"""Time this checkout beside an earlier release, in wall time and in CPU time.

    python -m benchmarks.side_by_side EARLIER_CHECKOUT CORPUS

Both need a .venv (`make install`). CORPUS is a BEIR folder. The releases take turns, so that a
busy machine slows both alike.
"""

import argparse
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import duckdb
import psutil

from benchmarks.public_sets import PublicSet, write_lines
from benchmarks.speed.measuring import Run, run, serving

HERE = Path(__file__).resolve().parent
_SEED, _CHARACTERS = 10_000, 1200
_INGESTED, _QUESTIONS = 300, 60


@dataclass(frozen=True)
class Release:
    name: str
    checkout: Path

    def program(self, name: str) -> Path:
        return self.checkout / ".venv" / "bin" / name


@dataclass(frozen=True)
class Trial:
    releases: list[Release]
    corpus: PublicSet
    work: Path
    repeats: int
    sizes: tuple[int, ...]


def times(runs: list[Run]) -> tuple[float, float]:
    return median(done.seconds for done in runs), median(done.cpu_seconds for done in runs)


def shown(runs: list[Run]) -> str:
    return "{:.2f} s, {:.2f} s of CPU".format(*times(runs))


def ratio(label: str, runs: list[Run], others: list[Run], most: float) -> str:
    wall, cpu = (ours / theirs for ours, theirs in zip(times(runs), times(others), strict=True))
    verdict = "met" if max(wall, cpu) <= most else "MISSED"
    return f"{label}: {wall:.2f} in wall time, {cpu:.2f} in CPU time (at most {most}: {verdict})"


def compared(label: str, runs: dict[str, list[Run]], most: float) -> Iterator[str]:
    yield from (f"{label}, {name}: {shown(own)}" for name, own in runs.items())
    if len(runs) > 1:
        yield ratio(f"{label}, this over earlier", runs["this"], runs["earlier"], most)


def first_run(trial: Trial) -> Iterator[str]:
    """`make demo` in a fresh clone: with empty caches, then with the caches that that filled."""
    for release in trial.releases:
        place = trial.work / f"demo-{release.name}"
        shutil.rmtree(place, ignore_errors=True)
        caches = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "HF_HOME", "CASELORE_CACHE", "PREFECT_HOME")
        variables = [f"{name}={place / 'caches' / name}" for name in caches]
        for state in ("cold", "warm"):
            clone = place / "clone"
            shutil.rmtree(clone, ignore_errors=True)
            run("git", "clone", release.checkout, clone)
            done = run("env", *variables, "make", "-C", clone, "demo")
            yield f"make demo, {state}, {release.name}: {shown([done])}"
        packages = len(list(clone.glob(".venv/lib/*/site-packages/*.dist-info")))
        models = [place / "caches" / name for name in ("HF_HOME", "CASELORE_CACHE")]
        installed, cached = (
            run("du", "-smc", *folders).output.split()[-2] for folders in ([clone], models)
        )
        yield f"{release.name}: {packages} packages, {installed} MB, and {cached} MB of models"


def demo(trial: Trial) -> Iterator[str]:
    """`caselore demo`, once it is installed and has its model."""
    runs: dict[str, list[Run]] = {release.name: [] for release in trial.releases}
    for _ in range(trial.repeats):
        for release in trial.releases:
            runs[release.name].append(run(release.program("caselore"), "demo"))
    yield from compared("caselore demo", runs, 1)


def large_home(trial: Trial, release: Release, size: int) -> Path:
    """A home with one real article beside `size` chunks of real text and random vectors.

    The first 10,000 go through an ingest. A larger home holds copies of those rows, under new ids.
    """
    place, caselore = trial.work / f"{release.name}-{size}", release.program("caselore")
    home, article = place / "home", place / "help" / "refunds.md"
    if (place / "built").exists():
        return home
    shutil.rmtree(place, ignore_errors=True)
    if size == _SEED:
        texts = [r["text"][:_CHARACTERS] for r in trial.corpus.corpus() if r["text"][_CHARACTERS:]]
        rows = ({"_id": f"d{n}", "text": f"{text} Ref {n}"} for n, text in enumerate(cycle(texts)))
        corpus = write_lines(place / "corpus.jsonl", list(islice(rows, size)))
        run(release.program("python"), "-P", HERE / "speed" / "random_vectors.py", corpus, home)
    else:
        shutil.copytree(large_home(trial, release, _SEED), home)
        run(caselore, "sources", "remove", "help", "--home", home)
        multiply(home, size // _SEED)
        run(caselore, "search", "This builds the index.", "--home", home)
    article.parent.mkdir()
    article.write_text("# Refunds\n\nA refund takes 10 days.")
    run(caselore, "ingest", article.parent, "--home", home)
    (place / "built").touch()
    return home


def multiply(home: Path, factor: int) -> None:
    folder = home / "snapshots" / json.loads((home / "current.json").read_text())["snapshots"][0]
    for index in folder.glob("index-*"):
        shutil.rmtree(index)
    with duckdb.connect() as db:
        db.execute(f"ATTACH '{folder}/knowledge.duckdb' AS s (ROW_GROUP_SIZE 16384); USE s")
        for table, renamed in {
            "records": "replace(document, doc_id, $1 || doc_id) AS document",
            "documents": "title AS title",
            "chunks": "$1 || chunk_id AS chunk_id, md5($1 || digest) AS digest",
        }.items():
            sql = f"""INSERT INTO {table} SELECT * REPLACE ($1 || doc_id AS doc_id, {renamed})
                      FROM {table} WHERE doc_id < 'e'"""
            for copy in range(1, factor):
                db.execute(sql, [f"e{copy:03}"])
        [(stored,)] = db.sql("SELECT value FROM meta WHERE key = 'manifest'").fetchall()
        manifest = json.loads(stored)
        manifest |= {name: manifest[name] * factor for name in ("documents", "chunks")}
        db.execute("UPDATE meta SET value = ? WHERE key = 'manifest'", [json.dumps(manifest)])
        db.execute("CHECKPOINT s")


def publish_an_edit(release: Release, home: Path) -> Run:
    text = f"# Refunds\n\nA refund takes 10 days. Quote the code {os.urandom(4).hex()}."
    (home.parent / "help" / "refunds.md").write_text(text)
    flags = ("--name", "help", "--home", home, "--json")
    done = run(release.program("caselore"), "ingest", *flags, watch_memory=True)
    result = json.loads(done.output)
    assert (result["changed"], result["embedded"], result["published"]) == (1, 1, True), result
    return done


def publish(trial: Trial) -> Iterator[str]:
    sizes = trial.sizes
    homes = {(r, size): large_home(trial, r, size) for r in trial.releases for size in sizes}
    runs: dict[tuple[Release, int], list[Run]] = {key: [] for key in homes}
    for _ in range(trial.repeats):
        for key, home in homes.items():
            runs[key].append(publish_an_edit(key[0], home))
    for (release, size), own in runs.items():
        peak = max(done.peak_mb for done in own)
        yield f"One edit beside {size:,} chunks, {release.name}: {shown(own)}, {peak:.0f} MB"
    for release in trial.releases if len(sizes) > 1 else ():
        small, large = runs[release, sizes[0]], runs[release, sizes[1]]
        yield ratio(f"{sizes[1]:,} over {sizes[0]:,}, {release.name}", large, small, 2.5)


def ingest(trial: Trial) -> Iterator[str]:
    """A whole ingest of Markdown files, with the real encoder."""
    folder = trial.work / "articles"
    folder.mkdir(exist_ok=True)
    for number, row in enumerate(trial.corpus.corpus()[:_INGESTED]):
        (folder / f"{number}.md").write_text(f"# {row['title'] or number}\n\n{row['text']}")
    runs: dict[str, list[Run]] = {release.name: [] for release in trial.releases}
    for _ in range(trial.repeats):
        for release in trial.releases:
            home = trial.work / f"ingest-{release.name}"
            shutil.rmtree(home, ignore_errors=True)
            done = run(release.program("caselore"), "ingest", folder, "--home", home)
            runs[release.name].append(done)
    yield from compared(f"A whole ingest of {_INGESTED} files", runs, 1.2)


def search(trial: Trial) -> Iterator[str]:
    bodies = [{"query": query["text"]} for query in trial.corpus.labelled_queries()[:_QUESTIONS]]
    for size in trial.sizes:
        runs: dict[str, list[Run]] = {release.name: [] for release in trial.releases}
        with ExitStack() as stack:
            servers = {
                r.name: stack.enter_context(
                    serving(large_home(trial, r, size), command=r.program("caselore"))
                )
                for r in trial.releases
            }
            for _ in range(trial.repeats):
                for name, server in servers.items():
                    before = sum(psutil.Process(server.pid).cpu_times()[:2])
                    seconds = server.median_ms("/v1/search", bodies)  # a thousand searches' worth
                    used = sum(psutil.Process(server.pid).cpu_times()[:2]) - before
                    runs[name].append(Run(seconds, 1000 * used / (len(bodies) + 1), 0, ""))
        yield from compared(f"1,000 searches over HTTP, {size:,} chunks", runs, 1.5)


PARTS: dict[str, Callable[[Trial], Iterator[str]]] = {
    "first-run": first_run,
    "demo": demo,
    "publish": publish,
    "million": lambda trial: publish(replace(trial, sizes=(1_000_000,))),
    "ingest": ingest,
    "search": search,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="a checkout of the earlier release")
    parser.add_argument("corpus", type=Path, help="a BEIR folder")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--release", choices=("earlier", "this"), help="measure this one alone")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000], help="in chunks")
    parser.add_argument("--work", type=Path, default=Path("build/side-by-side"))
    given = parser.parse_args()
    both = (Release("earlier", given.earlier.resolve()), Release("this", HERE.parent))
    releases = [release for release in both if given.release in (None, release.name)]
    given.work.mkdir(parents=True, exist_ok=True)
    trial = Trial(
        releases, PublicSet(given.corpus), given.work.resolve(), given.repeats, tuple(given.sizes)
    )
    for name in given.only:
        for line in PARTS[name](trial):
            print(line, flush=True)


if __name__ == "__main__":
    main()
