"""caselore.toml changes, or is halfway through a save, under a process that keeps running."""

import os
import time

import pytest

from caselore import Caselore, CaseloreError
from caselore.core.home import Home
from caselore.core.settings.editing import edit_settings
from caselore.core.settings.watching import SETTLE_SECONDS

from support.homes import write_files
from support.operations import edit
from support.serving import serving

pytestmark = pytest.mark.slow

RULES = "[redaction.patterns]\naccount = 'ACC-\\d+'\n\n[log]\nretention_days = 365"


def stored(lore):
    return lore.memory.add("acme", "Their account is ACC-4471.").text


def public(lore):
    return {hit.doc_id for hit in lore.export(filter={"audience": "public"})}


@pytest.mark.parametrize("cut_before", ["[sources", "audience", "[redaction", "65"])
def test_an_empty_or_half_written_file_changes_nothing(small, home, cut_before):
    file = home / "caselore.toml"
    edit(file, RULES)
    whole, articles = file.read_text(), public(small)

    file.write_text(whole[: whole.index(cut_before)])

    assert stored(small) == "Their account is [ACCOUNT]."
    assert small._context.settings.log.retention_days == 365
    assert public(small) == articles != set()


def write_long_ago(file, text):
    file.write_text(text)
    os.utime(file, (then := time.time() - SETTLE_SECONDS, then))


def test_a_deleted_last_table_goes_once_the_file_has_settled(small, home):
    file = home / "caselore.toml"
    edit(file, RULES)
    assert small._context.settings.log.retention_days == 365
    file.write_text(edited := f"# Edited\n{file.read_text().partition('[log]')[0]}")
    assert small._context.settings.log.retention_days == 365
    write_long_ago(file, edited)
    assert small._context.settings.log.retention_days != 365


def test_a_pattern_outlasts_any_cut_unless_the_file_says_that_it_ends_there(small, home):
    file = home / "caselore.toml"
    cut = f"# Edited, and cut short\n{file.read_text()}"
    edit(file, RULES)
    assert "ACC-4471" not in stored(small)
    write_long_ago(file, cut)

    for lore in small, Caselore(home):
        assert "ACC-4471" not in stored(lore)
        with pytest.raises(CaseloreError, match=r"lost its end.*`# end`.*caselore repair"):
            lore.ingest()
    write_long_ago(file, f"{cut}\n# end\n")
    assert "ACC-4471" in stored(small)
    write_long_ago(file, cut)
    assert "ACC-4471" in stored(Caselore(home))


def test_a_source_stays_internal_through_a_cut_and_repair_returns_the_file(small, home):
    file = home / "caselore.toml"
    file.write_text(whole := file.read_text().replace('"public"', '"internal"'))
    assert public(small) == set()

    for end in "audience", "[sources":
        write_long_ago(file, f"# Ours\n{whole.partition(end)[0]}")
        assert public(small) == public(Caselore(home)) == set()

    assert [(f.file, f.problem) for f in small.repair().faults] == [(file.name, "is cut short")]
    assert file.read_text() == whole
    small.ingest()


def test_a_backup_from_before_an_internal_source_is_not_taken_as_cut_short(small, home, tmp_path):
    backup = small.backup(tmp_path / "backup.zip")
    small.add_source("notes", write_files(tmp_path / "n", {"a.md": "# A"}), audience="internal")
    small.restore(backup)
    assert small.repair(dry_run=True).whole


def test_a_command_changes_the_settings_at_once_and_never_builds_on_a_lost_file(small, home):
    pattern = ("redaction", "patterns", "account")
    edit_settings(Home(home), {pattern: r"ACC-\d+"})
    assert "ACC-4471" not in stored(small)
    whole = (file := home / "caselore.toml").read_text()
    file.write_text("")
    assert "ACC-4471" not in stored(Caselore(home))
    with pytest.raises(CaseloreError, match=r"missing or empty.*caselore repair"):
        edit_settings(Home(home), {("search", "rerank"): True})

    file.write_text(whole)
    edit_settings(Home(home), {pattern: None})
    assert "ACC-4471" in stored(small)


@pytest.mark.parametrize("audience", ["internal", None])
def test_a_source_that_is_no_longer_public_is_internal_at_once(small, home, audience):
    question = "When does a refund reach the card?"
    with serving(home) as server:
        widget, rep = server.user("widget", public_only=True), server.user("dana")
        assert widget.ok("ask", question=question)["answered"]

        edit_settings(Home(home), {("sources", "help", "audience"): audience})

        assert widget.ok("search", query=question)["hits"] == []
        assert not widget.ok("ask", question=question)["answered"]
        assert not rep.ok("ask", question=question, reply=True)["answered"]
        assert rep.ok("search", query=question)["hits"][0]["audience"] == "internal"
        assert public(Caselore(home)) == set()
