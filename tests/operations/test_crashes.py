import json
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from caselore import Caselore, CaseloreError

from support.homes import run, run_json, run_process, write_lines
from support.operations import edit, kept_snapshots, passages, run_killed

pytestmark = pytest.mark.slow


def is_tidy(home):
    stored = {folder.name for folder in (home / "snapshots").iterdir()}
    leftovers = [*home.glob("work/*"), *home.rglob("*.partial"), *home.glob("cache/*.sqlite*")]
    return stored == set(kept_snapshots(home)) and not leftovers


@pytest.mark.parametrize(
    ("after", "published", "embeds_again"),
    [
        ("caselore.pipelines.ingest:stage_source:1", False, 1),
        ("caselore.ingest.publish:dimensions_of:1", False, 0),  # as the writing starts
        ("caselore.ingest.publish:build_index:1", False, 0),
        ("caselore.ingest.publish:flush_to_disk:1", False, 0),  # moved in, but not live
        ("caselore.pipelines.ingest:publish:1", True, 0),
    ],
)
def test_killed_run_leaves_a_whole_snapshot_and_the_next_clears_up(
    small, articles, home, after, published, embeds_again
):
    edit(articles / "rota.md", "Printing needs a wombat.")
    run_killed(after, "ingest")
    assert len(passages(home)) == 4
    assert bool(small.search("wombat", mode="bm25")) == published
    assert small.status()["last_run"]["outcome"] == "interrupted"
    assert small.ingest().embedded == embeds_again
    assert small.search("wombat", mode="bm25")
    assert is_tidy(home)


def test_first_run_killed_while_embedding_does_not_embed_twice(home, kb):
    rows = [{"_id": str(n), "title": f"Error {n}", "text": f"Do step {n}."} for n in range(300)]
    corpus = write_lines(kb / "corpus.jsonl", rows)
    run_killed("caselore.ingest.embed:_look_up:3", "ingest", corpus)  # before the third batch
    assert Caselore(home).status()["snapshot"] is None
    result = Caselore(home).ingest()
    assert result.added == 300
    assert 0 < result.embedded < 300


@pytest.mark.parametrize("limit", [100, 20_000, 300_000])
def test_run_that_cannot_write_says_so_and_leaves_the_live_snapshot(small, articles, home, limit):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    before = kept_snapshots(home)
    edit(articles / "rota.md", "Printing needs a wombat.")
    assert "free some disk space" in run_process("ingest", code=1, preexec_fn=no_room).stderr
    assert (kept_snapshots(home), len(passages(home))) == (before, 4)
    assert small.ingest().changed == 1
    assert is_tidy(home)


def test_second_ingest_is_refused_or_waits_and_a_dead_runs_lock_does_not_block(small, home):
    script = """if True:
        from caselore.core.home import Home
        from caselore.ingest.publish import ingest_lock
        with ingest_lock(Home.find(), 0):
            print(flush=True)
            input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    patient = Caselore(home, settings={"ingest": {"lock_wait_seconds": 120}})
    with subprocess.Popen([sys.executable, "-P", "-c", script], **pipes) as holder:
        holder.stdout.readline()
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(patient.ingest)
            try:
                assert "Another ingest" in run("ingest", code=1).stderr
                assert not waiting.done()
            finally:
                holder.kill()
            assert waiting.result().unchanged == 4


def test_old_snapshots_are_pruned_without_harming_an_open_reader(small, articles, home):
    reader = small.export()
    next(reader)
    first = kept_snapshots(home)[0]
    writer = Caselore(home, settings={"ingest": {"keep_snapshots": 2}})
    for word in ("wombat", "numbat"):
        edit(articles / "rota.md", word)
        writer.ingest()
    assert not (home / "snapshots" / first).exists()
    assert len(kept_snapshots(home)) == 2
    rest = [hit.text for hit in reader]
    assert len(rest) == 3
    assert "wombat" not in "".join(rest)


@pytest.mark.parametrize("store", ["pointer", "snapshot"])
def test_store_in_a_newer_format_is_refused_untouched(small, articles, home, tmp_path, store):
    backup = small.backup(tmp_path / "b.zip")
    edit(articles / "rota.md", "wombat")
    live = small.ingest().snapshot
    if store == "pointer":
        (home / "current.json").write_text(json.dumps({"format": 99, "live": live}))
    else:
        with duckdb.connect(str(home / "snapshots" / live / "knowledge.duckdb")) as db:
            db.execute("UPDATE meta SET value = '99' WHERE key = 'format'")

    def contents():
        return {f: f.read_bytes() for f in home.rglob("*") if f.is_file() and f.suffix != ".lock"}

    before, lore = contents(), Caselore(home)
    for action in (
        lore.ingest,
        lore.rollback,
        lambda: lore.forget("help/rota.md"),
        lambda: lore.restore(backup),
        lambda: lore.search("rota"),
    ):
        with pytest.raises(CaseloreError, match="format 99"):
            action()
    assert contents() == before


def test_failure_before_any_snapshot_shows_in_status(home, articles, webhook):
    settings = {"embedding": {"endpoint": f"{webhook.url}/v1"}}  # which returns no vectors
    with pytest.raises(CaseloreError, match="one vector for each text"):
        Caselore(home, settings=settings).ingest(articles)
    status = run_json("status")
    assert (status["snapshot"], status["documents"], status["stale"]) == (None, 0, True)
    assert "one vector for each text" in status["last_run"]["message"]
    assert status["sources"][0]["outcome"] == "failed"
    assert webhook.requests[-1].json["event"] == "failed"


def test_overdue_source_is_reported_once(small, home, webhook):
    assert not small.status(alert=True)["stale"]
    records = json.loads((home / "runs.json").read_text())
    records["sources"]["help"]["last_success"] = "2020-01-01T00:00:00Z"
    (home / "runs.json").write_text(json.dumps(records))
    assert "Stale: help" in run("status", "--check", code=1).stdout
    assert small.status(alert=True)["stale"]
    assert [(r.json["event"], r.json["sources"]) for r in webhook.requests] == [
        ("overdue", ["help"])
    ]
    small.ingest()
    assert not small.status()["stale"]
