"""What the three helpdesks' connectors make of their vendors' replies."""

import json
import time

import pytest
from typer.testing import CliRunner

from caselore import Caselore
from caselore.cli.sources import commands
from caselore.core.errors import UnreachableError

from support.endpoints import Reply, scripted_server
from support.helpdesks import AGENT, COPIED, CUSTOMER, Freshdesk, Intercom, Synced, Zendesk, connect
from support.helpdesks.base import iso
from support.homes import files_holding
from support.operations import passages, stored_text

pytestmark = pytest.mark.slow

FIX = "Hold the power button for ten seconds, and it starts again."


def only(*kinds):
    return pytest.mark.parametrize("desk", kinds, indirect=True)


@only(Freshdesk, Intercom)
def test_account_is_searchable_with_its_audiences_and_without_its_customers(home, desk):
    desk.article(1, "Refunds", '<ol><li>Open <a href="/billing">Billing</a></li></ol>')
    desk.article(2, "Escalation", "<p>Ring the duty manager.</p>", public=False)
    desk.article(3, "Unfinished", "<p>Soon.</p>", draft=True)
    desk.ticket(
        11, "Kiosk frozen", "Which model is it?", f'{FIX} <a href="https://x.example/k">More</a>'
    )
    desk.say(11, CUSTOMER, "Thanks, that worked. Jo Quillfeather")
    desk.ticket(12, "Invoice wrong", "We will send a corrected invoice today.", status="open")
    result = connect(Caselore(home), desk, audience="public").ingest()
    found = passages(home)
    assert {doc_id: hit.audience for doc_id, hit in found.items()} == {
        "desk:article:1": "public",
        **dict.fromkeys(["desk:article:2", "desk:ticket:11", "desk:ticket:12"], "internal"),
    }
    assert (result.failed, len(result.skipped)) == ((), 1)
    assert "1. Open Billing" in found["desk:article:1"].text
    assert found["desk:article:1"].url.endswith("/articles/1")
    solved = Caselore(home).document("desk:ticket:11")
    assert (solved[0].title, solved[0].ticket.resolution) == ("Kiosk frozen", f"{FIX} More")
    assert solved[0].url.endswith(("/a/tickets/11", "/abc123/inbox/conversation/11"))
    assert "https://x.example/k" in [link.url for hit in solved for link in hit.links]
    assert not found["desk:ticket:12"].ticket.solved
    for private in ("jo@customer.example", desk.variables[0][1]):
        assert not files_holding(home, private)
        assert private not in stored_text(home)


def test_shared_macros_follow_the_helpdesk_and_a_refusal_costs_nothing_else(desk):
    for number in (1, 2, 3):
        desk.macro(
            number, "Refund", '<p>Hi NAME,</p><p>See <a href="https://x.example/r">it</a>.</p>'
        )
    desk.macro(4, "Mine", "<p>My own words.</p>", personal=True)
    synced = Synced(desk)
    assert sorted(synced.known) == ["reply:1", "reply:2", "reply:3"]
    assert synced["reply:3"].text == "Hi [customer's name],\n\nSee it (https://x.example/r)."
    del desk.macros[1]
    desk.macro(2, "Refund", "<p>Wait five days.</p>")
    synced.run()
    assert (synced.fetched, sorted(synced.known)) == (["reply:2"], ["reply:2", "reply:3"])
    desk.faults = {"macros": [Reply("", 403)], "canned": [Reply("", 403)]}
    desk.article(7, "Refunds", "<p>Ask us.</p>")
    synced.run()
    assert sorted(synced.known) == ["article:7", "reply:2", "reply:3"]


def test_complaint_of_someone_in_copy_is_not_the_resolution(desk):
    desk.ticket(11, "Kiosk frozen", FIX)
    desk.say(11, COPIED, "Our kiosk in the lobby shows the code E42 on a blue screen too.")
    assert Synced(desk)["ticket:11"].ticket.resolution == FIX


@only(Zendesk)
@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ('Request #4 "Kiosk" was closed and merged into this request. Last comment: it hangs.', {}),
        ("The kiosk by the door hangs at the logo.", {"via": {"source": {"rel": "merge"}}}),
        ("Customer rang about the frozen kiosk screen, four minutes.", {"type": "VoiceComment"}),
        ("Our help centre has articles on kiosks and rotas.", {"via": {"channel": "rule"}}),
    ],
)
def test_merge_notice_call_record_or_auto_reply_is_not_the_resolution(desk, text, fields):
    desk.ticket(11, "Kiosk frozen", FIX)
    desk.say(11, AGENT, text, **fields)
    desk.ticket(12, "Rota missing")
    desk.say(12, AGENT, text, public=False, **fields)
    synced = Synced(desk)
    assert synced["ticket:11"].ticket.resolution == FIX
    assert not synced["ticket:12"].ticket.solved


@only(Zendesk)
def test_ticket_that_was_merged_away_is_not_solved(desk):
    desk.ticket(11, "Kiosk frozen", FIX, status="closed", tags=["closed_by_merge"])
    assert not Synced(desk)["ticket:11"].ticket.solved


@only(Zendesk)
def test_chat_is_read_from_the_conversation_log(desk):
    desk.ticket(11, "Chat", text="Conversation with Jo", via={"channel": "native_messaging"})
    lines = [("bot", "Ask me anything."), ("user", "My kiosk is frozen."), ("agent", FIX)]
    desk.logs[11] = [
        {
            "type": "Messaging::ConversationMessage",
            "author": {"type": role},
            "content": {"type": "text", "text": text},
            "created_at": iso(desk.clock + number),
        }
        for number, (role, text) in enumerate(lines)
    ]
    desk.ticket(12, "Rota missing", FIX)
    chat = Synced(desk)["ticket:11"]
    assert (chat.blocks[0].text, chat.ticket.resolution) == ("My kiosk is frozen.", FIX)
    assert {r.path.split("/")[4] for r in desk.requests if "conversation_log" in r.path} == {"11"}


@only(Zendesk)
def test_tickets_behind_a_released_cursor_are_read_again(desk):
    desk.ticket(11, "Kiosk frozen", FIX)
    synced = Synced(desk)
    synced.known, synced.cursor = {"ticket:11": "of the first release"}, {"start": 0, "after": "1"}
    synced.run()
    assert synced.fetched == ["ticket:11"]


@only(Freshdesk, Intercom)
def test_rate_limit_is_waited_out(desk, monkeypatch):
    desk.ticket(11, "Kiosk frozen", FIX)
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    seconds = 1800 if desk.kind == "freshdesk" else 9
    desk.faults[desk.reads_messages] = [desk.too_many(seconds)]
    assert Synced(desk)["ticket:11"].ticket.solved
    assert seconds - 3 <= max(waits) <= seconds + 1


@only(Freshdesk)
def test_only_a_folder_that_is_open_to_everyone_all_the_way_up_is_public(desk):
    desk.folders |= {
        3: {"visibility": 1, "parent": 1},
        4: {"visibility": 1, "parent": 2},
        5: {"visibility": 2},
        6: {"visibility": 99},
        7: {},
    }
    for folder in desk.folders:
        desk.article(folder, "Help", "<p>Text.</p>", folder_id=folder)
    synced = Synced(desk)
    public = [item for item, audience in synced.audiences.items() if audience == "public"]
    assert (sorted(public), len(synced.audiences)) == (["article:1", "article:3"], 7)
    desk.folders[1]["visibility"] = 3
    desk.articles[5]["hits"] += 1
    synced.run()
    assert sorted(synced.fetched) == public
    assert set(synced.audiences.values()) == {"internal"}


@only(Intercom)
def test_only_an_article_for_everyone_is_public(desk):
    for number, audience in enumerate(["everyone", "all_users", "restricted", None]):
        desk.article(number, "Help", "<p>Text.</p>", help_center_audience=audience)
    desk.internal_article(0, "Playbook", "<p>Ring the duty manager.</p>")
    assert Synced(desk).audiences == {
        "article:0": "public",
        **dict.fromkeys(["article:1", "article:2", "article:3", "internal_article:0"], "internal"),
    }


@only(Freshdesk)
@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_portal_that_sends_visitors_to_a_sign_in_is_internal(desk, is_elsewhere):
    desk.article(1, "Help", "<p>Text.</p>")
    synced = Synced(desk)
    assert synced.audiences == {"article:1": "public"}
    with scripted_server(lambda _: Reply()) as other:
        desk.sends_visitors_to = f"{other.url if is_elsewhere else ''}/support/login"
        synced.run()
        assert (synced.audiences, other.requests) == ({"article:1": "internal"}, [])
    assert Synced(desk, audience="public").audiences == {"article:1": "public"}
    assert not any(r.headers.get("Authorization") for r in desk.requests if "/api/" not in r.path)


@only(Intercom)
def test_articles_that_no_open_help_centre_lists_are_internal(desk):
    desk.centres = {1: True, 2: False}
    for number, parents in enumerate([[10], [20], [10, 20], []]):
        desk.article(number, "Help", "<p>Text.</p>", parent_ids=parents)

    def public(**options):
        return [item for item, to in Synced(desk, **options).audiences.items() if to == "public"]

    assert public() == ["article:0", "article:2"]
    desk.custom_domain = "help.example.com"  # a proxy there may ask for a sign-in
    assert (public(), public(audience="public")) == ([], ["article:0", "article:2"])
    desk.custom_domain, desk.centres[1] = None, False
    assert public() == []


@only(Freshdesk, Intercom)
def test_a_ticket_that_was_deleted_for_good_goes_within_a_day(desk, monkeypatch):
    for number in range(11, 15):
        desk.ticket(number, "Kiosk frozen", FIX)
    synced = Synced(desk)
    del desk.tickets[12]
    desk.tickets[13].updated = -1  # as if archived: it is in no list, and is still there
    synced.run()
    assert len(synced.known) == 4
    monkeypatch.setattr("caselore.ingest.sources.helpdesk._DAY", 0)
    monkeypatch.setattr("caselore.ingest.sources.helpdesk._MOST_CONFIRMED", 1)
    for _ in range(2):
        synced.run()
    assert sorted(synced.known) == ["ticket:11", "ticket:13", "ticket:14"]


@only(Freshdesk, Intercom)
def test_translations_are_read_by_locale(desk):
    french = {"title": "Aide", "body": "<p>Texte.</p>", "state": "published"}
    desk.article(1, "Help", "<p>Text.</p>", translated_content={"type": None, "fr": french})
    desk.article(2, "Untranslated", "<p>Text.</p>")
    desk.translations = {(1, "fr"): {"title": "Aide"}, (1, "en"): {}, (2, "en"): {}}
    synced = Synced(desk, locales=["en", "fr"])
    titles = {item: synced[item].title for item in synced.known}
    assert titles == {"article:1": "Help", "article:2": "Untranslated", "article:1:fr": "Aide"}


@only(Freshdesk, Intercom)
def test_article_that_slips_between_pages_is_not_taken_as_deleted(desk):
    for number in range(1, 6):
        desk.article(number, "Help", "<p>Text.</p>")
    synced = Synced(desk)
    first_page = "articles?per_page=" + ("100" if desk.kind == "freshdesk" else "50") + "&page=1"
    desk.faults[first_page] = [lambda reply: desk.articles.pop(1) and reply]
    synced.run()
    assert "article:3" in synced.known


@only(Freshdesk, Intercom)
def test_no_ticket_is_missed_in_a_bulk_edit_or_under_an_edit_during_the_listing(desk):
    for number in range(11, 20):
        desk.ticket(number, "Kiosk frozen", FIX)
        if number < 16:
            desk.tickets[number].updated = desk.tickets[11].updated
    listing = "order_by" if desk.kind == "freshdesk" else "conversations/search"
    desk.faults[listing] = [*[None] * 3, lambda reply: desk.touch(16) or reply]
    synced = Synced(desk, tickets_per_run=4)
    assert synced.has_more
    for _ in range(3):
        synced.run()
    assert (sorted(synced.known), synced.has_more) == (
        [f"ticket:{n}" for n in range(11, 20)],
        False,
    )


@only(Freshdesk, Intercom)
def test_later_run_lists_only_recent_tickets(desk):
    for number in range(11, 17):
        desk.ticket(number, "Kiosk frozen", FIX)
        desk.clock += 3600
    synced = Synced(desk, articles=False, macros=False)
    desk.requests.clear()
    synced.run()
    assert (synced.fetched, len(desk.requests)) == ([], 3)


@only(Freshdesk)
def test_spam_goes_and_an_outbound_mail_is_the_teams(desk):
    desk.ticket(11, "Cheap watches")
    desk.ticket(12, "About your kiosk", text=FIX, source=10)
    synced = Synced(desk)
    desk.touch(11, status="spam")
    synced.run()
    assert list(synced.known) == ["ticket:12"]
    assert synced["ticket:12"].ticket.resolution == FIX


@only(Intercom)
def test_tickets_are_read_beside_conversations_and_a_bot_solves_nothing(desk):
    desk.ticket(11, "Kiosk frozen", FIX, form=True)
    desk.ticket(12, "Rota missing")
    desk.say(12, -1, "Try to publish the rota from the calendar page.")
    synced = Synced(desk)
    assert (synced["ticket:11"].title, synced["ticket:11"].ticket.resolution) == (
        "Kiosk frozen",
        FIX,
    )
    assert not synced["ticket:12"].ticket.solved
    for feature in ("/tickets/search", "/internal_articles"):
        desk.faults[feature] = [desk.error(403, "api_plan_restricted")]
    assert list(Synced(desk).known) == ["ticket:12"]


@only(Freshdesk, Intercom)
@pytest.mark.parametrize("fault", [Reply("<html>Sign in</html>"), Reply({}), Reply("", 403)])
def test_odd_reply_is_not_an_empty_list(desk, fault):
    desk.article(1, "Help", "<p>Text.</p>")
    synced = Synced(desk)
    desk.faults["/articles"] = [fault]
    with pytest.raises(UnreachableError):
        synced.run()


@only(Zendesk)
def test_interrupted_sync_goes_on_where_it_stopped(home, desk):
    for number in range(11, 17):
        desk.ticket(number, f"Question {number}", FIX)
    lore = connect(Caselore(home), desk)

    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lore.ingest(progress=interrupt)
    desk.faults["/15/comments"] = [Reply("Oops", 500)]
    assert lore.ingest().unreachable == ["desk"]
    assert files_holding(home, "Question 11")
    assert not files_holding(home, "jo@customer.example")
    desk.delete(11)
    desk.ticket(12, "Question 12", "Publish the rota from the calendar page.")
    desk.requests.clear()
    assert lore.ingest().added == 5
    read = [request.path.split("/")[4] for request in desk.requests if "comments" in request.path]
    assert sorted(read) == ["12", "15", "16"]
    assert "calendar" in passages(home)["desk:ticket:12"].ticket.resolution
    assert not list((home / "cache").glob("checkpoints/*"))


def add(desk, *flags):
    settings = [f"--set={key}={value}" for key, value in desk.settings.items() if key != "url"]
    return CliRunner().invoke(commands, ["add", "desk", desk.url, *settings, *flags])


def test_adding_a_source_says_what_it_can_see(desk):
    desk.article(1, "Help", "<p>Text.</p>")
    desk.ticket(11, "Kiosk frozen")
    seen = {
        "zendesk": "Signed in as Al Admin. It sees 1 article in en-us and 1 ticket.",
        "freshdesk": "Signed in as Al Admin. It sees 2 folders of articles and all tickets.",
        "intercom": "Signed in to Acme as Al Admin. It sees 1 article, 0 internal articles, "
        "1 conversation and 0 tickets.",
    }
    assert seen[desk.kind] in add(desk).output


@pytest.mark.parametrize("secret", ["wrong", "", "“pasted with quotes”"])
def test_source_with_a_bad_secret_is_kept_and_the_variable_is_named(desk, monkeypatch, secret):
    variable, right = desk.variables[0]
    monkeypatch.setenv(variable, secret)
    added = add(desk, "--json")
    check = json.loads(added.output)["check"]
    assert (added.exit_code, check["ok"], variable in check["message"]) == (0, False, True)
    assert CliRunner().invoke(commands, ["check", "desk", "--json"]).exit_code == 1
    monkeypatch.setenv(variable, right)
    assert Caselore().check_source("desk")["ok"]


@only(Zendesk)
def test_agent_who_cannot_export_tickets_is_told_so(desk):
    desk.role = "agent"
    assert "tickets need an admin's rights" in add(desk).output


def test_freshdesk_address_means_the_api_only_when_there_is_a_key(monkeypatch):
    monkeypatch.delenv("FRESHDESK_API_KEY", raising=False)
    lore, address = Caselore(), "https://acme.freshdesk.com"
    assert lore.add_source("portal", address)["type"] == "sitemap"
    monkeypatch.setenv("FRESHDESK_API_KEY", "key")
    assert lore.add_source("api", address)["type"] == "freshdesk"
    assert lore.add_source("eu", "https://api.eu.intercom.io")["type"] == "intercom"


@only(Zendesk)
def test_check_says_when_api_tokens_end(desk):
    assert "30 April 2027" in add(desk, "--set", "auth=token").output
