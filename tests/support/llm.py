"""A scripted language model on loopback, which plays each call of the answer path.

    with scripted_llm(choose="Refunds", write="ANSWER\nIt takes ten days [1].") as llm:
        Caselore(home, settings=llm.settings).ask("How long does a refund take?")

Each part is a value, a list with a value for each call (the last one repeats), or a function of the
prompt. A `Reply` is sent as it is, and any other iterable of text is streamed piece by piece.
"""

import json
import re
import threading
from contextlib import contextmanager

from caselore.answer import prompts
from caselore.answer.verify.review import PLANTED

from support.endpoints import Reply, chat_stream, scripted_server

_STAGES = {
    prompts.CHOOSE: "choose",
    prompts.WRITE_FOR_CUSTOMER: "write",
    prompts.WRITE_FOR_REP: "write_for_rep",
    prompts.REVIEW: "review",
}


def choice(*requests, search=""):
    """Choose by words of the titles: a text, or a tuple of them, for each request."""

    def choose(prompt):
        listed = re.findall(r"(?m)^\[(\d+)\] (.*)", prompt.partition("<source-list>")[2])

        def numbers(titles):
            titles = [titles] if isinstance(titles, str) else titles
            return [int(n) for title in titles for n, shown in listed if title in shown]

        chosen = [
            {"asks": f"request {n}", "sources": numbers(r)} for n, r in enumerate(requests, 1)
        ]
        return json.dumps({"requests": chosen, "search": search})

    return choose


def first_listed(_):
    return json.dumps({"requests": [{"asks": "the request", "sources": [1]}], "search": ""})


def careful_review(*false_words, missing=(), on_target=True):
    """A review that finds the planted statement, and each one that holds any of these words."""

    def review(prompt):
        statements = re.findall(r"(?m)^\((\d+)\) (.*)", prompt.partition("<reply>")[2])
        faults = [
            {"statement": int(number), "problem": "the sources do not say so"}
            for number, text in statements
            if text in PLANTED or any(words in text for words in false_words)
        ]
        return json.dumps({"faults": faults, "missing": list(missing), "on_target": on_target})

    return review


def first_sentence(prompt):
    """A faithful reply to any ticket: the first plain sentence of the first source."""
    source = prompt.partition('<source number="1"')[2].partition("</source>")[0]
    found = re.search(r"(?m)^[A-Z][^\n]*?\.(?= |$)", source)
    return f"ANSWER\n{found[0]} [1]" if found else "NOT_COVERED\nWe will look into this."


class Held:
    """A reply that stops after its opening until `release` is called, or the client hangs up."""

    def __init__(self, opening="", rest=""):
        self._opening, self._rest = opening, rest
        self._released = threading.Event()
        self.started, self.hung_up = threading.Event(), threading.Event()

    def release(self):
        self._released.set()

    def __iter__(self):
        try:
            yield self._opening
            self.started.set()
            while not self._released.wait(0.05):
                yield ""  # writing is how a server learns that the client has gone
            yield self._rest
        except GeneratorExit:
            self.hung_up.set()
            raise


@contextmanager
def scripted_llm(choose=first_listed, write=first_sentence, review=None, **parts):
    """The server has `.settings`, `.calls` as (stage, prompt) pairs, and `.prompts(stage)`.

    `choose` may be words of a title. `correct` and `write_for_rep` default to `write`. `other`
    answers summaries and the like.
    """
    script = {
        "choose": choice(choose) if isinstance(choose, str | tuple) else choose,
        "write": write,
        "review": review or careful_review(),
        "other": "",
        **parts,
    }
    script = {name: list(part) if isinstance(part, list) else part for name, part in script.items()}

    def respond(request):
        if request.method != "POST":
            return Reply("no such route", 404)
        messages = request.json["messages"]
        stage = _STAGES.get(messages[0]["content"], "other")
        if stage.startswith("write") and len(messages) > 2:
            stage = "correct"
        prompt = "\n\n".join(message["content"] for message in messages)
        server.calls.append((stage, prompt))
        part = script.get(stage, script["write"])
        if isinstance(part, list):
            part = part.pop(0) if part[1:] else part[0]
        part = part(prompt) if callable(part) else part
        if isinstance(part, Reply):
            return part
        return chat_stream(re.findall(r"\s*\S+", part) if isinstance(part, str) else part)

    with scripted_server(respond) as server:
        server.calls = []
        server.settings = {"llm": {"model": "scripted", "endpoint": f"{server.url}/v1"}}
        server.prompts = lambda stage: [prompt for its, prompt in server.calls if its == stage]
        yield server
