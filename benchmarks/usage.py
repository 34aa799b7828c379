"""How soon the lead's pages open with many logged questions: python benchmarks/usage.py."""

import argparse
import json
import os
import random
import re
import secrets
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx
import psutil
from playwright.sync_api import sync_playwright

from caselore import Caselore
from caselore.core.clock import days_ago

ARTICLES = Path(__file__).parents[1] / "datasets" / "demo" / "articles"
DAYS, REPS, TOKEN = secrets.token_urlsafe()
ROUNDS = 89, 25, 5
QUESTION = "Since the update on Tuesday nobody at our second site can sign in to the kiosk. " * 4


def fill(lore: Caselore, questions: int) -> None:
    """Log invented questions as the console does: an answer, and a draft if it was answered."""
    # This creates the tables. Without a real vote first, the server would take the invented ones
    # for an earlier release's, and make a lesson of each.
    lore.feedback(lore.ask("How do I reset a kiosk PIN?").id, helpful=True)
    chance, doc_ids = random.Random(0), sorted({hit.doc_id for hit in lore.export()})
    counted, logged = [], []
    for number in range(questions):
        id, asked_at = f"{chance.getrandbits(128):032x}", days_ago(DAYS * (1 - number / questions))
        user, certainty = f"rep{chance.randrange(REPS)}", chance.choice(["sure", "check", None])
        doc_id = certainty and chance.choice(doc_ids)
        helpful = chance.choices([True, False, None], [2, 1, 7])[0]
        same = (id, asked_at, user, bool(certainty), certainty, doc_id)
        answers = [(id, *same, helpful, None)]
        if certainty:
            answers.append((f"{id}d", *same, None, chance.choice(["copied", "edited", "dropped"])))
        counted += answers
        cited = json.dumps([doc_id] if doc_id else [])
        logged += [(a[0], asked_at, user, QUESTION, bool(certainty), cited, a[-2]) for a in answers]
    with closing(sqlite3.connect(lore.home / "state.sqlite")) as db, db:
        db.executemany(
            "INSERT INTO usage (answer_id, question_id, asked_at, user, answered, certainty, "
            "doc_id, helpful, draft, front_door) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'console')",
            counted,
        )
        db.executemany(
            "INSERT INTO query_log (id, asked_at, user, question, answered, retrieved, cited, "
            "helpful, namespaces, outsider, confidence) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, '[]', 0, 0.5)",
            logged,
        )


def measure(url: str, server: psutil.Process) -> None:
    with sync_playwright() as playwright:
        client = httpx.Client(
            base_url=url, timeout=60, headers={"Authorization": f"Bearer {TOKEN}"}
        )
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def open_tab(tab: str, shown: str) -> None:
            page.goto("about:blank")
            page.goto(f"{url}/?token={TOKEN}#admin?tab={tab}")
            page.locator(shown).first.wait_for()

        steps = {
            "Usage page, 30 days": lambda: open_tab("usage", ".chart rect"),
            "Rejected answers page": lambda: open_tab("rejected", ".records li"),
            "GET /v1/usage, all time": lambda: client.get("/v1/usage").json(),
        }
        print(f"Medians of {ROUNDS}, in seconds      clock   server's processor time")
        for name, step in steps.items():
            taken = []
            for _ in range(ROUNDS):
                began = time.perf_counter(), sum(server.cpu_times()[:2])
                step()
                taken.append(
                    (time.perf_counter() - began[0], sum(server.cpu_times()[:2]) - began[1])
                )
            clock, processor = map(statistics.median, zip(*taken, strict=True))
            print(f"{name:28} {clock:7.2f} {processor:7.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder:
        lore = Caselore(Path(folder) / "home")
        lore.ingest(ARTICLES, name="help", audience="public")
        fill(lore, parser.parse_args().questions)
        print(f"{lore.usage().questions:,} questions")
        os.environ["CASELORE_ADMIN_TOKEN"] = TOKEN
        serve = [
            sys.executable,
            "-m",
            "caselore.cli",
            "serve",
            "--port",
            "0",
            "--home",
            str(lore.home),
        ]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            assert server.stderr
            try:
                (url,) = re.findall(r"http://\S+", server.stderr.readline())
                while httpx.get(f"{url}/readyz", timeout=60).status_code != 200:
                    time.sleep(1)
                measure(url, psutil.Process(server.pid))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
