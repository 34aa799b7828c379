"""The processor time of deleting one case, beside many others: python benchmarks/deleting.py."""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from sqlite3 import Connection, connect

from caselore import Caselore
from caselore.core.home import Home
from caselore.state.ledger import Event, Ledger

SIZES, ROUNDS = (300, 3000), 9
NAMES = {"id", "key", "conversation", "turn", "case_id", "answer_id", "question_id"}
TABLES = {"conversations", "turns", "query_log", "usage", "lessons"}


def work_on(lore: Caselore, id: str) -> None:
    *_, turn = lore.cases.ask(id, "When do parcels leave?", user="dana", customer=id, filter={})
    assert isinstance(turn, dict)
    lore.cases.vote(turn["id"], True, user="dana")


def copy_first_case(db: Connection, first: dict[str, int], numbers: range) -> None:
    for table, rows in first.items():
        columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
        made = {"number": "NULL", "revision": "random()"} | {n: f"{n} || ?1" for n in NAMES}
        values = ", ".join(made.get(name, name) for name in columns)
        sql = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE rowid <= {rows}"
        db.executemany(sql, [(f"-{number}",) for number in numbers])
    db.commit()


def milliseconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return (time.process_time() - start) * 1000


def measure(lore: Caselore, beside: str) -> None:
    whole, vacuum = [], []
    for _ in range(ROUNDS):
        work_on(lore, "deleted")
        whole.append(milliseconds(partial(lore.cases.delete, "deleted", user="dana")))
        vacuum.append(milliseconds(lore._context.storage.scrub))
    all_of_it, part = statistics.median(whole), statistics.median(vacuum)
    size = (lore.home / "state.sqlite").stat().st_size / 1e6
    print(f"{beside}: {all_of_it:.0f} ms, of which {part:.0f} ms vacuum {size:.1f} MB")


def main(place: Path) -> None:
    (place / "parcels.md").write_text("# Parcels\n\nParcels leave the depot on Fridays.")
    lore = Caselore(place / "home")
    lore.ingest(place / "parcels.md", audience="public")
    work_on(lore, "first")
    with closing(connect(lore.home / "state.sqlite")) as db:
        names = [name for (name,) in db.execute("SELECT DISTINCT tbl_name FROM sqlite_master")]
        tables = [name for name in names if name in TABLES or name.startswith("case")]
        first = {t: db.execute(f"SELECT max(rowid) FROM {t}").fetchone()[0] for t in tables}
        for done, size in zip((1, *SIZES), SIZES, strict=False):
            copy_first_case(db, first, range(done, size))
            measure(lore, f"{size} cases")
    for size in SIZES:
        with Ledger.editing(Home(lore.home)) as ledger:
            erasure = next(iter(ledger.events.values())).erasure
            while len(ledger.events) < size:
                ledger.add(Event(erasure=erasure, finished=True))
        measure(lore, f"{SIZES[-1]} cases and {size} earlier erasures")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
