import time
from itertools import pairwise

import pytest

from caselore import Caselore, RefusedError
from caselore.core.errors import UnreachableError

from support.endpoints import Reply, scripted_server
from support.helpdesks import Synced, Zendesk, account
from support.homes import files_holding
from support.operations import passages, stored_text

pytestmark = pytest.mark.slow

FIRST = 360_000_000_001  # over 32 bits
SECOND_PAGE = "articles?page%5Bsize%5D=100&page%5Bafter%5D=2"
FIX = "Hold the power button for ten seconds, and it starts again."


@pytest.fixture
def desk(monkeypatch):
    with account(Zendesk, monkeypatch) as desk:
        steps = '<ol><li>Open <a href="/hc/billing">Billing</a></li><li>Press Refund</li></ol>'
        desk.article(FIRST, "Refunds", steps, label_names=["money"])
        desk.article(2, "Rota", "<p>Publish it from the calendar.</p>")
        desk.article(3, "Only a title", None)
        desk.article(4, "Unfinished", "<p>Soon.</p>", draft=True)
        desk.article(5, "Escalation", "<p>Ring the duty manager.</p>", user_segment_id=9)
        desk.article(6, "Discounts", "<p>Up to a tenth.</p>", user_segment_ids=[9])
        desk.ticket(11, "Kiosk frozen", status="open")
        desk.ticket(12, "Rota missing", "Publish it from the calendar page first.")
        desk.ticket(11, "Kiosk frozen", "Which model is it?", FIX)
        desk.ticket(13, "Invoice wrong", status="open")
        yield desk


def connect(home, desk, auth="oauth", **options):
    lore = Caselore(home)
    lore.add_source("zd", desk.url, auth=auth, retries=0, requests_per_second=1000, **options)
    return lore


def test_articles_and_tickets_are_read_across_pages_and_expiring_tokens(home, desk):
    desk.uses_per_token = 3
    result = connect(home, desk, audience="public").ingest()
    found = passages(home)
    assert {doc_id: hit.audience for doc_id, hit in found.items()} == {
        **{f"zd:article:{number}": "public" for number in (FIRST, 2, 3)},
        **{f"zd:article:{number}": "internal" for number in (5, 6)},
        **{f"zd:ticket:{number}": "internal" for number in (11, 12, 13)},
    }
    assert (result.failed, len(result.skipped), len(desk.tokens) > 1) == ((), 1, True)
    article, ticket = found[f"zd:article:{FIRST}"], found["zd:ticket:11"]
    assert "1. Open Billing\n2. Press Refund" in article.text
    assert article.links[0].url == "https://help.example.com/hc/billing"
    assert article.metadata["tags"] == ["money"]
    assert (ticket.ticket.resolution, ticket.url) == (FIX, f"{desk.url}/agent/tickets/11")
    for private in ("jo@customer.example", "s3cr3t", "t0k3n"):
        assert not files_holding(home, private)
        assert private not in stored_text(home)


@pytest.mark.parametrize(("auth", "documents"), [("token", 8), ("anonymous", 3)])
def test_other_ways_of_signing_in(desk, auth, documents):
    synced = Synced(desk, auth=auth)
    assert len(synced.audiences) == documents
    assert not any(reading.failed for reading in synced.readings.values())
    signed = {"Authorization" in request.headers for request in desk.requests[1:]}
    assert signed == {auth == "token"}


def test_a_help_centre_that_needs_a_sign_in_is_internal_unless_the_source_is_public(desk):
    synced = Synced(desk, tickets=False)
    desk.needs_sign_in = True

    assert "public" in synced.audiences.values()
    assert set(Synced(desk, tickets=False).audiences.values()) == {"internal"}
    assert Synced(desk, tickets=False, audience="public").audiences == synced.audiences


def test_an_article_that_a_visitor_no_longer_sees_is_internal_after_a_rollback(home, desk):
    lore = connect(home, desk, auth="anonymous")
    lore.ingest()
    desk.articles[2]["user_segment_id"] = 9
    assert lore.ingest().removed == 1

    lore.rollback()
    assert passages(home)["zd:article:2"].audience == "internal"
    assert passages(home)["zd:article:3"].audience == "public"

    desk.articles[2]["user_segment_id"] = None
    lore.ingest()
    assert passages(home)["zd:article:2"].audience == "public"


def test_later_runs_fetch_only_changes_and_follow_deletions(home, desk):
    lore = connect(home, desk)
    lore.ingest()
    desk.requests.clear()
    desk.articles[2] |= {"vote_sum": 5, "updated_at": "2026-04-01T00:00:00Z"}
    assert not lore.ingest().published
    assert [r.path for r in desk.requests if "tickets" in r.path] == [
        "/api/v2/incremental/tickets/cursor?cursor=4"
    ]
    del desk.articles[3]
    desk.delete(12)
    desk.ticket(13, "Invoice wrong", "We sent a corrected invoice to you today.")
    result = lore.ingest()
    assert (result.changed, result.removed) == (1, 2)
    assert passages(home)["zd:ticket:13"].ticket.solved


def test_cursor_moves_only_with_a_published_snapshot(home, desk):
    lore = connect(home, desk)
    lore.ingest()
    articles, desk.articles = desk.articles, {}
    for number in range(20, 27):
        desk.ticket(number, f"Question {number}", status="open")
    with pytest.raises(RefusedError, match="5 of the 8 documents"):
        lore.ingest()
    desk.articles = articles
    assert lore.ingest().added == 7
    lore.rollback()
    assert lore.ingest().added == 7
    desk.articles = {}  # with so many tickets, they are now under half of the source
    with pytest.raises(RefusedError, match="5 of the 5 articles"):
        lore.ingest()


def test_rate_limit_and_an_empty_page_are_waited_out(desk):
    more = {
        "meta": {"has_more": True},
        "links": {"next": f"{desk.url}/api/v2/help_center/en-us/articles"},
    }
    desk.faults["articles"] = [Reply({"articles": [], **more})]
    desk.faults["cursor"] = [
        Reply("Slow down", 429, {"Retry-After": "1"}),
        Reply({"tickets": [], "after_cursor": "0", "end_of_stream": False}),
    ]
    times, respond = [], desk.respond
    desk.respond = lambda *given: times.append(time.monotonic()) or respond(*given)
    assert len(Synced(desk).audiences) == 8
    assert max(later - earlier for earlier, later in pairwise(times)) >= 1


def test_broken_listing_removes_nothing_but_a_restriction_seen_in_it_holds(home, desk):
    lore = connect(home, desk)
    lore.ingest()
    desk.articles[2]["user_segment_id"] = 9
    for fault in (
        Reply("Oops", 500),
        Reply("<html>Maintenance</html>"),
        Reply({}),
        Reply({"articles": [], "meta": {"has_more": True}}),
        Reply("No", 403),
    ):
        desk.faults[SECOND_PAGE] = [fault]
        result = lore.ingest()
        assert (result.published, result.unreachable) == (False, ["zd"])
    assert len(passages(home)) == 8
    assert passages(home)["zd:article:2"].audience == "internal"


def test_passing_500_is_tried_again(desk):
    desk.faults[SECOND_PAGE] = [Reply("Oops", 500)]
    assert len(Synced(desk, retries=1).audiences) == 8
    assert desk.faults[SECOND_PAGE] == []


@pytest.mark.parametrize(("secret", "reason"), [("", "needs"), ("wrong", "gave no token")])
def test_bad_secret_names_its_variable(home, desk, monkeypatch, secret, reason):
    monkeypatch.setenv("ZENDESK_CLIENT_SECRET", secret)
    (problem,) = connect(home, desk).ingest().failed
    assert reason in problem.reason
    assert "ZENDESK_CLIENT_SECRET" in problem.reason


def test_next_links_and_redirects_never_take_a_secret_elsewhere(desk):
    with scripted_server(lambda _: Reply({})) as other:
        for piece, fault in (
            ("oauth", Reply(status=307, headers={"Location": other.url})),
            ("articles", Reply(status=302, headers={"Location": other.url})),
            ("articles", Reply({"articles": [], "next_page": other.url})),
            (
                "articles",
                Reply({"articles": [], "meta": {"has_more": 1}, "links": {"next": other.url}}),
            ),
        ):
            desk.faults[piece] = [fault]
            with pytest.raises(UnreachableError):
                Synced(desk, audience="public")
    assert other.requests == []


def test_large_history_is_read_over_several_runs(home, desk):
    lore = connect(home, desk, tickets_per_run=2, locales=[])
    first = lore.ingest()
    assert (first.added, "More tickets remain" in first.notes[0].reason) == (2, True)
    second = lore.ingest()
    assert (second.added, second.changed, second.notes) == (1, 1, ())


def test_forgotten_ticket_stays_out_until_it_is_lifted(home, desk):
    lore = connect(home, desk)
    lore.ingest()
    lore.forget("zd:ticket:12")
    desk.ticket(12, "Rota missing", "Publish it again from the calendar page.")
    assert lore.ingest().added == 0
    lore.unforget("zd:ticket:12")
    assert lore.ingest().added == 1
