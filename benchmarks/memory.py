"""How adding and searching memories scale: python benchmarks/memory.py [--store qdrant]."""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable

from caselore import Caselore

ADDS = 150
ROUNDS = 50
_WHO = ("The kiosk", "Payroll", "Our manager", "The night shift", "The rota", "Their accountant")
_WHAT = ("needs", "lost", "exports", "blocks", "approves", "prints", "rejects", "duplicates")
_THINGS = ("overtime", "invoices", "holiday requests", "PIN codes", "timesheets", "open shifts")


def sentence(chance: random.Random) -> str:
    words = " ".join(chance.choice(part) for part in (_WHO, _WHAT, _THINGS))
    return f"{words} at site {chance.randrange(5000)}."


def milliseconds(work: Callable[[str, str], object], text: str) -> float:
    start = time.perf_counter()
    work("customer", text)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--store", default="sqlite")
    options, chance = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        stores, times = {}, {}
        for size in options.sizes:
            lore = Caselore(f"{folder}/{size}", settings={"memory": {"store": options.store}})
            rows = [{"text": sentence(chance), "conversation": n // 20} for n in range(size)]
            lore.memory.import_records("customer", rows)
            stores[size], times[size] = lore.memory, {"add": [], "after a write": [], "search": []}
        # The sizes take turns, so that a busy moment on the machine falls on all of them.
        for _ in range(ADDS):
            for size, memory in chance.sample(list(stores.items()), len(stores)):
                times[size]["add"].append(milliseconds(memory.add, sentence(chance)))
        for _ in range(ROUNDS):
            for size, memory in stores.items():
                memory.add("customer", sentence(chance))
                for name in ("after a write", "search"):
                    times[size][name].append(milliseconds(memory.search, sentence(chance)))
    print("Medians, in ms\nmemories      add   search   first search after a write")
    for size, taken in times.items():
        add, cold, warm = map(statistics.median, taken.values())
        print(f"{size:8,} {add:8.1f} {warm:8.1f} {cold:8.1f}")


if __name__ == "__main__":
    main()
