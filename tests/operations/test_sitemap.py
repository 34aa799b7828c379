import gzip
import time

import pytest

from caselore import Caselore, RefusedError

from support.endpoints import Reply, scripted_server
from support.helpdesks import WebSite, sitemap
from support.operations import passages


@pytest.fixture
def site():
    pages = WebSite()
    pages.page(
        "/help/refunds", "Refunds", 'See <a href="rota">the rota</a>, <a href="#x">below</a>.'
    )
    pages.page("/help/rota", "Rota", "Publish it from the café's calendar.")
    pages.page("/help/kiosk/", "Kiosk", "Hold the power button.")
    pages.page("/help/leave", "Leave", "Ask your manager.")
    pages.page("/blog/news", "News", "We have moved.")
    with scripted_server(pages) as server:
        pages.url, pages.requests = server.url, server.requests
        yield pages


def connect(home, url, **options):
    lore = Caselore(home)
    lore.add_source("web", url, **{"retries": 0, "requests_per_second": 1000, **options})
    return lore


def test_pages_become_public_articles_with_their_own_addresses(home, site):
    result = connect(home, f"{site.url}/help/", exclude=["leave"]).ingest()
    found = passages(home)
    assert (set(found), result.failed) == (
        {f"web/help/{n}" for n in ("refunds", "rota", "kiosk")},
        (),
    )
    refunds = found["web/help/refunds"]
    assert (refunds.title, refunds.audience) == ("Refunds", "public")
    assert (refunds.url, refunds.updated_at[:10]) == (f"{site.url}/help/refunds", "2026-02-03")
    assert [link.url for link in refunds.links] == [f"{site.url}/help/rota", f"{refunds.url}#x"]
    assert "café" in found["web/help/rota"].text


def test_only_changed_pages_are_sent_again_also_after_a_rollback(home, site):
    lore = connect(home, site.url)
    lore.ingest()
    site.sent.clear()
    assert (lore.ingest().published, site.sent) == (False, [])
    site.page("/help/rota", "Rota", "Print it.")
    del site.pages["/blog/news"]
    for _ in range(2):
        result = lore.ingest()
        assert (result.changed, result.removed, set(site.sent)) == (1, 1, {"/help/rota"})
        lore.rollback()


def test_page_that_only_changes_its_form_token_publishes_nothing(home, site):
    site.gives_etags = False
    lore = connect(home, site.url, audience="internal")
    lore.ingest()
    assert (lore.ingest().published, len(site.sent)) == (False, 10)
    assert {hit.audience for hit in passages(home).values()} == {"internal"}


def test_page_with_an_unknown_charset_is_still_read(home, site):
    headers = {"Content-Type": "text/html; charset=nonsense"}
    site.faults["/help/rota"] = [Reply("<h1>Rota</h1><p>Print it.</p>", headers=headers)]
    result = connect(home, site.url, include=["rota"]).ingest()
    assert (result.added, result.failed) == (1, ())


def test_robots_and_the_edge_of_the_site_are_respected(home, site):
    with scripted_server(lambda _: Reply("elsewhere")) as other:
        site.robots = f"User-agent: *\nDisallow: /blog\nSitemap: {other.url}/sitemap.xml\n"
        site.also_listed = [f"{other.url}/page"]
        site.faults["/help/leave"] = [Reply(status=302, headers={"Location": other.url})]
        site.faults["/help/rota"] = [Reply(status=302, headers={"Location": "/blog/news"})]
        result = connect(home, site.url).ingest()
    assert (result.added, len(result.skipped), other.requests) == (2, 4, [])
    assert "/blog/news" not in [request.path for request in site.requests]


@pytest.mark.parametrize(("robots", "rate"), [("", 10), ("User-agent: *\nCrawl-delay: 0.1", 1000)])
def test_requests_are_spaced_out(home, site, robots, rate):
    site.robots, times, respond = robots, [], site.respond
    site.respond = lambda *given: times.append(time.monotonic()) or respond(*given)
    connect(home, site.url, requests_per_second=rate, include=["nothing"]).ingest()
    assert len(times) == 5
    assert times[-1] - times[0] > 0.25


def test_broken_or_empty_listing_removes_nothing(home, site):
    site.faults["/part-2"] = [Reply("Slow down", 429, {"Retry-After": "0"})]
    lore = connect(home, site.url)
    assert lore.ingest().added == 5
    entity = '<!DOCTYPE a [<!ENTITY b "c">]><urlset>&b;</urlset>'
    faults = [
        Reply("Oops", 500),
        Reply(""),
        Reply("<html/>"),
        Reply("<urlset><url>"),
        Reply(entity),
    ]
    for piece, fault in [*(("/part-2", f) for f in faults), ("/robots", Reply("Oops", 500))]:
        site.faults[piece] = [fault]
        assert lore.ingest().unreachable == ["web"]
    site.faults["/sitemap.xml"] = [Reply(sitemap([]))]
    with pytest.raises(RefusedError):
        lore.ingest()
    assert len(passages(home)) == 5


def test_failing_page_keeps_its_last_version_and_a_closed_one_is_withdrawn(home, site):
    lore = connect(home, site.url)
    lore.ingest()
    site.pages["/login"] = '<form><p>Sign in</p><input type="password"></form>'
    site.faults = {
        "/part-4": [Reply(sitemap([f"{site.url}/blog/news"]))],
        "/help/refunds": [Reply("Oops", 500)],
        "/help/rota": [Reply("")],
        "/help/kiosk": [Reply(status=302, headers={"Location": "/login"})],
        "/help/leave": [Reply("Gone", 404)],
    }
    result = lore.ingest()
    assert {p.source for p in result.failed} == {
        f"{site.url}/help/{n}" for n in ("refunds", "rota")
    }
    assert set(passages(home)) == {"web/help/refunds", "web/help/rota", "web/blog/news"}
    lore.rollback()
    assert passages(home)["web/help/kiosk"].audience == "internal"
    assert passages(home)["web/help/leave"].audience == "public"


@pytest.mark.parametrize("form", ["gzip", "text"])
def test_packed_and_plain_sitemaps_named_by_robots_are_read(home, site, form):
    page = f"{site.url}/help/rota"
    site.robots = f"Sitemap: {site.url}/list"
    site.faults["/list"] = [
        Reply(gzip.compress(sitemap([page]).encode()) if form == "gzip" else page)
    ]
    assert connect(home, site.url).ingest().added == 1
