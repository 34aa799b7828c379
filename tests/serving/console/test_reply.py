"""A rep's flow: paste a ticket, see the reply, send it."""

import re

import pytest
from playwright.sync_api import expect

from caselore.core.home import Home
from caselore.core.settings.serving import LogSettings
from caselore.state.query_log import QueryLog

from support.browser import (
    ask,
    barriers,
    box,
    button,
    customer,
    go,
    press,
    reload,
    reply,
    settle,
    sign_in,
)
from support.endpoints import Reply, scripted_server
from support.serving import SIGN_IN, SIGN_IN_ARTICLE, TOKEN, serving

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'
LOCKED, LOCKED_ARTICLE = "Unlock a locked account", "help/sign-in/account-locked.md"


def logged(server, turn):
    answer_id = turn.get_attribute("id").removeprefix("turn-")
    return QueryLog(Home(server.home), LogSettings()).get(answer_id, "dana")


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def test_draft_opens_and_its_citation_leads_to_the_highlighted_passage(team, desk):
    page = desk("dana")
    assert barriers(page) == []
    turn = ask(page, SIGN_IN)
    expect(reply(page)).to_have_value(re.compile(r"3\. Tap Clear saved session"))
    expect(turn.locator(".certainty strong")).to_have_text("Sure")
    expect(turn.locator(".ticket").first).to_contain_text("Internal")
    turn.locator("summary").click()
    expect(turn.locator(".prose ol li")).to_have_count(5)
    assert barriers(page) == []
    turn.locator(".prose .number").last.click()
    reader = page.get_by_role("dialog", name="Sign-in fails after an upgrade")
    expect(reader.locator("mark", has_text="Tap Clear saved session")).to_be_in_viewport()
    expect(reader).to_contain_text(re.compile(r"Public.*Updated.*2026"))
    expect(reader.get_by_role("link", name="Open original")).to_have_attribute(
        "href", "https://help.fernwick.example/sign-in/after-upgrade"
    )
    assert barriers(page) == []
    press(page, "This is the right article")
    expect(turn).to_contain_text("as the right article")
    assert logged(team, turn).right_doc_id == SIGN_IN_ARTICLE


def test_keyboard_alone_switches_edits_and_copies_in_a_dark_sidebar(team, desk):
    before = team.lore.usage()
    page = desk("dana", width=320, color_scheme="dark")
    expect(box(page)).to_be_focused()
    turn = ask(page, SIGN_IN)
    first = reply(page).input_value()
    page.keyboard.press("o")
    expect(page.locator(".reader mark").first).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("1")
    expect(turn.locator(".certainty strong")).to_have_text("Your choice")
    assert reply(page).input_value() != first
    assert barriers(page) == []
    page.keyboard.press("0")
    expect(reply(page)).to_have_value(first)
    expect(turn).to_have_attribute("aria-busy", "false")
    page.keyboard.press("c")
    expect(turn.locator(".draft")).to_contain_text("Copied")
    assert clipboard(page) == first and "[1]" not in first and "https://help." in first
    assert team.lore.usage().drafts_copied == before.drafts_copied + 1

    page.keyboard.press("e")
    page.keyboard.type("Ta!")
    with page.expect_response("**/cases/send"):
        page.keyboard.press("Control+Enter")
    assert "Ta!" in clipboard(page)
    after = team.lore.usage()
    counts = ("questions", "drafts_copied", "drafts_edited", "drafts_dropped", "not_helpful")
    assert [getattr(after, name) - getattr(before, name) for name in counts] == [1, 0, 1, 0, 0]
    page.keyboard.press("Escape")
    page.keyboard.press("n")
    expect(page.locator(".turn")).to_have_count(0)
    expect(box(page)).to_be_focused()


def test_sending_from_a_search_hit_teaches_a_colleague_until_it_is_undone(team, desk):
    dana, eli = desk("dana"), desk("eli")
    turn = ask(dana, SIGN_IN)
    dana.get_by_label("Search for another").fill("account locked")
    expect(turn.get_by_role("heading", name="Search results")).to_be_visible()
    press(dana, f"Answer from: {LOCKED}")
    expect(reply(dana)).to_have_value(re.compile("account-locked"))
    assert logged(team, turn).right_doc_id is None
    press(dana, "Copy reply")
    expect(turn).to_contain_text(f"You taught {LOCKED}")
    assert (logged(team, turn).helpful, logged(team, turn).right_doc_id) == (False, LOCKED_ARTICLE)

    expect(ask(eli, SIGN_IN)).to_contain_text("From a lesson: dana chose this article")
    expect(reply(eli)).to_have_value(re.compile("account-locked"))
    press(dana, "Undo")
    expect(turn).not_to_contain_text("You taught")
    press(eli, "New case")
    expect(ask(eli, SIGN_IN)).not_to_contain_text("dana chose")
    expect(reply(eli)).to_have_value(re.compile("after-upgrade"))
    press(dana, "Copy reply")
    expect(turn).to_contain_text(f"You taught {LOCKED}")
    for title in "Swap a shift with a colleague", LOCKED:
        dana.get_by_label("Search for another").fill(title)
        press(dana, f"Answer from: {title}")
        settle(dana)
        press(dana, "Copy reply")
        expect(turn).to_contain_text(f"You taught {title}")
    assert [x.doc_id for x in team.lore.lessons.list() if x.user == "dana"] == [LOCKED_ARTICLE]


def test_marked_article_outlives_later_votes_and_a_reload(team, desk):
    page = desk("dana")
    turn = ask(page, SIGN_IN)
    page.get_by_label("Search for another").fill("account locked")
    expect(turn.get_by_role("heading", name="Search results")).to_be_visible()
    press(page, f"Read: {LOCKED}")
    press(page, "This is the right article")
    expect(reply(page)).to_have_value(re.compile("account-locked"))
    page.keyboard.press("0")  # votes are about the first answer
    for label, helpful in ("Helpful", True), ("Not helpful", False):
        press(page, label)
        expect(button(page, label)).to_have_attribute("aria-pressed", "true")
        entry = logged(team, turn)
        assert (entry.helpful, entry.right_doc_id) == (helpful, LOCKED_ARTICLE)
    reload(page)
    expect(turn).to_contain_text(f"You taught {LOCKED}")
    expect(button(page, "Not helpful")).to_have_attribute("aria-pressed", "true")


def test_each_request_of_a_ticket_is_marked_and_a_guess_looks_different(desk):
    page = desk("dana")
    turn = ask(page, "How do I reset a kiosk PIN? Also, who won the 1966 World Cup final?")
    expect(turn.locator(".requests li")).to_have_text(
        [re.compile("Answered.*kiosk PIN"), re.compile("Not covered.*World Cup")]
    )
    press(page, "New case")
    guess = ask(page, "the app is being odd for some of my staff").locator(".card").first
    expect(guess.locator(".certainty strong")).to_have_text("Check")
    expect(guess).to_have_css("border-top-style", "dashed")
    assert barriers(page) == []


def test_search_obeys_the_filters_and_any_hit_can_be_answered_from(desk):
    page = desk("dana")
    press(page, "Filters")
    page.get_by_label("Look in").select_option("Tickets")
    box(page).fill("payroll export")
    box(page).press("Control+Enter")
    expect(page.locator(".results .facts")).to_contain_text(["icket"] * 10)
    page.locator(".results .hit").first.click()
    expect(page.locator(".turn .answer")).to_contain_text(re.compile("Your choice.*Not for the"))
    expect(reply(page)).to_have_count(0)


def test_case_is_remembered_for_the_next_rep_then_forgotten(team, desk):
    page = desk("dana", "#ask?conversation=ticket-7&customer=Orchard+Lane&q=Hello")
    expect(box(page)).to_have_value("Hello")
    ask(page, "We run everything on Chromebooks. How do I print the rota?")
    ask(page, "And can I save it as a PDF?")
    reload(page)
    expect(page.locator(".turn")).to_have_count(2)
    expect(customer(page)).to_have_value("Orchard Lane")
    press(page, "Remember")
    expect(page.locator("#toast")).to_contain_text("kept for Orchard Lane")
    page = desk("eli")
    customer(page).fill("Orchard Lane")
    recalled = ask(page, "Which laptops does this customer have?")
    expect(recalled.locator(".hit", has_text="Chromebooks").first).to_contain_text("Memory")

    go(page, "memory?namespace=Orchard+Lane")
    page.get_by_label("New fact").fill(MARKUP)
    press(page, "Add")
    row = page.locator(".records > li", has_text=MARKUP)
    expect(row).to_be_visible()
    assert barriers(page) == []
    press(row, "Forget")
    press(page.get_by_role("dialog"), "Forget")
    expect(row).to_have_count(0)


def test_lost_connection_is_shown_and_loses_no_words(desk):
    page = desk("dana")
    page.route("**/v1/cases/*", lambda route: route.abort())
    box(page).fill(SIGN_IN)
    box(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    expect(page.locator("#banner")).to_contain_text("not saved")
    expect(box(page)).to_have_value(SIGN_IN)
    page.unroute("**/v1/cases/*")
    press(page, "Try again")
    expect(reply(page)).to_have_value(re.compile("Clear saved session"))
    expect(page.locator("#banner")).to_be_empty()


def test_public_key_gets_answers_and_nothing_of_the_teams(team, visit):
    page = visit(team)
    sign_in(page, team.key("widget", public_only=True))
    turn = ask(page, SIGN_IN)
    expect(turn).to_contain_text("Tap Clear saved session")
    press(page, "Helpful")
    expect(button(page, "Helpful")).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Ask"])
    assert "Internal" not in turn.inner_text() and not customer(page).count()


def test_markup_stays_text_and_only_web_addresses_become_links(team, desk):
    team.lore.memory.add("team", f"Parcels leave on Fridays. {MARKUP} See javascript:ran=1 today.")
    page = desk("dana")
    turn = ask(page, f"When do parcels leave? {MARKUP}")
    expect(turn.locator("h2")).to_contain_text(MARKUP)
    turn.locator(".sources .hit").first.click()
    expect(page.locator(".reader .passage")).to_contain_text(MARKUP)
    assert page.locator(":is(main, dialog) :is(img, b, a[href^=javascript])").count() == 0
    assert page.evaluate("window.ran") is None


def test_keys_pressed_during_a_switch_reach_the_new_draft(desk):
    page, held = desk("dana"), []
    turn = ask(page, SIGN_IN)
    first = reply(page).input_value()
    page.route("**/v1/cases/draft", lambda route: held.append(route))

    def switch(number, keys):
        with page.expect_request("**/v1/cases/draft"):
            page.keyboard.press(number)
        page.keyboard.type(keys)
        held.pop().continue_()
        expect(turn).to_have_attribute("aria-busy", "false")

    switch("1", "c")
    expect(turn.locator(".draft")).to_contain_text("Copied")
    assert clipboard(page) == reply(page).input_value() != first
    switch("2", "eAnd one n")
    page.keyboard.type("ote")
    expect(reply(page)).to_have_value(re.compile(r"\S\n\nAnd one note$"))


def test_hit_from_a_wider_search_is_answered_from_and_the_right_article_is_drafted(desk):
    page = desk("dana")
    press(page, "Filters")
    page.get_by_label("Look in").select_option("Tickets")
    turn = ask(page, SIGN_IN)
    press(page, "Filters 1")
    press(page, "Clear filters")
    page.get_by_label("Search for another").fill("account locked")
    expect(turn.get_by_role("heading", name="Search results")).to_be_visible()
    press(page, f"Read: {LOCKED}")
    press(page, "This is the right article")
    expect(reply(page)).to_have_value(re.compile("account-locked"))
    expect(turn).to_contain_text(f"You taught {LOCKED}")
    expect(page.get_by_label("How to rewrite the draft")).to_have_count(0)  # there is no model


def test_one_key_drafts_where_caselore_is_unsure_and_other_sites_are_refused(demo_home, visit):
    with serving(demo_home, settings={"answer": {"draft_confidence": 1}}) as server:
        page = visit(server)  # the plain address, which any account can open
        customer(page).focus()
        settle(page)
        expect(page.get_by_text("admin's token")).to_have_count(0)
        turn = ask(page, SIGN_IN)
        expect(turn.locator(".declined .certainty strong")).to_have_text("Choose an article")
        expect(reply(page)).to_have_count(0)
        assert barriers(page) == []
        page.keyboard.press("1")
        expect(reply(page)).to_have_value(re.compile("Tap Clear saved session"))
        reply(page).fill(edited := f"{reply(page).input_value()} Sorry about this.")
        reload(page)
        press(page, "Copy reply")
        expect(turn).to_contain_text("Copied")
        assert clipboard(page) == edited
        for view in "cases", "memory", "ask?conversation=ticket-7":
            go(page, view)
            expect(page.locator("main")).to_contain_text("Open the admin's link")
            assert barriers(page) == []
        page.goto(f"{server.url}/?token={TOKEN}#cases")
        expect(page.get_by_role("link", name=SIGN_IN)).to_be_visible()

        def refused():
            return float(re.search(r'status="403"} (\S+)', server.anyone.get("/metrics").text)[1])

        before = refused()
        post = """url => fetch(url, {
            method: "POST", mode: "no-cors", body: new Blob(['{"question": "planted"}'])
        }).then(() => fetch(url.replace("ask", "me"))).then(() => "read", () => "blocked")"""
        with scripted_server(lambda _: Reply("Hi", headers={"Content-Type": "text/html"})) as site:
            assert visit(site).evaluate(post, f"{server.url}/v1/ask") == "blocked"
        assert refused() == before + 2

        go(page, "admin?tab=keys")
        page.get_by_label("Name").fill("ada")
        press(page, "Create key")
        press(page, "Done")
        reload(page)
        expect(page.locator(".user")).to_have_text("ada")
        assert server.anyone.get("/v1/me").status_code == 401
