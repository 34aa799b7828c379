from types import SimpleNamespace

import pytest

from caselore import Caselore, CaseloreError
from caselore.core.errors import UnreachableError
from caselore.core.home import Home
from caselore.core.settings import load_settings
from caselore.ingest.sources.confluence import ConfluenceSource
from caselore.ingest.sources.contract import SourceContract
from caselore.ingest.sources.registry import open_source

from support.confluence import EMAIL, TOKEN, Confluence
from support.endpoints import Reply, scripted_server
from support.operations import passages

STORAGE = """<p>Ask <ac:link><ri:page ri:content-title="Kiosk set-up"/></ac:link> first.</p>
<ac:structured-macro ac:name="warning"><ac:rich-text-body><p>It erases the PINs.</p>
</ac:rich-text-body></ac:structured-macro><ac:structured-macro ac:name="code">
<ac:plain-text-body><![CDATA[kiosk reset <id>]]></ac:plain-text-body></ac:structured-macro>"""


@pytest.fixture
def wiki(monkeypatch):
    monkeypatch.setenv("CONFLUENCE_EMAIL", EMAIL)
    monkeypatch.setenv("CONFLUENCE_API_TOKEN", TOKEN)
    wiki = Confluence()
    with scripted_server(wiki) as server:
        wiki.url, wiki.requests = server.url, server.requests
        wiki.settings = {
            "type": "confluence",
            "url": f"{server.url}/wiki/spaces/SUP/overview",
            "retries": 0,
            "requests_per_second": 1000,
        }
        yield wiki


def source(home, wiki, **changes):
    settings = load_settings(home / "none.toml", {"sources": {"wiki": wiki.settings | changes}})
    return open_source("wiki", Home(home), settings)


def readings(home, wiki, **changes):
    return {c.item: c.content for c in source(home, wiki, **changes).changes({}, {})}


class TestConfluence(SourceContract):
    @pytest.fixture
    def origin(self, wiki):
        return SimpleNamespace(
            settings=wiki.settings,
            put=lambda number, text: wiki.page(number, "Help", f"<p>{text}</p>"),
            delete=lambda number: wiki.content[str(number)].update(status="archived"),
            go_down=lambda: setattr(wiki, "is_down", True),
        )


def test_pages_are_internal_articles_and_leave_when_a_parent_is_restricted(home, wiki):
    wiki.page(1, "Kiosks", "")
    wiki.page(2, "Reset a kiosk", STORAGE, parent=1, labels=["kiosk"])
    wiki.page(3, "Refunds", "<p>They take five days.</p>")
    wiki.page(4, "Salaries", "<p>They are private.</p>", space="1")
    wiki.faults["/pages"] = [Reply("Slow down", 429, {"Retry-After": "0"})]
    lore = Caselore(home, settings={"sources": {"wiki": wiki.settings}})
    assert lore.ingest().added == 2
    hit = passages(home)["wiki:page:2"]
    assert (hit.title, hit.audience, hit.updated_at[:10]) == (
        "Reset a kiosk",
        "internal",
        "2026-03-01",
    )
    assert hit.url == f"{wiki.url}/wiki/spaces/SUP/pages/2/Reset+a+kiosk"
    assert hit.links[0].url == f"{wiki.url}/wiki/display/SUP/Kiosk+set-up"
    assert ("Warning: It erases" in hit.text, "kiosk reset <id>" in hit.text) == (True, True)
    assert (hit.metadata["space"], list(hit.metadata["tags"])) == ("SUP", ["kiosk"])
    wiki.readers["1"] = ("group", "managers")  # which changes no page's version
    assert (lore.ingest().removed, set(passages(home))) == (1, {"wiki:page:3"})


@pytest.mark.parametrize("search", ["works", "lags", "is refused"])
def test_restricted_pages_are_left_out_also_by_inheritance_or_in_doubt(home, wiki, search):
    wiki.page(1, "Open", "<p>Open</p>")
    wiki.page(2, "Open folder", "", kind="folder", parent=1)
    wiki.page(3, "Open", "<p>Open</p>", parent=2)
    wiki.page(4, "Layoffs", "<p>Layoffs</p>", parent=1)
    wiki.page(5, "Layoffs", "", kind="whiteboard", parent=4)
    wiki.page(6, "Layoffs", "<p>Layoffs</p>", parent=5)
    wiki.page(7, "Layoffs", "", kind="folder")
    wiki.page(8, "Layoffs", "<p>Layoffs</p>", parent=7)
    wiki.page(9, "Layoffs", "<p>Layoffs</p>")
    wiki.page(10, "Layoffs", "<p>Layoffs</p>", parent=9)
    wiki.page(11, "Layoffs", "<p>Layoffs</p>")
    wiki.readers, wiki.hidden = {"4": ("user", "al"), "7": ("group", "hr")}, {"9"}
    wiki.not_indexed = {"11", *(wiki.content if search == "lags" else ())}
    wiki.faults["/search"] = [Reply("No", 403)] * (search == "is refused")
    wiki.faults["/11/restriction"] = [Reply({"operation": "read", "restrictions": {}})]
    found = readings(home, wiki)
    assert {item for item, reading in found.items() if reading.documents} == {"1", "3"}
    assert (len(found), "Layoffs" in repr(found)) == (7, False)


NO_SCOPE = Reply({"code": 401, "message": "Unauthorized; scope does not match"}, 401)


@pytest.mark.parametrize("search", [[], [Reply("No", 403)], [NO_SCOPE]])
def test_label_internal_holds_when_the_search_lags_or_is_refused(home, wiki, search):
    wiki.page(1, "Limits", "<p>Never tell.</p>", labels=["a", "b", "internal"])
    wiki.page(2, "Refunds", "<p>Five days.</p>", labels=["billing"])
    wiki.page(3, "Unknown", "<p>Who knows.</p>")
    wiki.not_indexed = set(wiki.content)
    wiki.faults = {"/search": [*search], "/3/labels": [NO_SCOPE]}
    found = readings(home, wiki, audience="public")
    assert [found[n].documents[0].audience for n in "123"] == ["internal", None, "internal"]
    assert "labels cannot be read" in found["3"].warnings[0].reason


def test_missing_scope_for_the_pages_is_named(home, wiki):
    wiki.faults["/pages"] = [NO_SCOPE]
    with pytest.raises(UnreachableError, match=r"no scope for .*/pages"):
        readings(home, wiki)


def test_unchanged_sync_asks_for_no_page_by_itself(home, wiki):
    for number in range(1, 5):
        wiki.page(number, "Help", "<p>Text</p>", parent=number - 1 or None)
    known = {change.item: change.fingerprint for change in source(home, wiki).changes({}, {})}
    wiki.requests.clear()
    assert list(source(home, wiki).changes(known, {})) == []
    asked = {request.path.partition("?")[0].rpartition("/")[2] for request in wiki.requests}
    assert (asked, len(wiki.requests)) == ({"spaces", "pages", "search"}, 6)


def test_listing_that_breaks_off_is_an_outage(home, wiki):
    for number in range(1, 5):
        wiki.page(number, "Help", "<p>Text</p>")
    circle = Reply({"results": [], "_links": {"next": "/x?cursor=2"}})
    for faults in ([Reply({})], [Reply("<html>")], [Reply("No", 404)], [circle] * 2):
        wiki.faults["pages?status=current&sort=id&limit=250&cursor"] = faults[:1]
        wiki.faults["pages?cursor"] = faults[1:]
        with pytest.raises(UnreachableError):
            readings(home, wiki)


def test_token_with_scopes_goes_to_the_api_host_and_links_to_the_site(home, wiki):
    wiki.page(1, "Help", "<p>Text</p>", labels=["internal"])
    with scripted_server(lambda _: Reply(status=401)) as site:
        api = f"{wiki.url}/ex/confluence/c10ud"
        (document,) = readings(home, wiki, url=site.url, api_url=api, spaces=["sup"])["1"].documents
    assert (document.url.startswith(site.url), document.audience) == (True, "internal")
    assert all(request.path.startswith("/ex/confluence/c10ud/wiki/") for request in wiki.requests)
    assert site.requests == []
    with pytest.raises(CaseloreError, match="api_url that starts with https"):
        source(home, wiki, api_url="http://api.invalid")


def test_check_says_what_it_sees_or_what_is_wrong(home, wiki, monkeypatch):
    assert source(home, wiki).check().endswith("the space Support (SUP).")
    with pytest.raises(UnreachableError, match=r"No space is chosen.*: HR, SUP\."):
        source(home, wiki, url=wiki.url).check()
    with pytest.raises(UnreachableError, match="cannot see the space OPS"):
        source(home, wiki, spaces=["SUP", "OPS"]).check()
    for token, message in (("expired", "401.*lasts a year"), ("", "needs CONFLUENCE_EMAIL and")):
        monkeypatch.setenv("CONFLUENCE_API_TOKEN", token)
        with pytest.raises(UnreachableError, match=message):
            source(home, wiki).check()
    assert ConfluenceSource.recognises("https://example.atlassian.net/wiki/spaces/SUP", {})
    assert not ConfluenceSource.recognises("https://example.atlassian.net/servicedesk", {})
