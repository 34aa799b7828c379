import gzip
import time

import pytest

from caselore import Caselore, RefusedError

from support.endpoints import Reply, scripted_server
from support.helpdesks import WebSite, sitemap
from support.homes import write_files
from support.operations import passages

pytestmark = pytest.mark.slow

HTML = {"Content-Type": "text/html"}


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


@pytest.mark.parametrize(
    "reply",
    [
        lambda path: Reply(f"<h1>Hups!</h1><p>Sivua {path} ei ole.</p>", headers=HTML),
        lambda path: Reply("<h1>Tervetuloa</h1><input type=password>", headers=HTML),
        lambda path: Reply("", 302, {"Location": "/help/rota"}),
    ],
)
def test_what_a_site_answers_for_any_address_is_no_article(home, site, reply):
    site.for_unknown = reply
    site.also_listed.append(f"{site.url}/help/old")
    connect(home, site.url, exclude=["blog"]).ingest()
    assert set(passages(home)) == {f"web/help/{n}" for n in ("refunds", "rota", "kiosk", "leave")}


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


def html(body, title="", status=200, **headers):
    page = f"<html><head><title>{title}</title></head><body>{body}</body></html>"
    return Reply(page, status, {"Content-Type": "text/html", **headers})


def redirect(to):
    return Reply(status=302, headers={"Location": to})


def test_bot_challenge_keeps_the_last_good_version_and_its_audience(home, site):
    site.robots = "User-agent: *\nDisallow: /captcha"
    lore = connect(home, site.url)
    lore.ingest()
    before = passages(home)
    cloudflare = html("<p>Enable JavaScript</p>", status=403, **{"cf-mitigated": "challenge"})
    site.faults = {
        "/help/refunds": [cloudflare],
        "/help/rota": [html("<h1>Please wait...</h1>", "One moment, please...")],
        "/help/kiosk": [html('<script src="//ct.captcha-delivery.com/c.js"></script>', status=403)],
        "/help/leave": [redirect("/captcha/")],
    }
    result = lore.ingest()
    assert ["bot protection" in problem.reason for problem in result.failed] == [True] * 4
    for piece in ("/robots.txt", "/sitemap.xml"):
        site.faults = {piece: [cloudflare]}
        assert lore.ingest().unreachable == ["web"]
    site.faults = {path: [cloudflare] for path in site.pages}
    assert lore.ingest().unreachable == ["web"]
    assert passages(home) == before


def test_soft_404_home_page_and_sign_in_do_not_replace_an_article(home, site):
    lore = connect(home, site.url)
    lore.ingest()
    menu = "<nav>" + "<a href='/a'>Billing and plans</a>" * 40 + "</nav>"
    form = "<form><h1>Welcome</h1><input type='email' name='identifier'></form>"
    site.faults = {
        "/help/refunds": [html(f"{menu}<p>Try the search.</p>", "Page not found | Example")],
        "/help/rota": [redirect("/hc/en-us")],
        "/hc/en-us": [html("<h1>How can we help?</h1><p>Browse our articles.</p>")],
        "/help/kiosk": [redirect("/u/login/identifier?state=1")],
        "/u/login": [html(form)],
        "/help/leave": [html(form, "Sign in to Example")],
    }
    result = lore.ingest(allow_removals=True)
    assert (set(passages(home)), len(result.skipped)) == ({"web/blog/news"}, 4)


def test_articles_about_challenges_errors_and_signing_in_are_read(home, site):
    steps = "Check the address for a typing mistake, then clear the cache and try again. " * 6
    site.page("/help/refunds", "Page not found", steps)
    site.page("/help/rota", "Sign in", "Enter your e-mail address, then your password.")
    site.page("/help/kiosk/", "Why do I see “Just a moment”?", "It checks that you are human.")
    site.faults = {"/help/leave": [redirect("/login-help")]}
    site.faults["/login-help"] = [html("<h1>Login help</h1><p>Ask your manager.</p>")]
    assert connect(home, f"{site.url}/help").ingest().added == 4


@pytest.mark.parametrize("named_by", ["robots", "index"])
def test_sitemap_on_another_host_is_read_only_if_allowed_and_never_costs_pages(
    home, site, named_by
):
    connect(home, site.url).ingest()
    site.page("/help/new", "New", "Fresh from the press.")
    with scripted_server(lambda _: Reply(sitemap([f"{site.url}/help/new"]))) as other:
        parts = [f"{site.url}/part-0.xml", f"{other.url}/more.xml"]
        site.robots = "".join(f"Sitemap: {part}\n" for part in parts if named_by == "robots")
        index = Reply(sitemap(parts, "sitemapindex", "sitemap"))
        site.faults = {"/sitemap.xml": [index] * 9, "/blog/news": [Reply("Gone", 404)]}
        result = Caselore(home).ingest()
        assert (result.added, result.removed, other.requests) == (0, 1, [])
        assert "sitemap_hosts" in result.warnings[0].reason
        settings = {"sources": {"web": {"sitemap_hosts": [other.url.removeprefix("http://")]}}}
        Caselore(home, settings=settings).ingest()
    assert set(passages(home)) == {f"web/help/{name}" for name in ("refunds", "rota", "new")}


def test_feeds_add_pages_but_are_no_full_list(home, site):
    rss = f"<rss><channel><item><link>{site.url}/help/rota</link></item></channel></rss>"
    entry = f'<entry><link href="{site.url}/help/leave"/></entry>'
    atom = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'
    site.robots = f"Sitemap: {site.url}/feed\n"
    site.faults = {"/feed": [Reply(rss), Reply(atom)], "/sitemap.xml": [Reply("", 404)] * 2}
    lore = connect(home, site.url)
    assert [(r.added, r.removed) for r in (lore.ingest(), lore.ingest())] == [(1, 0), (1, 0)]
    site.robots += f"Sitemap: {site.url}/sitemap.xml\n"
    site.faults = {"/feed": [Reply(rss)]}
    assert lore.ingest().added == 3


def test_robots_file_is_followed_to_another_host_that_is_allowed(home, site):
    with scripted_server(lambda _: Reply("User-agent: *\nDisallow: /help")) as other:
        site.faults["/robots.txt"] = [redirect(f"{other.url}/robots.txt")] * 2
        refused = connect(home, site.url).ingest()
        assert ("sitemap_hosts" in refused.failed[0].reason, other.requests) == (True, [])
        settings = {"sources": {"web": {"sitemap_hosts": [other.url]}}}
        assert Caselore(home, settings=settings).ingest().added == 1


def test_a_folder_takes_its_addresses_from_the_live_site(home, site, tmp_path):
    pages = {f"{name}.md": f"# {name}\n\nText" for name in ("kiosk", "soon")}
    folder, options = write_files(tmp_path / "kb", pages), {"base_url": f"{site.url}/help"}
    Caselore(home).ingest(folder, audience="public", built_site=site.url, **options)
    assert {name: (p.audience, p.url) for name, p in passages(home).items()} == {
        "kb/kiosk.md": ("public", f"{site.url}/help/kiosk/"),
        "kb/soon.md": ("internal", None),
    }
