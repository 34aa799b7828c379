"""The account of losses, and the preview of one file."""

import json

import pytest
from typer.testing import CliRunner

from caselore import Caselore, CaseloreError
from caselore.cli import app
from caselore.core.documents import Problem
from caselore.pipelines.losses import group_problems

from support.homes import files_holding, write_files

PLAN_NOTE = '---\ntitle: {0}\nkeywords: [{0}ish]\n---\n<PlanNote plan="pro" />\n\nAbout {0}.'


def command(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def test_reasons_that_differ_in_place_number_or_value_have_one_cause():
    reasons = [
        ("a.csv", "Row 3: It has 4 cells, but the header has 2. Put quotes around text."),
        ("a.csv", "Sheet 'Q1. Final', row 9: It has 3 cells, but the header has 2. Put quotes."),
        ("a.csv", "And 1,200 more in this file."),
        ("b.pdf", "Pages 1, 2 of 9: scanned, with no text. Run OCR."),
        ("c.pdf", "Page 4 of 5: scanned, with no text. Run OCR."),
        ("d.md", "A link leads to 'x.md', which is gone (line 3: no such file). Correct it."),
        ("d.md", "The page uses `<A1>`, which has no wording. Give it one."),
        ("e.md", "The page uses `<A1>`, which has no wording. Give it one."),
        ("e.md", "The page uses `<A2>`, which has no wording. Give it one."),
    ]
    losses = group_problems(("kb", "warnings", Problem(*reason)) for reason in reasons)
    assert [(loss.summary, loss.remedy) for loss in losses] == [
        (
            "1,202 places in 1 file: It has N cells, but the header has N.",
            "Put quotes around text.",
        ),
        ("2 files: Scanned, with no text.", "Run OCR."),
        ("2 pages use `<A1>`, which has no wording.", "Give it one."),
        ("1 file: A link leads to …, which is gone.", "Correct it."),
        ("1 page uses `<A2>`, which has no wording.", "Give it one."),
    ]


def test_the_account_outlives_the_ingest_and_follows_the_remedy(small, articles, home):
    pages = {f"{name}.md": PLAN_NOTE.format(name) for name in ("funnel", "widget")}
    write_files(articles, pages | {"a.bin": "x", "broken.md": "---\ntitle: a: b\n---\nText"})
    printed = command("ingest").stderr
    assert "Warning: 2 pages use `<PlanNote>`, which has no wording." in printed
    assert small.ingest().changed == 0
    account = json.loads(command("losses", "--json").stdout)
    assert [(x["outcome"], x["files"], x["examples"][0]["source"]) for x in account["losses"]] == [
        ("failed", 1, str(articles / "broken.md")),
        ("warning", 2, str(articles / "funnel.md")),
        ("skipped", 1, str(articles / "a.bin")),
    ]
    assert "Remedy: Say what it shows" in command("losses", "help").stdout
    with pytest.raises(CaseloreError, match="no source named"):
        small.losses("other")

    (hit,) = small.search("widgetish", mode="bm25")
    assert hit.text == "Note: This feature needs the Pro plan.\n\nAbout widget."

    with (home / "caselore.toml").open("a") as settings:
        settings.write('\n[sources.help.components]\nPlanNote = "Needs {plan}."\n')
    assert small.ingest().changed == 2
    assert [loss.outcome for loss in small.losses().losses] == ["failed", "skipped"]


def test_forgetting_a_document_leaves_nothing_of_it_in_the_account(small, articles, home):
    write_files(articles, {"x.md": "# X\n\nSee [her notes](Wilhelmina.md).", "torn.pdf": "no"})
    small.ingest()
    assert home / "losses.json" in files_holding(home, "Wilhelmina")
    small.forget("help/x.md")
    assert home / "losses.json" not in files_holding(home, "Wilhelmina")
    (loss,) = small.losses().losses
    assert (loss.outcome, loss.examples[0].source) == ("failed", str(articles / "torn.pdf"))


def test_preview_uses_the_sources_settings_and_stores_nothing(small, articles, home):
    page = "# New\n\n{% include steps.md %}\n\nSee [refunds](refunds.md)."
    write_files(articles, {"new.md": page, "_includes/steps.md": "1. Press it."})
    shown = command("preview", articles / "new.md", "--base-url", "https://h.example").stdout
    assert shown == (
        "New\nId: help/new.md\nKind: public article\nAddress: https://h.example/new\n\n"
        "1. Press it.\n\nSee refunds.\n  [refunds] https://h.example/refunds\n\n"
    )
    assert "partial" in small.preview(articles / "_includes/steps.md").skipped[0].reason
    assert files_holding(home, "Press it") == []


def test_preview_gives_the_ids_that_an_ingest_will(home, kb):
    export = kb / "Ticket export (2).csv"
    export.write_text("Ticket ID,Description,Solution,Status\n7,Where is it?,In the shed.,solved\n")
    lore = Caselore(home)

    (previewed,) = lore.preview(export).documents
    lore.ingest(export)

    assert [hit.doc_id for hit in lore.export()] == [previewed.doc_id]


def test_preview_of_a_file_of_no_source_is_redacted_and_makes_no_home(home, tmp_path):
    export = "id,subject,description,status\n1,Login,Write to ann@example.org,open\n"
    folder = write_files(tmp_path / "new", {"t.csv": export, "empty.md": " "})
    (ticket,) = Caselore(home).preview(folder / "t.csv").to_dict()["documents"]
    assert (ticket["audience"], ticket["text"]) == ("internal", "Write to [EMAIL]")
    failed = command("preview", folder / "empty.md")
    assert (failed.exit_code, "no text" in failed.stderr) == (3, True)
    with pytest.raises(CaseloreError, match="is a folder"):
        Caselore(home).preview(folder)
    assert not home.exists()
