"""A server that keeps running while its snapshot is damaged, or its disk is full."""

import asyncio
import os
import resource
import shutil
import subprocess

import pytest
from mcp import Client

from caselore import Caselore, readiness
from caselore.core.errors import DamagedError
from caselore.core.home import Home
from caselore.mcp_server import create_server
from caselore.retrieval import index
from caselore.server.keys import Keys
from caselore.state.ledger import Ledger

from support.homes import COMMAND
from support.operations import edit, kept_snapshots
from support.serving import refusal, serving, serving_process
from support.stores import settle
from support.waiting import wait_until

pytestmark = pytest.mark.slow

QUESTION = "When does a refund reach the card?"


def live_file(home, name):
    return next((home / "snapshots" / kept_snapshots(home)[0]).rglob(name))


def overwrite(file, old, new):
    """In place, and with no sign of it in the file's times, as a failing disk does."""
    status = file.stat()
    with file.open("r+b") as opened:
        opened.seek(file.read_bytes().index(old))
        opened.write(new)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def spoil(home, name):
    whole = live_file(home, name).read_bytes()
    overwrite(live_file(home, name), whole, whole[:-16] + bytes(~b & 255 for b in whole[-16:]))


@pytest.mark.parametrize("damage", [b"nine", bytes(40)])
def test_a_changed_passage_is_never_served_and_mends_itself(small, home, monkeypatch, damage):
    monkeypatch.setattr(index, "_ALWAYS_CHECKED_BYTES", 0)  # as in a large home
    overwrite(live_file(home, "main.chunks.jsonl"), b"five working", damage)

    with pytest.raises(DamagedError):
        small.search(QUESTION)
    assert "five working days" in small.search(QUESTION)[0].text


def test_the_server_verifies_large_files_before_it_is_ready_and_again_later(
    small, home, monkeypatch
):
    monkeypatch.setattr(index, "_ALWAYS_CHECKED_BYTES", 0)
    folder = live_file(home, index.INDEX_FOLDER).parent

    def found(client):
        asked = (client.ok("search", query=QUESTION, mode=mode) for mode in ("vector", "bm25"))
        return [[hit["doc_id"] for hit in reply["hits"]] for reply in asked]

    spoil(home, "main.f32")
    small.search(QUESTION)  # a command does not wait for the check
    assert not index.index_is_whole(folder, thorough=True)
    with serving(home) as server:
        assert index.index_is_whole(folder, thorough=True)
        before = found(server.anyone)
        for name in ("main.i8", "main.counts.npy"):
            spoil(home, name)
            with monkeypatch.context() as sooner:
                sooner.setattr(readiness, "_VERIFY_SECONDS", 0)
                wait_until(lambda: index.index_is_whole(folder, thorough=True), 30)
            assert found(server.anyone) == before


def test_the_mcp_server_verifies_its_index_again_too(small, home, monkeypatch):
    monkeypatch.setattr(readiness, "_VERIFY_SECONDS", 0)
    monkeypatch.setattr(readiness, "_POLL_SECONDS", 0.02)
    folder = live_file(home, index.INDEX_FOLDER).parent

    async def session():
        async with Client(create_server(small, user=None, public_only=True)) as client:
            arguments = {"query": QUESTION, "mode": "vector"}
            before = (await client.call_tool("search", arguments)).structured_content
            spoil(home, "main.f32")
            wait_until(lambda: index.index_is_whole(folder, thorough=True), 10)
            assert (await client.call_tool("search", arguments)).structured_content == before

    asyncio.run(session())


def test_the_server_notices_damage_and_picks_up_a_repair(small, home, articles):
    edit(articles / "kiosk.md", "wombat")
    small.ingest()
    with serving(home) as server:
        lines = live_file(home, "main.chunks.jsonl")
        overwrite(lines, b"five working", b"nine")
        lines.touch()
        wait_until(lambda: lines.exists() and b"five working" in lines.read_bytes(), 30)
        assert "five working days" in server.anyone.ok("ask", question=QUESTION)["answer"]

        database = live_file(home, "knowledge.duckdb")
        overwrite(database, b"help/refunds.md", b"\xff" * 15)
        database.touch()
        wait_until(lambda: server.anyone.get("/readyz").status_code == 503, 30)
        assert refusal(server.anyone.get("/readyz")) == (503, "damaged")

        assert small.repair().whole
        server.wait_until_ready()
        assert server.anyone.ok("ask", question=QUESTION)["answered"]


def test_on_a_full_disk_answers_go_on_and_a_key_can_be_revoked(small, home, tmp_path):
    with serving_process(home) as server:
        ada, dana = server.user("ada", role="admin"), server.user("dana")
        dana.ok("ask", question=QUESTION, conversation="1")
        leaver, key = server.keys.create("leaver")
        unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))

        for more in ({}, {"reply": True}, {"conversation": "1", "namespaces": ["acme"]}):
            assert "five working days" in dana.ok("ask", question=QUESTION, **more)["answer"]
        assert server.anyone.get("/readyz").status_code == 200
        assert refusal(ada.call("admin/keys", name="eli")) == (503, "storage_unavailable")
        assert ada.delete(f"/v1/admin/keys/{key.id}").json() == {"revoked": 1}
        assert server.client(leaver).get("/v1/me").status_code == 401
        assert small.usage().questions == 1

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
        dana.ok("ask", question=QUESTION)
        assert small.usage().questions == 2
    small.ingest()
    assert key.id in Ledger.load(Home(home)).revoked_keys


_ON_A_FULL_DISK = """
set -e
mount -t tmpfs -o size=24m none "$CASELORE_HOME"
cp -a "$1"/. "$CASELORE_HOME"
cat /dev/zero > "$CASELORE_HOME/filler.partial" || true
"$0" keys revoke leaver
"$0" ask "When does a refund reach the card?"
"$0" backup "$2"
"$0" repair || true
"""


def test_commands_on_a_full_file_system(small, home, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("This account cannot mount a file system of its own.")
    keys = Keys(Home(home))
    secrets = [keys.create(name)[0] for name in ("dana", "leaver")]
    keys.close()
    small.ask(QUESTION)
    (disk := tmp_path / "disk").mkdir()
    settle(home)
    copy = shutil.copytree(home, tmp_path / "copy", ignore=shutil.ignore_patterns("*-wal", "*-shm"))

    done = subprocess.run(
        [*private, "sh", "-c", _ON_A_FULL_DISK, COMMAND, copy, tmp_path / "backup.zip"],
        env=os.environ | {"CASELORE_HOME": str(disk)},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert "five working days" in done.stdout and "is on a full disk" in done.stdout
    Caselore(new := tmp_path / "new").restore(tmp_path / "backup.zip")
    assert [bool(Keys(Home(new)).find(secret)) for secret in secrets] == [True, False]
