"""The counts behind `caselore usage`."""

import csv
import io
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from caselore import Caselore
from caselore.cli import app
from caselore.core.errors import UsageError

from support.homes import files_holding
from support.serving import SIGN_IN, SIGN_IN_ARTICLE, refusal

PIN, PIN_ARTICLE = "How do I reset a kiosk PIN?", "help/kiosk/reset-pin.md"
OFF_TOPIC = "Who won the 1966 World Cup final?"
HEADLINE = ("questions", "answered", "declined", "helpful", "not_helpful")


def command(*arguments):
    result = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def headline(counts):
    return [counts[name] for name in HEADLINE]


def sql(home, statement):
    with closing(sqlite3.connect(home / "state.sqlite")) as db, db:
        return db.execute(statement).fetchall()


def test_known_series_at_three_front_doors_gives_exactly_its_counts(server, lore):
    first = json.loads(command("ask", SIGN_IN, "--user", "cleo", "--json"))
    command("ask", SIGN_IN, "--user", "cleo", "--reply")
    command("ask", SIGN_IN, "--user", "cleo", "--from", PIN_ARTICLE)
    command("ask", OFF_TOPIC, "--user", "cleo")
    command("search", PIN)
    command("feedback", first["id"], "--helpful", "--user", "cleo")

    drafted = lore.ask(PIN, user="pia", reply=True)
    lore.feedback(drafted.id, helpful=True, user="pia")
    lore.feedback(drafted.id, helpful=False, user="pia")
    again = lore.ask(PIN, user="pia")
    lore.feedback(again.id, helpful=True, user="pia")
    lore.withdraw_feedback(again.id, user="pia")

    rep, admin = server.user("hal"), server.user("ada", role="admin")
    answers = [rep.ok("ask", question=SIGN_IN, conversation=c, reply=True) for c in "aab"]
    rep.ok("feedback", answer_id=answers[0]["id"], helpful=True)
    rep.ok("search", query=PIN)

    counts = json.loads(command("usage", "--json"))
    assert headline(counts) == [6, 5, 1, 2, 1]
    assert counts["sure"] + counts["check"] == 5
    expected = {"cli": [2, 1, 1, 1, 0], "python": [2, 2, 0, 0, 1], "http": [2, 2, 0, 1, 0]}
    assert {row["front_door"]: headline(row) for row in counts["by_front_door"]} == expected
    assert {row["user"]: row["questions"] for row in counts["by_rep"]} == dict.fromkeys(
        ("cleo", "pia", "hal"), 2
    )
    assert [(row["doc_id"], row["questions"]) for row in counts["by_article"]][:1] == [
        (SIGN_IN_ARTICLE, 3)
    ]
    assert admin.get("/v1/usage").json() == counts
    assert "Questions: 6 (5 answered" in command("usage", "--days", "2")
    for path in "/v1/usage", "/v1/usage.csv", "/v1/rejected":
        assert refusal(rep.get(path)) == (403, "forbidden")


def test_counts_hold_no_words_and_outlive_the_log_and_an_erasure(lore):
    answer = lore.ask(f"Dunnart says {SIGN_IN}", user="dana", namespaces=["acme"])
    lore.feedback(answer.id, helpful=False, user="dana")
    lore.ask(OFF_TOPIC, user="dana")
    sql(lore.home, "UPDATE query_log SET asked_at = '2020-01-01T00:00:00Z' WHERE NOT answered")
    sql(lore.home, "UPDATE usage SET asked_at = '2020-01-01T00:00:00Z' WHERE NOT answered")
    assert lore.oversight.rejected()["total"] == 1
    lore.memory.delete("acme")
    lore.memory.apply_retention()
    assert sql(lore.home, "SELECT * FROM query_log") == []
    assert not files_holding(lore.home, "Dunnart") and lore.oversight.rejected()["total"] == 0
    assert headline(lore.usage().to_dict()) == [2, 1, 1, 0, 1]
    assert headline(lore.usage(days=30).to_dict()) == [1, 1, 0, 0, 1]

    unlogged = Caselore(lore.home, settings={"log": {"enabled": False}})
    unlogged.ask(PIN)
    unlogged.ask(PIN, reply=True)
    assert lore.usage().questions == 3


def test_home_from_before_the_counts_starts_with_its_log(lore):
    answer = lore.ask(SIGN_IN, user="dana", conversation="c")
    lore.ask(SIGN_IN, user="dana", reply=True)
    lore.feedback(answer.id, helpful=True, user="dana")
    sql(lore.home, "DELETE FROM usage")
    reopened = Caselore(lore.home)
    reopened.ask(OFF_TOPIC)
    assert headline(reopened.usage().to_dict()) == [2, 1, 1, 1, 0]


def test_csv_keeps_names_as_text(lore):
    names = ['=HYPERLINK("x")', "-1+2", "Zoë, jr"]
    for name in names:
        lore.ask(OFF_TOPIC, user=name)
    rows = csv.DictReader(io.StringIO(command("usage", "--csv", "--by", "rep").lstrip("\ufeff")))
    assert {row["user"] for row in rows} == {f"'{names[0]}", "'-1+2", "Zoë, jr"}


def test_empty_home_has_no_usage_and_is_not_created(home):
    lore = Caselore(home)
    assert headline(lore.usage(days=7).to_dict()) == [0] * 5 and not home.exists()
    with pytest.raises(UsageError, match="days cannot be 0"):
        lore.usage(days=0)


def test_no_sql_needs_a_newer_sqlite_than_that_of_rhel_8():
    newer = r"\b(?i:iif|unixepoch)\(|\bRETURNING\b|DROP COLUMN|->>|NULLS [FL]|\$\[#"
    root = Path(__file__).parents[2]
    files = [*root.glob("state/*.py"), *root.glob("memory/**/*.py"), root / "core/database.py"]
    assert [file.name for file in files if re.search(newer, file.read_text("utf-8"))] == []
