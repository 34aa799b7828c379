"""What another encoder gains and costs: python -m benchmarks.answers.encoders DATA HOMES.

Name the encoder in CASELORE_EMBEDDING__MODEL, and give each encoder its own HOMES. The weights
that choose the article are fitted again, and each set is scored with those fitted on the others.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.answers.fit import PENALTY, Home, choice, first_right, fit
from benchmarks.answers.sets import load
from caselore.answer.ranking.weights import weights

SETS = ("thunderbird-help", "plausible-help", "demo")
TIMED_EVERY = 6  # tickets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("homes", type=Path)
    given, rows, seconds = parser.parse_args(), {}, {}
    for name in SETS:
        lore, cases = load(name, given.data, given.homes)
        home = Home(lore, [replace(case, is_graded=False, reworded="") for case in cases])
        rows[name] = [choice(case, home.ranked(asked)) for case, asked in home.covered]
        lore.ask(cases[1].text, reply=True)
        timed, start = cases[::TIMED_EVERY], time.process_time()
        for case in timed:
            lore.ask(case.text, reply=True)
        seconds[name] = (time.process_time() - start) / len(timed)
    for name, own in rows.items():
        others = (rows[other] for other in SETS if other != name)
        right = first_right(own, fit(others, list(weights()["article"]), PENALTY))
        print(f"{name}: {right:.3f} of {len(own)} right first; {seconds[name] * 1000:.0f} ms")


if __name__ == "__main__":
    main()
