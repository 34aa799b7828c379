"""Which documents each kind of source has been told not to read, so that no rollback does."""

import pytest

from caselore.core.documents import Document
from caselore.core.errors import CaseloreError
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.ingest.sources.registry import open_source

from support.homes import write_files

SITE = {"type": "sitemap", "url": "https://a.example/help/"}
DESK = {"type": "freshdesk", "url": "https://a.example"}
WIKI = {"type": "confluence", "url": "https://a.example"}


def leaves_out(home, table, item, doc_id="s/a", **fields):
    source = open_source("s", Home(home), Settings(sources={"s": table}))
    return source.leaves_out(
        item, Document(doc_id=doc_id, source="", title="", blocks=(), **fields)
    )


@pytest.mark.parametrize(
    ("limits", "file", "doc_id", "expected"),
    [
        ({"exclude": ["old/", "!old/a.md"]}, "kb/old/a.md", "s/old/a.md", True),
        ({"exclude": ["/a.md"]}, "kb/old/a.md", "s/old/a.md", False),
        ({"exclude": ["*.csv"]}, "kb/t.csv", "s:ticket:1", True),
        ({"include": ["*.html"]}, "kb/a.md", "s/a.md", True),
        ({"exclude": ["/staff/"]}, "kb/all.zip", "s/all.zip/staff/a.md", True),
        ({"exclude": ["/staff/"]}, "kb/all.zip", "s/all.zip/a.md", False),
        ({"exclude": ["t.csv"]}, "kb/all.zip", "s:ticket:1", True),
        ({"exclude": ["t.csv"]}, "kb/deleted.zip", "s:ticket:1", False),
        ({"include": ["*.md"]}, "kb", "s/kb", False),
        ({}, "other/a.md", "s/a.md", True),
        ({}, "moved/a.md", "s/a.md", False),
        ({"exclude": ["/old/"]}, "moved/old/a.md", "s/old/a.md", True),
        ({"include": ["/mail/*.mbox"]}, "moved/mail/a.mbox", "s/mail/a.mbox#1", False),
        ({"exclude": ["t.csv"]}, "moved/t.csv", "s:ticket:1", True),
        ({"paths": ["../other"]}, "other/a.md", "s/a.md", False),
    ],
)
def test_files(tmp_path, home, limits, file, doc_id, expected):
    write_files(tmp_path, {"kb/all.zip": "", "other/a.md": ""})
    table = {"paths": [str(tmp_path / "kb")], **limits}
    assert leaves_out(home, table, str(tmp_path / file), doc_id) is expected


@pytest.mark.parametrize(
    ("table", "kept", "left_out"),
    [
        (SITE, "https://a.example/help/a", "https://a.example/blog/a"),
        (SITE | {"exclude": ["b"]}, "https://a.example/help/a", "https://a.example/help/b"),
        (DESK | {"tickets": False}, "reply:1", "ticket:1"),
        (DESK | {"macros": False}, "article:1", "reply:1"),
        (DESK | {"articles": False}, "ticket:1", "article:1"),
        (DESK | {"locales": ["en", "pt-BR"]}, "article:1:pt-br", "article:1:de"),
    ],
)
def test_sites_and_helpdesks(home, table, kept, left_out):
    assert [leaves_out(home, table, item) for item in (kept, left_out)] == [False, True]


def test_confluence_spaces_by_key_or_alias(home):
    page = {"metadata": {"space": "SUP"}, "url": "https://a.example/wiki/spaces/Help/pages/1"}
    found = [leaves_out(home, WIKI | {"spaces": [k]}, "1", **page) for k in ("sup", "help", "OPS")]
    assert found == [False, False, True]


def test_a_pattern_that_is_not_one_is_named(home):
    with pytest.raises(CaseloreError, match=r"exclude in the source s.*'!'"):
        leaves_out(home, {"exclude": ["!"]}, "a.md")
