import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from caselore import Caselore

from support.commands import command, command_json
from support.homes import run, run_json, run_process
from support.memories import CHROMEBOOKS, LAPTOPS
from support.serving import serving_process


def test_export_and_import_round_trip_through_a_pipe(lore, tmp_path, monkeypatch):
    lore.ask(f"{CHROMEBOOKS}. Wo ist 日本?", conversation="1", user="ana", namespaces=["acme"])
    lore.end_conversation("1", user="ana")
    lore.ask(LAPTOPS, namespaces=["acme"])
    lore.memory.add("acme", "Line one\nline two\u2028three", user="ben")
    monkeypatch.setenv("CASELORE_MEMORY__MODE", "bm25")

    exported, other = run("memory", "export", "acme").stdout, tmp_path / "other"
    assert run_json("memory", "import", "acme", "--home", other, input=exported) == {"imported": 3}
    copy = Caselore(other).memory
    copy.import_records("acme", exported.split("\n"))
    assert [r.to_dict() for r in copy.export("acme")] == [
        r.to_dict() for r in lore.memory.export("acme")
    ]
    assert json.loads(exported.split("\n")[0])["weight"] > 1


def test_a_script_pages_searches_and_deletes(home, monkeypatch):
    monkeypatch.setenv("CASELORE_MEMORY__MODE", "bm25")
    memory = Caselore(home).memory
    memory.import_records("acme", [{"id": n, "text": f"note {n}"} for n in range(4)])
    added = command_json("memory", "add", "acme", input="Piped in\n")

    page = command_json("memory", "list", "acme", "--limit", 2, "--offset", 2)
    assert [record["id"] for record in page["memories"]] == ["2", "1"]
    assert (page["total"], page["next_offset"]) == (5, 4)
    batch = command("memory", "search", "acme", "--batch", "-", input='{"_id": 1, "text": "pipe"}')
    (hit,) = json.loads(batch)["hits"]
    assert (hit["id"], hit["text"], hit["score"] > 0) == (added["id"], "Piped in", True)
    assert command_json("memory", "delete", "acme", "--id", "-", input="")["deleted"] == 0
    assert command_json("memory", "delete", "acme", "--id", "-", input="0\n1\n")["deleted"] == 2
    assert "--yes" in command("memory", "delete", "acme", code=2)
    assert memory.count("acme") == 3


def test_chat_keeps_the_thread_and_stores_it_at_the_end(demo_home):
    typed = f'"""\n{CHROMEBOOKS}.\nHow do I print the rota?\n"""\n/help\n{LAPTOPS}\n/end\nunread\n'
    done = run("chat", "--user", "ana", "--namespace", "acme", input=typed)
    assert f"Memory: {CHROMEBOOKS}" in done.stdout
    assert "/forget" in done.stderr
    assert len(Caselore(demo_home).memory.list("acme")[0].said) == 4


@pytest.mark.slow
def test_commands_and_the_server_write_at_once_and_lose_nothing(demo_home, monkeypatch):
    monkeypatch.setenv("CASELORE_MEMORY__MODE", "bm25")
    lines = "".join(json.dumps({"text": f"imported {n}"}) + "\n" for n in range(200))
    written = 0
    with serving_process(demo_home) as server, ThreadPoolExecutor() as pool:
        commands = [
            pool.submit(run_process, "memory", "import", "acme", input=lines),
            pool.submit(run_process, "memory", "delete", "globex", "--yes"),
            pool.submit(run_process, "ask", "How do I print the rota?", "--conversation", "1"),
        ]
        while not all(started.done() for started in commands):
            server.anyone.ok("memory/add", namespace="acme", text=f"served {written}")
            server.anyone.ok("ask", question="How do I reset a PIN?", conversation="1")
            written += 1
        for started in commands:
            started.result()
        assert server.anyone.ok("memory/count", namespace="acme") == {"count": 200 + written}
    lore = Caselore(demo_home)
    assert len(lore.memory.search("acme", "imported", k=500)) == 200
    assert len(lore.memory.search("acme", "served", k=500)) == written > 0
    roles = [turn.role for turn in lore.conversation("1").turns]
    assert roles == ["user", "assistant"] * (written + 1)
