"""Each kind of file in a home is damaged in each way."""

import ctypes
import json
import os
import shutil
from contextlib import closing, contextmanager
from fnmatch import fnmatch
from functools import cache

import pytest

from caselore import Caselore, CaseloreError
from caselore.core.files import write_state
from caselore.core.home import Home
from caselore.erasure.inventory import STORES
from caselore.pipelines.repair import repair, stops_serving
from caselore.server.keys import Keys

from support.commands import command
from support.homes import files_holding, write_files, write_lines
from support.memories import KEYWORDS_ONLY
from support.operations import ARTICLES, SECRET, edit, kept_snapshots, make_internal, passages
from support.serving import refusal, serving
from support.stores import WAYS, damage, settle
from support.waiting import wait_until

pytestmark = pytest.mark.slow

# What damage to each kind of file may cost. LIVE and OLDER stand for the two snapshots.
COSTS = {
    "caselore.toml": "nothing",
    "current.json": "nothing",
    "withdrawn.json": "nothing",
    "erasures.json": "nothing",
    "state.sqlite": "the state",
    "snapshots/LIVE/knowledge.duckdb": "the last edit",
}
# No question needs these, or they are made again at once.
DISPENSABLE = (
    *("snapshots/OLDER/knowledge.duckdb", "snapshots/LIVE/index-*/*", "recovery/caselore.toml"),
    *("runs.json", "losses.json", "gate.json", "labels/generated.json", "prefect/prefect.db"),
    *("reports/*/contents.json", "reports/*/summary.json"),
    *("cache/embeddings.sqlite", "cache/source-*.json", "cache/requests/*.json"),
)
KINDS = {*COSTS, *DISPENSABLE}
# Caselore never reads these back, or reads only whether they exist.
UNREAD = (
    *(
        "*.lock",
        "*.revoked",
        "*.partial",
        "work/*",
        "damaged/*",
        "recovery/has-*",
    ),
    *("reports/*/report.*", "reports/*/*.csv", "reports/*/*.txt", "reports/*/*.trec"),
    "state.sqlite-*",  # SQLite's own, which it checks and discards
    "qdrant/*",  # Qdrant's own
    "revisions.log",  # a restore passes over a damaged line, and reads the twin too
    "recovery/revisions.log",
)


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    """A home with a file of each kind, and one withdrawal of each kind made since its backup."""
    folder = tmp_path_factory.mktemp("furnished")
    home, kb = folder / "home", write_files(folder / "kb", ARTICLES)
    lore = Caselore(home, settings=KEYWORDS_ONLY | {"ingest": {"keep_snapshots": 2}})
    lore.ingest(kb, name="help", audience="public")
    lore.memory.add("acme", "They pay by invoice.")
    lore.memory.add("Quoll Cafe", "Numbatsson runs it.")
    with closing(Keys(Home(home))) as keys:
        secrets = {name: keys.create(name)[0] for name in ("ana", "leaver")}
        lore.backup(folder / "backup.zip")
        keys.revoke("leaver")
    lore.forget("help/vault.md")
    lore.memory.delete("Quoll Cafe")
    make_internal(kb / "rota.md")
    edit(kb / "kiosk.md", "wombat")
    lore.ingest()
    question = {"_id": "1", "text": "When is a refund paid?", "relevant": ["help/refunds.md"]}
    lore.evaluate(write_lines(folder / "questions.jsonl", [question]))
    settle(home)
    for name in ("labels", "prefect", "cache/requests"):
        (home / name).mkdir(exist_ok=True)
    write_state(home / "cache/requests/1.json", {})
    for name in ("gate.json", "losses.json", "labels/generated.json", "cache/source-1.json"):
        if not (home / name).exists():
            write_state(home / name, {})
    for name in ("cache/embeddings.sqlite", "prefect/prefect.db"):
        shutil.copy(home / "state.sqlite", home / name)
    return folder, secrets


@pytest.fixture
def whole(furnished, home):
    shutil.copytree(furnished[0] / "home", home, ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    return Home(home)


def pattern_of(kind, home):
    live, older = kept_snapshots(home)
    return kind.replace("LIVE", live).replace("OLDER", older)


def file_of(kind, home):
    return max(home.glob(pattern_of(kind, home)), key=lambda file: file.stat().st_size)


def what_is_served(home, secrets):
    """Each front door's view, or its message. Any other exception fails the test."""

    def keys():
        with closing(Keys(Home(home))) as stored:
            assert stored.ever_created()
            return [name for name, secret in secrets.items() if stored.find(secret)]

    @cache
    def lore():
        return Caselore(home, settings=KEYWORDS_ONLY)

    doors = {
        "public": lambda: sorted(h.doc_id for h in lore().export() if h.audience == "public"),
        "memories": lambda: lore().memory.namespaces(),
        "keys": keys,
    }
    served = {}
    for name, look in doors.items():
        try:
            served[name] = look()
        except CaseloreError as error:
            served[name] = error
    return served


SOUND = {"public": ["help/kiosk.md", "help/refunds.md"], "memories": {"acme": 1}, "keys": ["ana"]}


def test_every_kind_of_file_has_a_case(whole, home):
    cases = [*(pattern_of(kind, home) for kind in KINDS), "snapshots/*/index-*/*", *UNREAD]
    files = [str(file.relative_to(home)) for file in home.rglob("*") if file.is_file()]
    assert [name for name in files if not any(fnmatch(name, case) for case in cases)] == []
    listed = [pattern for store in STORES for pattern in store.files]
    assert [p for p in listed if not any(fnmatch(case, p) for case in cases)] == []
    assert repair(whole, dry_run=True).faults == ()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", COSTS)
def test_a_damaged_file_gives_a_working_home_or_names_its_remedy(whole, home, furnished, kind, way):
    file, live = file_of(kind, home), kept_snapshots(home)[0]
    damage(file, way)
    remains = [file.read_bytes()] if file.exists() else []
    for door, served in what_is_served(home, furnished[1]).items():
        if isinstance(served, CaseloreError):
            assert str(file.parent) in str(served) and "`caselore repair`" in str(served)
        else:
            assert served == SOUND[door]

    done = repair(whole)

    assert done.whole
    if (kind, way) != ("caselore.toml", "cut short"):  # half of it can be valid, like any edit
        assert [str(file).startswith(str(home / fault.file)) for fault in done.faults] == [True]
        assert [found.read_bytes() for found in whole.damaged.rglob(file.name)] == remains
    lost = {"memories": {}, "keys": []} if COSTS[kind] == "the state" else {}
    assert what_is_served(home, furnished[1]) == SOUND | lost
    assert (kept_snapshots(home)[0] == live) == (COSTS[kind] != "the last edit")


@pytest.mark.parametrize("way", WAYS)
def test_the_home_works_on_with_every_dispensable_file_damaged(whole, home, furnished, way):
    files = [file_of(kind, home) for kind in DISPENSABLE]
    for file in files:
        damage(file, way)
    assert what_is_served(home, furnished[1]) == SOUND

    assert repair(whole).whole
    if way != "missing":
        expected = {file.name for file in files if "index" not in file.parent.name}
        aside = {file.name for file in whole.damaged.rglob("*")}
        assert expected - aside <= ({"caselore.toml"} if way == "cut short" else set())
    assert repair(whole, dry_run=True).faults == ()


@contextmanager
def bound_by_permissions():
    """Root may write anything, so as root this thread gives that right up for a while."""
    if os.geteuid():
        yield
        return
    libc, header = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0)
    rights = (ctypes.c_uint32 * 6)()
    assert libc.capget(header, rights) == 0
    before = rights[0]
    rights[0] &= ~0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
    assert libc.capset(header, rights) == 0
    try:
        yield
    finally:
        rights[0] = before
        libc.capset(header, rights)


def test_an_unwritable_file_is_replaced_or_named(whole, home, tmp_path):
    """All at once, since Caselore replaces every file but its databases and its locks."""
    for kind in KINDS - {"state.sqlite"}:
        file_of(kind, home).chmod(0o400)
    lore = Caselore(home, settings=KEYWORDS_ONLY)
    with bound_by_permissions():
        lore.forget("help/refunds.md")
        assert "help/refunds.md" not in passages(home)


@pytest.mark.parametrize("name", ["state.sqlite", "withdrawals.lock", "."])
def test_what_cannot_be_written_is_named_with_its_remedy(whole, home, name):
    (home / name).chmod(0o500)
    with bound_by_permissions():
        with pytest.raises(CaseloreError, match="permissions"):
            Caselore(home, settings=KEYWORDS_ONLY).memory.delete("acme")
        faults = repair(whole).faults
    (home / name).chmod(0o700)
    assert f"chmod u+rwX {home / name}`" in "".join(fault.remedy for fault in faults)


@pytest.mark.parametrize("name", ["withdrawn.json", "erasures.json", "state.sqlite"])
def test_a_restore_over_a_damaged_file_undoes_no_withdrawal(whole, home, furnished, name):
    damage(home / name, "cut short")
    Caselore(home).restore(furnished[0] / "backup.zip")
    assert what_is_served(home, furnished[1]) == SOUND
    assert files_holding(home, SECRET) + files_holding(home, "Numbatsson") == []
    assert [file.name for file in whole.damaged.rglob(name)] == [name]


def test_with_the_record_lost_nothing_is_public_and_no_old_key_works(whole, home, furnished):
    for file in whole.ledger_files:
        file.unlink()
    assert all(isinstance(s, CaseloreError) for s in what_is_served(home, furnished[1]).values())
    assert not repair(whole, confirm=True).confirmed  # nobody has read the warning yet
    assert repair(whole, confirm=True).confirmed

    lore = Caselore(home)
    lore.restore(furnished[0] / "backup.zip")  # older than the loss, so it is in doubt again
    with closing(Keys(whole)) as keys:
        assert keys.find(keys.create("engineer")[0])
    served = what_is_served(home, furnished[1])
    assert served["public"] == [] and "leaver" not in served["keys"]
    with pytest.raises(CaseloreError, match=r"not known which documents.*repair --confirm"):
        lore.ingest()
    lore.forget("help/vault.md")
    assert repair(whole, confirm=True).whole
    lore.ingest()
    assert what_is_served(home, furnished[1])["public"] == SOUND["public"]


def test_no_earlier_key_works_until_a_lost_record_is_confirmed(whole, home, furnished):
    for file in whole.ledger_files:
        damage(file, "overwritten")
    assert not repair(whole).whole
    assert what_is_served(home, furnished[1]) == SOUND | {"public": [], "keys": []}
    assert stops_serving(whole)


def test_damage_in_the_middle_of_a_file_is_found_and_keeps_a_backup_from_being_made(
    whole, home, tmp_path
):
    for file in (home / "state.sqlite", file_of("snapshots/LIVE/knowledge.duckdb", home)):
        data = file.read_bytes()
        middle = data.index(b"pay by invoice" if file.suffix == ".sqlite" else b"help/refunds.md")
        start = middle - middle % 4096
        file.write_bytes(data[:start] + b"\xff" * 4096 + data[start + 4096 :])
    assert len(repair(whole, dry_run=True).faults) == 2
    with pytest.raises(CaseloreError, match="no backup was made"):
        Caselore(home).backup(tmp_path / "b.zip")


def test_erasure_reaches_the_files_that_were_set_aside(whole, home):
    state = home / "state.sqlite"
    state.write_bytes(b"noise" * 20 + state.read_bytes()[100:])
    for name in ("cache/embeddings.sqlite", "prefect/prefect.db"):  # copies of it, in this home
        (home / name).unlink()
    repair(whole)
    assert files_holding(whole.damaged, "pay by invoice")
    assert Caselore(home).memory.erase("acme").stores == {"damaged_files": 1}
    assert files_holding(home, "pay by invoice") == []


def test_the_commands_and_the_server_notice_damage(whole, home, furnished, webhook):
    with serving(home) as server:
        command("status", "--check")
        (home / "state.sqlite").unlink()
        ana = server.client(furnished[1]["ana"])
        assert refusal(ana.get("/v1/me")) == (503, "damaged")
        wait_until(lambda: server.anyone.get("/readyz").status_code == 503, 30)
        assert "state.sqlite is missing" in command("status", "--check", code=1)
        assert "state.sqlite is missing" in json.dumps(webhook.requests[0].json)
        assert "To do" in command("repair", "--dry-run", code=1)
        assert not (home / "state.sqlite").exists()

        assert "Done" in command("repair")
        assert [client.get("/v1/me").status_code for client in (ana, server.anyone)] == [401, 401]
        assert server.user("ben").get("/v1/me").json()["user"] == "ben"
        server.wait_until_ready()
