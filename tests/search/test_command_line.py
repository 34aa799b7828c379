import json
import subprocess
import sys

import pytest

from support.homes import run, run_json, write_files, write_lines

HIT_FIELDS = {"doc_id", "chunk_id", "score", "updated_at", "source", "title", "section", "page"}
HIT_FIELDS |= {"text", "url", "links", "kind", "audience", "ticket", "metadata"}
HEAVY = {"sentence_transformers", "torch", "ragas", "unstructured", "llama_index", "prefect"}


def test_batch_and_export_have_the_documented_fields(demo_home, tmp_path):
    batch = write_lines(tmp_path / "q.jsonl", [{"_id": n, "text": "FW-4012"} for n in ("a", 2)])

    lines = [json.loads(line) for line in run("search", "--batch", batch).stdout.splitlines()]
    exported = [json.loads(line) for line in run("export").stdout.splitlines()]

    assert [line["_id"] for line in lines] == ["a", 2]
    assert set(lines[0]["hits"][0]) == HIT_FIELDS
    assert set(exported[0]) == HIT_FIELDS - {"score"}
    assert len(exported) == run_json("status")["chunks"]


def test_a_ticket_can_come_from_a_file_or_standard_input(demo_home, tmp_path):
    ticket = "Hello,\n\nsince the upgrade to 5.0 I can’t sign in.\n\nThanks,\nSam"
    (tmp_path / "ticket.txt").write_bytes(ticket.encode("utf-16"))

    from_file = run_json("ask", "--file", tmp_path / "ticket.txt")

    assert "Clear saved session" in from_file["answer"]
    assert run_json("ask", input=ticket)["answer"] == from_file["answer"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["search", "  "], 2, "The query is empty"),
        (["search", "refund"], 1, "run `caselore ingest FOLDER` first"),
        (["search", "refund", "--filter", "oops"], 2, "KEY=VALUE"),
        (["ask", "--batch", "bad.jsonl"], 1, "bad.jsonl line 2 is malformed"),
        (["ask", "--file", "absent.txt"], 1, "check the path"),
        (["ingest", "absent"], 1, "absent does not exist"),
    ],
)
def test_a_mistake_gets_one_sentence_and_creates_nothing(home, tmp_path, arguments, code, message):
    (tmp_path / "bad.jsonl").write_text('{"_id": 1, "text": "fine"}\n{"text"\n')

    done = run(*arguments, code=code, cwd=tmp_path)

    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert not home.exists()


def test_an_unknown_setting_is_named_beside_the_valid_ones(home):
    write_files(home, {"caselore.toml": "[search]\nvector_wieght = 0.5\n"})

    message = run("search", "refund", code=1).stderr

    assert "search.vector_wieght" in message
    assert "vector_weight" in message


def test_a_flag_overrides_a_variable_which_overrides_the_file(demo_home):
    def finds_nonsense(*flags, **variables):
        return bool(run_json("search", "zzqx", *flags, env=variables)["hits"])

    with (demo_home / "caselore.toml").open("a") as settings:
        settings.write('\n[search]\nmode = "bm25"\n')

    assert not finds_nonsense()
    assert finds_nonsense(CASELORE_SEARCH__MODE="vector")
    assert not finds_nonsense("--mode", "bm25", CASELORE_SEARCH__MODE="vector")


def test_escape_codes_in_a_document_do_not_reach_the_terminal(tmp_path):
    row = {"_id": "a\x1b[2J", "title": "[bold]Alarm\x07", "text": "Red \x1b]0;x\x07 alert"}
    run("ingest", write_lines(tmp_path / "corpus.jsonl", [row]))

    shown = run("search", "alert").stdout

    assert "[bold]Alarm" in shown
    assert not set(shown) & {"\x1b", "\x07"}


@pytest.mark.parametrize("arguments", [["--help"], ["search", "rota"], ["ask", "swap a shift"]])
def test_the_query_path_imports_nothing_heavy(demo_home, arguments):
    run(*arguments)  # the first use of a model exports it
    command = [sys.executable, "-P", "-X", "importtime", "-m", "caselore.cli", *arguments]

    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY
