"""Many tickets at once, over HTTP, with a scripted model that is slow.

PYTHONPATH=tests python benchmarks/many_at_once.py --home DIR --tickets FILE

The home holds a public help centre, and is copied. The file has lines of {"text"}.
"""

import argparse
import itertools
import json
import re
import shutil
import statistics
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from support.llm import careful_review, first_listed, scripted_llm
from support.serving import events_of, serving_process

AT_ONCE, FLOOD, REPLY_WORDS = 32, 100, 100


class Pace:
    """Spreads each reply over some seconds: half for thinking, and then a word at a time."""

    seconds = 0.0

    def of(self, reply):
        def pieces(prompt):
            words, seconds = re.findall(r"\s*\S+", reply(prompt)), self.seconds
            started = time.monotonic()
            for number, word in enumerate(words, 1):
                due = started + seconds / 2 * (1 + number / len(words))
                time.sleep(max(due - time.monotonic(), 0))
                yield word

        return pieces


def faithful_reply(prompt):
    """Sentences of the first source, up to a usual reply's length."""
    source = prompt.partition('<source number="1"')[2].partition("</source>")[0]
    reply = []
    for sentence in re.findall(r"(?m)(?:^|(?<=\. ))[A-Z][^\n\[]*?\.(?= |$)", source):
        if len(" ".join(reply).split()) < REPLY_WORDS:
            reply.append(f"{sentence} [1]")
    return f"ANSWER\n{' '.join(reply)}" if reply else "NOT_COVERED\nWe will look into this."


def draft(client, ticket):
    """The streamed draft, and the seconds that it took."""
    started = time.monotonic()
    with client.streaming(ticket, reply=True) as response:
        name, answer = list(events_of(response.iter_lines()))[-1]
    assert name == "answer" and answer["llm"]["calls"], answer
    return answer, time.monotonic() - started


def processor_seconds(server):
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def measure_own_work(server, rep, tickets):
    """Returns the tickets that take the usual three requests, so that waits can be compared."""
    spent, usual, methods = [], [], Counter()
    for ticket in tickets:
        before = processor_seconds(server)
        answer, _ = draft(rep, ticket)
        spent.append(processor_seconds(server) - before)
        methods[answer["method"]] += 1
        if answer["llm"]["calls"] == 3:
            usual.append(ticket)
    slow = statistics.quantiles(spent, n=20)[-1]
    print(f"Processor time a ticket, of {len(spent)} ({methods['generated']} written):")
    print(f"  median {statistics.median(spent):.2f} s, 95% {slow:.2f} s, most {max(spent):.2f} s")
    return usual


def measure_many(server, rep, tickets):
    _, alone = draft(rep, tickets[0])
    before, started = processor_seconds(server), time.monotonic()
    with ThreadPoolExecutor(AT_ONCE) as threads:
        batch = itertools.islice(itertools.cycle(tickets), AT_ONCE)
        answers = [answer for answer, _ in threads.map(lambda text: draft(rep, text), batch)]
    together, spent = time.monotonic() - started, processor_seconds(server) - before
    assert all(answer["llm"]["calls"] == 3 for answer in answers)
    print(f"One ticket: {alone:.1f} s")
    print(f"{AT_ONCE} at once: {together:.1f} s, or {together / alone:.2f} times as long")
    print(f"  with {spent:.1f} s of processor time, {spent / AT_ONCE:.2f} s each")
    return alone


def measure_flood(server, rep, tickets, alone):
    widget, done = server.user("widget", public_only=True), threading.Event()
    statuses = Counter()

    def flood(ticket):
        while not done.is_set():
            with widget.streaming(ticket) as response:
                statuses[response.status_code] += 1
                for _ in response.iter_lines():
                    if done.is_set():
                        return
            done.wait(1)

    with ThreadPoolExecutor(FLOOD) as threads:
        for ticket in itertools.islice(itertools.cycle(tickets), FLOOD):
            threads.submit(flood, ticket)
        time.sleep(1)
        answer, seconds = draft(rep, tickets[0])
        done.set()
    assert answer["llm"]["calls"] == 3
    print(f"A rep, while {FLOOD} clients flood a public key: {seconds:.1f} s")
    print(f"  or {seconds / alone:.2f} times as long; the flood got {dict(statuses)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--tickets", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=10, help="for each request to the model")
    arguments = parser.parse_args()
    lines = arguments.tickets.read_text(encoding="utf-8").splitlines()
    tickets, pace = [json.loads(line)["text"] for line in lines], Pace()
    parts = {"choose": first_listed, "write": faithful_reply, "review": careful_review()}
    with (
        tempfile.TemporaryDirectory() as folder,
        scripted_llm(**{name: pace.of(part) for name, part in parts.items()}) as llm,
        serving_process(
            shutil.copytree(arguments.home, Path(folder, "home")),
            *("--llm", "scripted", "--llm-endpoint", f"{llm.url}/v1"),
        ) as server,
    ):
        threading.Thread(target=server.process.stderr.read, daemon=True).start()
        rep = server.user("rep")
        draft(rep, "How do I get started?")
        usual = measure_own_work(server, rep, tickets)
        pace.seconds = arguments.seconds
        measure_flood(server, rep, usual, measure_many(server, rep, usual))
    print(f"Load on the machine: {psutil.getloadavg()[0]:.1f}, with {psutil.cpu_count()} cores")


if __name__ == "__main__":
    main()
