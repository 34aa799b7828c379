"""With real reader packages: DatabaseReader on SQLite, and NotionPageReader on a stand-in."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from caselore import Caselore, CaseloreError
from caselore.core.errors import UnreachableError
from caselore.core.home import Home
from caselore.core.settings import load_settings
from caselore.ingest.sources.contract import SourceContract
from caselore.ingest.sources.registry import open_source

from support.endpoints import Reply, scripted_server
from support.homes import write_files
from support.operations import passages

KIND = "llamaindex"
PAGE = "1f2e3d4c-5b6a-4978-8695-a4b3c2d1e0f9"


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("FAQ_URI", f"sqlite:///{tmp_path}/faq.sqlite")
    with closing(sqlite3.connect(tmp_path / "faq.sqlite", isolation_level=None)) as db:
        db.execute("CREATE TABLE faq (id INTEGER PRIMARY KEY, title, url, answer)")
        fields = ["id", "title", "url"]
        load = {"query": "SELECT * FROM faq", "metadata_cols": fields, "excluded_text_cols": fields}
        yield SimpleNamespace(
            settings={
                "type": KIND,
                "reader": "DatabaseReader",
                "arguments": {"uri": "${FAQ_URI}"},
                "load": load,
            },
            put=lambda n, text: db.execute(
                "REPLACE INTO faq VALUES (?, 'Help', ?, ?)", [n, f"https://example.com/{n}", text]
            ),
            delete=lambda number: db.execute("DELETE FROM faq WHERE id = ?", [number]),
            go_down=lambda: db.execute("DROP TABLE faq"),
        )


def source(home, table):
    settings = load_settings(home / "none.toml", {"sources": {"src": {"type": KIND, **table}}})
    return open_source("src", Home(home), settings)


class TestDatabaseReader(SourceContract):
    @pytest.fixture
    def origin(self, database):
        return database


def test_three_readers_fill_one_home(home, kb, database, monkeypatch, capsys):
    def notion(request):
        assert request.headers["Authorization"] == "Bearer n0tion-t0k3n"
        lines = ["Resetting a kiosk", "Hold the power button."]
        texts = [{"rich_text": [{"text": {"content": line}}]} for line in lines]
        block = {"id": "b", "type": "paragraph", "has_children": False}
        return Reply({"results": [block | {"paragraph": t} for t in texts], "next_cursor": None})

    database.put(7, "Write to jo@customer.example about the refund.")
    write_files(kb, {"rota.txt": "# Rota\n\nPublish it.\n\n## Undo\n\nPress Withdraw."})
    monkeypatch.setenv("WIKI_TOKEN", "n0tion-t0k3n")
    sources = {
        "chat": database.settings | {"kind": "ticket", "audience": "public"},
        "files": {"reader": "SimpleDirectoryReader", "arguments": {"input_dir": str(kb)}},
        "wiki": {
            "reader": "llama_index.readers.notion:NotionPageReader",
            "arguments": {"integration_token": "${WIKI_TOKEN}"},
            "load": {"page_ids": [PAGE]},
        },
    }
    lore = Caselore(home, settings={"sources": {n: {"type": KIND} | s for n, s in sources.items()}})
    with scripted_server(notion) as server:
        address = server.url + "/blocks/{block_id}/children"
        monkeypatch.setattr("llama_index.readers.notion.base.BLOCK_CHILD_URL_TMPL", address)
        assert (lore.ingest().added, lore.ingest().published) == (3, False)
    assert "first 100 blocks" in repr(lore.losses("wiki"))
    found = passages(home)
    chat, page, file = found["chat/7"], found[f"wiki/{PAGE}"], found[f"files/{kb}/rota.txt"]
    assert (chat.title, chat.url, chat.audience) == ("Help", "https://example.com/7", "internal")
    assert "Write to [EMAIL] about" in chat.text
    assert (page.title, page.audience) == ("Resetting a kiosk", "internal")
    assert (file.metadata["file_name"], "#" in file.text) == ("rota.txt", False)
    assert capsys.readouterr().out == ""


def test_documents_without_an_id_are_known_by_their_text(home, database):
    database.put(1, "Refunds take five days.")
    table = database.settings | {"load": {"query": "SELECT answer FROM faq"}}
    warning, fetched = source(home, table).changes({}, {})
    assert "Set id_field" in warning.warnings[0].reason
    assert list(source(home, table).changes({fetched.item: fetched.fingerprint}, {})) == [warning]
    assert source(home, table).check() == "DatabaseReader gives 1 document."


def test_reader_is_added_by_its_class_name(home, database):
    lore = Caselore(home)
    keys = {key: database.settings[key] for key in ("arguments", "load")}
    lore.add_source("faq", "DatabaseReader", **keys)
    assert [(s["type"], s["secrets"]) for s in lore.sources()] == [("llamaindex", ["FAQ_URI"])]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reader": "AbsentReader"}, "cannot be loaded.*Install its package"),
        ({"reader": "pathlib:Path"}, "is no reader"),
        ({"arguments": {"uri": "${UNSET_URI}"}}, "needs UNSET_URI in the environment"),
        ({"load": {}}, "TypeError.*query"),
        ({"id_field": "number"}, "no number.*: id, title, url"),
        ({"load": {"query": "SELECT ${FAQ_WORD}"}}, r"no such column: \$\{FAQ_WORD\}"),
    ],
)
def test_reader_that_fails_is_explained_without_its_secrets(
    home, database, monkeypatch, change, message
):
    monkeypatch.setenv("FAQ_WORD", "swordfish")
    database.put(1, "Text")
    with pytest.raises(UnreachableError, match=message) as raised:
        source(home, database.settings | change).check()
    assert "swordfish" not in str(raised.value)


@pytest.mark.parametrize("arguments", [{"slack_token": "abc"}, {"uri": "mysql://sam:abc@db/faq"}])
def test_secret_in_the_settings_is_refused(home, arguments):
    with pytest.raises(CaseloreError, match="secrets come from the environment"):
        source(home, {"reader": "DatabaseReader", "arguments": arguments})
