"""A rep's day in the console, in Chromium."""

import re

from playwright.sync_api import expect

from caselore import Caselore
from caselore.core.home import Home
from caselore.core.settings.serving import LogSettings
from caselore.memory.query_log import QueryLog

from support.browser import ask, overflows, press, sign_in
from support.endpoints import Reply, scripted_server
from support.homes import DEMO, write_files, write_lines
from support.serving import REFUNDS_NOTE, SIGN_IN, SIGN_IN_ARTICLE, model_at, serving

MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'


def last_logged(server):
    return QueryLog(Home(server.home), LogSettings()).entries()[-1]


def test_citation_opens_its_source_at_the_highlighted_passage(shared_server, visit):
    page = visit(shared_server)
    turn = ask(page, SIGN_IN)
    expect(turn.locator(".prose ol li")).to_have_count(5)
    expect(turn.locator(".ticket").first).to_contain_text("Internal")
    turn.locator(".prose .number").last.click()
    reader = page.get_by_role("dialog", name="Sign-in fails after an upgrade")
    expect(reader.locator("mark", has_text="Tap Clear saved session")).to_be_in_viewport()
    expect(reader.locator("header")).to_contain_text(re.compile(r"Public.*Updated.*2026"))
    expect(reader.get_by_role("link", name="Open original")).to_have_attribute(
        "href", "https://help.fernwick.example/sign-in/after-upgrade"
    )
    press(page, "This is the right article")
    expect(turn).to_contain_text("as the right article")
    assert last_logged(shared_server).right_doc_id == SIGN_IN_ARTICLE


def test_keyboard_alone_asks_reads_and_copies_a_reply_at_sidebar_width(shared_server, visit):
    page = visit(shared_server, width=320)
    expect(page.get_by_label("Question or ticket")).to_be_focused()
    ask(page, SIGN_IN)
    for key in "Escape", "1":
        page.keyboard.press(key)
    expect(page.locator("#reader mark").first).to_be_visible()
    for key in "Escape", "r":
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Copy reply")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_have_text("Reply copied.")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "Clear saved session" in copied and "[1]" not in copied and "https://help." in copied
    assert not overflows(page)
    page.keyboard.press("n")
    expect(page.locator(".turn")).to_have_count(0)


def test_rep_who_votes_down_names_the_right_article(shared_server, visit):
    page = visit(shared_server)
    turn = ask(page, SIGN_IN)
    press(page, "Not helpful")
    page.get_by_label("Search the articles").fill("account locked")
    page.keyboard.press("Enter")
    expect(turn.locator(".picker .title").first).to_have_text("Unlock a locked account")
    press(page, "This is the right article: Unlock a locked account")
    expect(turn).to_contain_text("Marked Unlock a locked account")
    entry = last_logged(shared_server)
    assert (entry.helpful, entry.right_doc_id) == (False, "help/sign-in/account-locked.md")


def test_declined_internal_and_filtered_answers_say_so(shared_server, visit):
    page = visit(shared_server)
    declined = ask(page, "Who won the 1966 World Cup final?")
    expect(declined).to_contain_text(re.compile("No answer in the knowledge.*Nearest articles"))
    press(page, "New case")
    note = Caselore(shared_server.home).document(REFUNDS_NOTE)[0]
    expect(ask(page, note.text)).to_contain_text("Not for the customer")
    press(page, "Filters")
    page.get_by_label("Look in").select_option("Tickets")
    found = ask(page, "payroll export", "Control+Enter")
    expect(found.locator(".hit .facts")).to_contain_text(["icket"] * 10)


def test_case_survives_a_reload_and_is_remembered_then_forgotten(shared_server, visit):
    page = visit(shared_server, "/#ask?conversation=ticket-7&customer=Orchard+Lane&q=Hello")
    expect(page.get_by_label("Question or ticket")).to_have_value("Hello")
    ask(page, "We run everything on Chromebooks. How do I print the rota?")
    ask(page, "And can I save it as a PDF?")
    page.reload()
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.get_by_label("Customer", exact=True)).to_have_value("Orchard Lane")
    press(page, "Remember")
    expect(page.locator("#toast")).to_contain_text("kept for Orchard Lane")
    page.get_by_label("Customer", exact=True).fill("Orchard Lane")
    recalled = ask(page, "Which laptops does this customer have?")
    expect(recalled.locator(".hit", has_text="Chromebooks").first).to_contain_text("Memory")

    page.get_by_role("link", name="Memory").click()
    page.get_by_label("New fact").fill(MARKUP)
    press(page, "Add")
    row = page.locator(".records > li", has_text=MARKUP)
    row.get_by_role("button", name="Forget").click()
    press(page.get_by_role("dialog"), "Forget")
    expect(row).to_have_count(0)
    press(page, "Erase all")
    press(page, "Erase everything")
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    assert Caselore(shared_server.home).memory.namespaces(all_users=True) == {}


def test_lost_connection_is_shown_and_the_question_is_tried_again(shared_server, visit):
    page = visit(shared_server)
    page.route("**/v1/ask", lambda route: route.abort(), times=1)
    turn = ask(page, SIGN_IN)
    expect(turn.get_by_role("alert")).to_contain_text("The server cannot be reached")
    press(page, "Try again")
    expect(turn).to_contain_text("Quoted from the sources")


def test_streamed_text_is_unchecked_until_an_unsupported_sentence_is_marked(
    demo_home, slow_model, visit
):
    slow_model.ending += [" Close the app completely, then open it again. It costs £99."]
    with serving(demo_home, settings=model_at(slow_model)) as server:
        page = visit(server)
        page.get_by_label("Question or ticket").fill(SIGN_IN)
        press(page, "Ask")
        expect(page.locator(".turn")).to_contain_text(re.compile("is checked yet.*Update the app"))
        press(page, "Stop")
        expect(page.get_by_role("alert")).to_contain_text("Stopped")
        slow_model.release.set()
        press(page, "Try again")
        expect(page.locator(".unsupported")).to_have_text(["It costs £99."])
        expect(page.get_by_text("Not in the sources")).to_be_visible()


def test_rep_signs_in_and_loses_no_words_when_the_key_is_replaced(server, visit):
    key = server.key("dana")
    page = visit(server)
    sign_in(page, "cl_wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown or was revoked")
    sign_in(page, key)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Ask", "Memory"])
    server.keys.revoke("dana")
    page.get_by_label("Question or ticket").fill(SIGN_IN)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your key no longer works")).to_be_visible()
    sign_in(page, server.key("dana"))
    press(page, "Try again")
    expect(page.locator(".turn")).to_contain_text("Quoted from the sources")
    press(page, "Sign out")
    expect(page.get_by_label("Access key")).to_be_visible()
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    assert SIGN_IN not in page.content()


def test_markup_stays_text_and_only_web_addresses_become_links(home, kb, visit):
    text = f"Parcels leave on Fridays. {MARKUP} See javascript:window.ran=1 today."
    record = {"_id": MARKUP, "title": f"Parcels {MARKUP}", "text": text, "url": "javascript:1"}
    Caselore(home).ingest(write_lines(kb / "corpus.jsonl", [record]))
    with serving(home) as server:
        page = visit(server)
        turn = ask(page, f"When do parcels leave? {MARKUP}")
        expect(turn.locator("h2")).to_contain_text(MARKUP)
        turn.locator(".hit").first.click()
        expect(page.locator("#reader .passage")).to_contain_text(MARKUP)
        assert page.locator(":is(main, dialog) :is(img, b, a[href^=javascript])").count() == 0
        assert page.evaluate("window.ran") is None


def test_page_of_another_site_cannot_use_a_server_without_keys(server, visit):
    post = """url => fetch(url, {
        method: "POST", mode: "no-cors", body: new Blob(['{"question": "planted"}'])
    }).then(() => fetch(url.replace("ask", "me"))).then(() => "read", () => "blocked")"""
    with scripted_server(lambda _: Reply("Hi", headers={"Content-Type": "text/html"})) as site:
        visit(server, "/healthz")
        assert visit(site).evaluate(post, f"{server.url}/v1/ask") == "blocked"
    assert 'status="403"} 2.0' in server.anyone.get("/metrics").text


def test_admin_sees_stale_sources_failed_files_gaps_and_reports(lore, kb, visit):
    lore.ingest(write_files(kb, {"fine.md": "# Fine\n\nAll is well.", "torn.pdf": "no"}))
    lore.evaluate(DEMO / "questions.jsonl", limit=10, rerank=False)
    with serving(lore.home, settings={"ingest": {"stale_after_hours": 1e-6}}) as server:
        key = server.key("ada", role="admin")
        page = visit(server, "/#admin", width=320)
        sign_in(page, key)
        expect(page.locator("#banner")).to_contain_text("may be out of date")
        expect(page.locator("#admin")).to_contain_text(re.compile(r"Stale.*torn\.pdf"))
        assert not overflows(page)
        page.get_by_role("link", name="Gaps").click()
        expect(page.locator("#admin")).to_contain_text(re.compile("Articles to write.*tip", re.I))
        page.get_by_role("link", name="Reports").click()
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Open the report").click()
        report = opened.value.frame_locator("iframe").locator("body")
        expect(report).to_contain_text(lore.reports()[0].headline)
        report.locator("a[href$='#misses']").click()
        expect(report.locator("#misses")).to_be_in_viewport()
        assert not overflows(page)
