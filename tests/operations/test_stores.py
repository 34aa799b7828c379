import json
import random
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from caselore.core.home import Home
from caselore.core.settings import load_settings
from caselore.erasure.inventory import STORES
from caselore.erasure.trace import trace
from caselore.memory.storage import MemoryStorage
from caselore.server.keys import Keys
from caselore.state import references
from caselore.state.store import Erasure, Subject
from caselore.state.table import Table

from support.homes import CHECKOUT, files_holding, write_lines
from support.stores import unlisted

NOTES = Table(
    name="notes",
    migrations=[
        ["CREATE TABLE notes (id, words, vector, customers, user, editor, talk, answer, docs, at)"]
    ],
    key="id",
    text=("words",),
    derived=("vector",),
    customers=("customers",),
    users=("user", "editor"),
    conversation="talk",
    answer="answer",
    documents=("docs",),
    time="at",
    json=("customers", "docs"),
)


def test_a_home_holds_no_file_or_table_that_is_not_listed(small, home, tmp_path):
    answer = small.ask("How do I restart the kiosk?", conversation="1", namespaces=["acme"])
    small.feedback(answer.id, helpful=True)
    small.end_conversation("1")
    Keys(Home(home)).create("ana")
    question = {"_id": "1", "text": "When is a refund paid?", "relevant": ["help/refunds.md"]}
    small.evaluate(write_lines(tmp_path / "questions.jsonl", [question]))
    small.forget("help/vault.md")
    assert unlisted(home) == set()

    (home / "notes.txt").touch()
    NOTES.open(Home(home)).query("SELECT * FROM notes")
    assert unlisted(home) == {"notes.txt", "notes"}


def test_every_table_that_the_source_creates_in_the_state_file_is_listed():
    """A new table is caught here even if no test has written to it."""
    created = set()
    for package in ("app", "pipelines", "erasure", "eval", "learning", "memory", "ingest", "state"):
        for text in (file.read_text() for file in (CHECKOUT / package).rglob("*.py")):
            if re.search(r"state_file|\bRows\(|\bTable\(\s*name=", text):
                created.update(re.findall(r"CREATE TABLE (?:IF NOT EXISTS )?(\w+) ", text))
    assert "query_log" in created
    assert created <= {table for store in STORES for table in store.tables}


@pytest.fixture
def storage(home):
    rows = [
        ("a", "Quokka, pat@example.com", b"1", ["acme"], "ana", None, "7", "x1", ["d1"], "2026-01"),
        ("b", "Wombat", b"2", ["acme", "bolt"], "ben", "ana", None, "x2", ["d2"], "2026-03"),
        ("c", "Numbat", b"3", [], None, None, "7", None, [], "2026-03"),
    ]
    with closing(NOTES.open(Home(home))) as database, database.transaction() as db:
        stored = [[json.dumps(v) if isinstance(v, list) else v for v in row] for row in rows]
        db.executemany(f"INSERT INTO notes VALUES (?{', ?' * 9})", stored)
    return MemoryStorage(Home(home), load_settings(home / "caselore.toml"))


def notes(home, columns="id"):
    with closing(sqlite3.connect(home / "state.sqlite")) as db:
        return db.execute(f"SELECT {columns} FROM notes").fetchall()


@pytest.mark.parametrize(
    ("erasure", "gone"),
    [
        (Erasure(), ""),
        (Erasure(subject=Subject.of("acme")), "ab"),
        (Erasure(subject=Subject.of("acme", ["ana"])), "a"),
        (Erasure(subject=Subject.of("acme", before="2026-02")), "a"),
        (Erasure(subject=Subject.of(users=["ana"])), "a"),
        (Erasure(conversations=frozenset({references.of_conversation(None, "7")})), "c"),
        (Erasure(answers=frozenset({"x2"})), "b"),
        (Erasure(documents=frozenset({"d1"})), "a"),
    ],
)
def test_a_declared_table_is_reached_by_each_kind_of_erasure(storage, home, erasure, gone):
    traced = trace(storage, erasure)
    assert "".join(row["id"] for row in NOTES.find(storage, traced)) == gone
    NOTES.erase(storage, traced)
    storage.scrub()
    assert [id for (id,) in notes(home)] == [id for id in "abc" if id not in gone]
    assert bool(files_holding(home, "Quokka")) == ("a" not in gone)


def test_no_deleted_row_stays_in_a_page_that_it_was_moved_from(storage, home):
    """With `secure_delete` and a checkpoint alone, about one in a hundred does."""
    chance, kept = random.Random(0), []
    with closing(NOTES.open(Home(home))) as database, database.transaction() as db:
        for n in range(4, 3000):
            words = f"word{n}x " * chance.randint(3, 60)
            kept.append(db.execute("INSERT INTO notes (words) VALUES (?)", [words]).lastrowid)
            longer = ["y" * chance.randrange(900), chance.choice(kept[-10:])]
            db.execute("UPDATE notes SET docs = ? WHERE rowid = ?", longer)
            if n % 3 == 0:
                gone = kept.pop(chance.randrange(len(kept)))
                db.execute("DELETE FROM notes WHERE rowid = ?", [gone])
    storage.scrub()
    stored = set(re.findall(r"word\d+x", repr(notes(home, "words"))))
    held = b"".join(file.read_bytes() for file in home.glob("state.sqlite*"))
    assert set(re.findall(r"word\d+x", held.decode("latin-1"))) == stored


def test_a_user_who_only_touched_a_row_loses_their_name_in_it(storage, home):
    NOTES.erase(storage, Erasure(subject=Subject.of(users=["ana"])))
    assert notes(home, "id, user, editor") == [("b", "ben", None), ("c", None, None)]


def test_a_table_can_keep_its_rows_without_words_or_names(storage, home):
    replace(NOTES, keep_rows=True).erase(storage, Erasure(subject=Subject.of("bolt")))
    assert notes(home, "id, words, customers, user, at")[1] == ("b", None, None, None, "2026-03")


def test_redacting_a_table_again_clears_what_was_derived_from_the_text(storage, home):
    NOTES.redact(storage)
    assert notes(home, "words, vector")[:2] == [("Quokka, [EMAIL]", None), ("Wombat", b"2")]
