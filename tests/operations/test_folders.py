import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from caselore import Caselore, CaseloreError, RefusedError
from caselore.core.home import Home
from caselore.core.settings.editing import edit_settings

from support.homes import run, run_json, write_files, write_lines
from support.operations import ARTICLES, edit, passages


def test_hidden_lock_excluded_and_outside_files_are_not_read(home, kb, tmp_path):
    text = "# Note\n\nSome words.\n"
    names = ["a.md", "b.txt", ".b.md", "~$c.md", ".git/d.md", "old/e.md", "deep/f.md"]
    write_files(kb, dict.fromkeys(names, text))
    outside = write_files(tmp_path / "private", {"pay.md": text})
    (kb / "file.md").symlink_to(outside / "pay.md")
    (kb / "folder.md").symlink_to(outside)
    (kb / "alias.md").symlink_to(kb / "a.md")
    result = Caselore(home).ingest(kb, include=["*.md"], exclude=["old/"])
    assert set(passages(home)) == {"kb/a.md", "kb/alias.md", "kb/deep/f.md"}
    assert {Path(p.source).name for p in result.skipped} == {"file.md", "folder.md"}


def test_unchanged_run_opens_no_file_loads_nothing_heavy_and_publishes_nothing(small, articles):
    before = small.ingest().snapshot
    script = f"""if True:
        import sys
        opened = []
        sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
        from caselore import Caselore
        result = Caselore().ingest()
        heavy = "prefect torch unstructured llama_index ragas distributed".split()
        print(result.snapshot, result.published, result.embedded, result.unchanged,
              [f for f in opened if f.startswith({str(articles)!r})],
              [name for name in heavy if name in sys.modules])
    """
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], text=True)
    assert printed.strip() == f"{before} False 0 4 [] []"


def test_edit_that_keeps_size_and_date_is_noticed(small, articles, home):
    small.ingest()
    file, before = articles / "refunds.md", (articles / "refunds.md").stat()
    file.write_text(file.read_text().replace("five", "nine"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (small.ingest().changed, "nine" in passages(home)["help/refunds.md"].text) == (1, True)


def test_renaming_every_file_embeds_nothing_and_is_no_mass_removal(small, articles, home):
    for name in ARTICLES:
        (articles / name).rename(articles / f"new-{name}")
    result = small.ingest()
    assert (result.added, result.removed, result.embedded) == (4, 4, 0)
    assert set(passages(home)) == {f"help/new-{name}" for name in ARTICLES}


def test_moved_folder_keeps_its_ids_and_vectors(small, articles, home, tmp_path):
    moved = shutil.move(articles, tmp_path / "moved")
    result = small.ingest(moved, name="help")
    assert (result.added, result.removed, result.embedded) == (0, 0, 0)
    assert passages(home)["help/rota.md"].source == str(moved / "rota.md")
    assert small.sources()[0]["paths"] == [str(moved)]


def test_making_a_subfolder_public_does_not_make_its_whole_source_public(home, kb):
    lore = Caselore(home)
    lore.add_source("notes", write_files(kb, {"faq/a.md": "# Note\n\nSome words.\n"}))
    with pytest.raises(CaseloreError, match="would apply to all of it"):
        lore.ingest(kb / "faq", audience="public")
    assert lore.sources()[0]["audience"] is None


def test_ticket_in_a_newer_export_replaces_the_older_copy(home, kb):
    header = "id,subject,description,status,resolution,updated_at\n"
    new = "7,Kiosk frozen,It hangs,solved,Hold the power button for ten seconds,2026-02-01\n"
    write_files(kb, {"z.csv": header + "7,Kiosk frozen,It hangs,open,,2026-01-01\n"})
    Caselore(home).ingest(kb)
    write_files(kb, {"a.csv": header + new})
    result = Caselore(home).ingest()
    assert (result.changed, result.failed) == (1, ())
    assert passages(home)["kb:ticket:7"].ticket.solved


def test_file_that_breaks_keeps_its_last_good_version_and_stays_reported(small, articles, home):
    (articles / "rota.md").write_bytes(b"")
    assert [Path(p["source"]).name for p in run_json("ingest", code=3)["failed"]] == ["rota.md"]
    assert "calendar page" in passages(home)["help/rota.md"].text
    again = small.ingest()
    assert (again.published, len(again.failed)) == (False, 1)
    assert "rota.md: The file is empty" in run("status").stdout


def test_id_held_by_another_source_fails_and_the_holder_keeps_it(home, kb):
    lore = Caselore(home)
    lore.ingest(write_lines(kb / "z.jsonl", [{"_id": "1", "title": "First", "text": "Held."}]))
    rows = [{"_id": number, "title": "Second", "text": "Late."} for number in "12"]
    result = lore.ingest(write_lines(kb / "a.jsonl", rows))
    assert ["already held" in problem.reason for problem in result.failed] == [True]
    assert {i: hit.title for i, hit in passages(home).items()} == {"1": "First", "2": "Second"}


def test_missing_folder_keeps_its_documents_while_other_sources_sync(small, articles, kb, webhook):
    small.add_source("notes", write_files(kb, {"a.md": "# Note\n\nSome words.\n"}))
    shutil.rmtree(articles)
    result = small.ingest()
    assert (result.added, result.removed, result.unreachable) == (1, 0, ["help"])
    outcomes = [(s["outcome"], s["documents"]) for s in small.status()["sources"]]
    assert outcomes == [("unreachable", 4), ("synced", 1)]
    assert [(r.json["event"], r.json["sources"]) for r in webhook.requests] == [
        ("failed", ["help"])
    ]


def test_removing_more_than_half_is_refused_until_it_is_allowed(small, articles, home, webhook):
    for name in ("refunds.md", "kiosk.md", "rota.md"):
        (articles / name).unlink()
    assert "3 of the 4 documents of help" in run("ingest", code=4).stderr
    assert len(passages(home)) == 4
    assert small.status()["last_run"]["outcome"] == "refused"
    assert [request.json["event"] for request in webhook.requests] == ["refused"]
    assert small.ingest(allow_removals=True).removed == 3


def test_removing_half_is_not_refused(small, articles):
    (articles / "refunds.md").unlink()
    (articles / "kiosk.md").unlink()
    assert small.ingest().removed == 2


def test_quality_gate_is_asked_before_publishing(small, articles, home, tmp_path, webhook):
    question = {"_id": "1", "text": "zanzibar money back", "relevant": ["help/refunds.md"]}
    labels = write_lines(tmp_path / "labels.jsonl", [question])
    lore = Caselore(home, settings={"quality": {"dataset": str(labels)}})
    (articles / "refunds.md").unlink()
    with pytest.raises(RefusedError, match="zanzibar"):
        lore.ingest()
    assert "help/refunds.md" in passages(home)
    told = webhook.requests[0].json["text"]
    assert "quality gate" in told
    assert "zanzibar" not in told + (home / "runs.json").read_text()
    assert lore.ingest(skip_gate=True).published


def test_sources_are_added_listed_and_removed(small, home, kb):
    edit(home / "caselore.toml", "# our own comment")
    write_files(kb, {"a.md": "# Note\n\nSome words.\n"})
    run("sources", "add", "notes", kb, "--tag", "staff", "--audience", "internal")
    small.add_source("desk", "https://acme.zendesk.com", auth="oauth")
    small.add_source("site", "https://help.example.com/")
    listed = {s["name"]: s["type"] for s in run_json("sources")["sources"]}
    assert listed == {"help": "files", "notes": "files", "desk": "zendesk", "site": "sitemap"}
    small.ingest(name="notes")
    assert passages(home)["notes/a.md"].metadata["tags"] == ["staff"]
    assert run_json("sources", "remove", "help") == {"removed": 4}
    assert set(passages(home)) == {"notes/a.md"}
    assert [source["name"] for source in small.status()["sources"]] == ["notes", "desk", "site"]
    assert small.remove_source("notes") == 1
    assert small.search("words") == []


@pytest.mark.parametrize(
    ("name", "where", "options", "reason"),
    [
        ("desk", "https://b.example", {}, "There is a source named desk"),
        ("a/b", "https://b.example", {}, "cannot name a source"),
        ("b", "missing-folder", {}, "does not exist"),
        ("b", "b.example", {"type": "sitemap"}, "starts with http"),
        ("b", "https://me:pw@b.example", {}, "secrets come from the environment"),
        ("b", "http://b.example", {"auth": "token"}, "needs a url that starts with https"),
        ("b", "https://b.example", {"auth": "oauth"}, "not sent to another host"),
        (
            "b",
            "https://b.example",
            {"type": "zendesk", "tickets_since": "spring"},
            "tickets_since is wrong",
        ),
    ],
)
def test_wrong_source_is_refused_and_not_remembered(home, name, where, options, reason):
    lore = Caselore(home)
    lore.add_source("desk", "https://a.example", auth="oauth")
    with pytest.raises(CaseloreError, match=reason):
        lore.add_source(name, where, **options)
    assert [source["name"] for source in lore.sources()] == ["desk"]


def test_a_later_exclusion_reaches_into_an_archive(home, kb):
    kb.mkdir(exist_ok=True)
    with zipfile.ZipFile(kb / "all.zip", "w") as archive:
        archive.writestr("rota.md", "Publish the rota.")
        archive.writestr("vault.md", "Open the vault.")
    assert Caselore(home).ingest(kb).added == 2
    edit_settings(Home(home), {("sources", "kb", "exclude"): ["vault.md"]})
    Caselore(home).ingest(allow_removals=True)
    assert list(passages(home)) == ["kb/all.zip/rota.md"]
