import pytest

from caselore import CaseloreError, RefusedError
from caselore.core.home import Home
from caselore.core.settings.editing import edit_settings
from caselore.pipelines.repair import repair

from support.commands import command, command_json
from support.homes import write_files
from support.operations import SECRET, edit, kept_snapshots, make_internal, passages, stored_text

pytestmark = pytest.mark.slow


def test_rollback_holds_scheduled_publishing_until_it_is_resumed(small, articles, home):
    first = small.status()["snapshot"]
    edit(articles / "rota.md", "Printing needs a wombat.")
    small.ingest()
    assert command_json("rollback") == {"snapshot": first, "held": True}
    assert small.search("wombat", mode="bm25") == []
    assert "--resume" in command("ingest", "--scheduled")
    assert (small.status()["snapshot"], small.status()["last_run"]["outcome"]) == (first, "held")
    assert small.resume()
    assert small.ingest(scheduled=True).published


def test_a_hold_outlasts_a_lost_pointer_and_a_restore(small, articles, home, tmp_path):
    def is_held_after_repair():
        (home / "current.json").write_text("{")
        assert repair(Home(home)).whole
        return small.status()["held"]

    file = small.backup(tmp_path / "b.zip")
    edit(articles / "rota.md", "wombat")
    small.ingest()
    small.rollback()
    assert is_held_after_repair()
    small.restore(file)
    assert not small.ingest(scheduled=True).published
    small.resume()
    assert not is_held_after_repair()


def test_ingest_by_hand_publishes_during_a_hold_and_leaves_it_on(small, articles):
    edit(articles / "rota.md", "wombat")
    small.ingest()
    small.rollback()
    assert small.ingest().published
    assert small.status()["held"]


def test_rollback_without_an_earlier_snapshot_changes_nothing(small):
    with pytest.raises(CaseloreError, match="no earlier snapshot"):
        small.rollback()
    assert (small.status()["documents"], small.status()["held"]) == (4, False)


@pytest.mark.parametrize("damaged", [0, 1])
def test_one_damaged_snapshot_does_not_block_the_home(small, articles, home, damaged):
    edit(articles / "rota.md", "wombat")
    small.ingest()
    kept = kept_snapshots(home)
    (home / "snapshots" / kept.pop(damaged) / "knowledge.duckdb").write_bytes(b"noise")
    if damaged == 0:
        with pytest.raises(CaseloreError, match=r"caselore (rollback|repair)"):
            small.ingest()
    small.rollback() if damaged == 0 else small.ingest()
    assert (kept_snapshots(home), len(passages(home))) == (kept, 4)


@pytest.mark.parametrize("new_name", ["vault.md", "staff-vault.md"])
def test_document_made_internal_stays_so_through_a_rollback(small, articles, home, new_name):
    make_internal((articles / "vault.md").rename(articles / new_name))
    small.ingest()
    small.rollback()
    audiences = {doc_id: hit.audience for doc_id, hit in passages(home).items()}
    assert (audiences["help/vault.md"], audiences["help/rota.md"]) == ("internal", "public")


def test_document_made_internal_in_a_refused_run_stays_so_until_its_source_says(
    small, articles, home
):
    saved = {file: file.read_text() for file in articles.iterdir()}
    for file in saved:
        make_internal(file) if file.name == "vault.md" else file.unlink()
    with pytest.raises(RefusedError):
        small.ingest()
    assert passages(home)["help/vault.md"].audience == "internal"
    assert passages(home)["help/rota.md"].audience == "public"

    for file, text in saved.items():  # the last good version of the vault is the public one
        file.write_text("" if file.name == "vault.md" else text)
    assert small.ingest().failed
    assert passages(home)["help/vault.md"].audience == "internal"

    (articles / "vault.md").write_text(saved[articles / "vault.md"])
    small.ingest()
    assert passages(home)["help/vault.md"].audience == "public"


def test_a_removed_source_stays_removed_through_a_rollback(small, home, tmp_path):
    small.ingest(write_files(tmp_path / "notes", {"a.md": "Feed the wombat."}))
    small.remove_source("notes")
    small.rollback()
    assert "notes/a.md" not in passages(home)
    assert not small.ingest().published


def test_rollback_brings_back_what_was_deleted_but_not_what_was_excluded(small, articles, home):
    edit_settings(Home(home), {("sources", "help", "exclude"): ["vault.*"]})
    (articles / "rota.md").unlink()
    small.ingest()
    small.rollback()
    assert set(passages(home)) == {"help/kiosk.md", "help/refunds.md", "help/rota.md"}
    assert SECRET not in stored_text(home)
    edit_settings(Home(home), {("sources", "help", "exclude"): None})
    assert small.ingest().added == 1


def test_an_exclusion_holds_for_what_was_deleted_or_backed_up_before_it_took_effect(
    small, articles, home, tmp_path
):
    (articles / "vault.md").unlink()
    edit_settings(Home(home), {("sources", "help", "exclude"): ["rota.md"]})
    file = small.backup(tmp_path / "b.zip")
    small.ingest()
    edit_settings(Home(home), {("sources", "help", "exclude"): ["rota.md", "vault.md"]})
    small.rollback()
    assert set(passages(home)) == {"help/kiosk.md", "help/refunds.md"}
    edit_settings(Home(home), {("sources", "help", "exclude"): ["rota.md"]})
    small.restore(file)
    assert set(passages(home)) == {"help/kiosk.md", "help/refunds.md", "help/vault.md"}
