"""Deleting a case or undoing a vote reads no other case, and no earlier erasure.

Work is counted, and not timed. The VACUUM that follows a deletion does grow with the file:
benchmarks/deleting.py shows by how much.
"""

import cProfile
import sqlite3
from functools import partial

import pytest

from caselore import Caselore
from caselore.core.database import Database
from caselore.core.home import Home
from caselore.state.ledger import Event, Ledger, read_copy

from support.homes import write_files


@pytest.fixture
def work_of(monkeypatch):
    """Gives the steps that SQLite takes in an action, and the functions that Python calls."""
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(partial(steps.append, None), 1)
        return connection

    def count(action):
        steps.clear()
        with cProfile.Profile() as profile:
            action()
        return len(steps), sum(entry.callcount for entry in profile.getstats())

    monkeypatch.setattr(sqlite3, "connect", counting)
    monkeypatch.setattr(Database, "scrub", lambda self: None)
    return count


def test_ten_times_the_cases_and_erasures_take_no_more_work(work_of, home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, {"a.md": "# Parcels\n\nThey leave on Fridays."}), audience="public")

    def voted(id):
        *_, turn = lore.cases.ask(id, "When do parcels leave?", user="dana", customer=id, filter={})
        return lore.cases.vote(turn["id"], True, user="dana")["id"]

    def work_beside(cases):
        for number in cases:
            voted(f"kept-{number}")
        with Ledger.editing(Home(home)) as ledger:
            for number in range(100 * len(cases)):
                ledger.add(Event(erasure={"answers": [str(number)]}, finished=True))
        counts = []
        for _ in range(3):  # the first reads the ledger, and any may meet a garbage collection
            undoing = work_of(partial(lore.cases.vote, voted("gone"), None, user="dana"))
            deleting = work_of(partial(lore.cases.delete, "gone", user="dana"))
            counts.append([*undoing, *deleting])
        return [*map(min, *counts)]

    few, many = work_beside(range(2)), work_beside(range(2, 20))
    assert min(few) > 100
    assert many == pytest.approx(few, rel=0.03)


def test_an_event_is_recorded_on_what_the_files_hold_now(tmp_path):
    home = Home(tmp_path)
    first = Ledger.record(home, Event(source='a "quoted" café'))
    with Ledger.editing(home) as ledger:
        ledger.internal |= {"kb/b.md", "kb/a.md"}
    second = Ledger.record(home, Event(erasure={"answers": ["1"]}))
    home.withdrawn_file.write_text("damaged")
    Ledger.record(home, Event(source="done", finished=True), first)

    for stored in map(Ledger.model_validate, map(read_copy, home.ledger_files)):
        assert stored == Ledger.load(home)
        assert {name: e.finished for name, e in stored.events.items()} == {first: 1, second: 0}
        assert stored.internal == {"kb/a.md", "kb/b.md"}
    assert [file.read_text() for file in home.damaged.glob("*/*")] == ["damaged"]
