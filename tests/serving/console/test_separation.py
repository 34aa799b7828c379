"""Nothing is lost, and nothing crosses between people or cases."""

import re

import pytest
from playwright.sync_api import expect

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
from support.homes import files_holding
from support.serving import SIGN_IN

pytestmark = pytest.mark.slow

REFUNDS = "How much can a rep refund without approval?"
STORAGE = "JSON.stringify([{...localStorage}, {...sessionStorage}])"


def test_signing_out_ends_every_tab_and_the_next_rep_inherits_nothing(team, desk):
    first = desk("dana")
    second, asleep = first.context.new_page(), first.context.new_page()
    for tab in second, asleep:
        tab.goto(team.url)
        sign_in(tab, team.secrets["dana"])
        expect(tab.locator(".user")).to_have_text("dana")
    asleep.goto(f"{team.url}/healthz")
    ask(second, REFUNDS)
    box(second).fill("Half a thought about Quillon")
    address = second.url
    assert "Quillon" not in second.evaluate(STORAGE)

    press(first, "Sign out")
    for tab in first, second:
        expect(tab.get_by_label("Access key")).to_be_visible()
        assert tab.evaluate(STORAGE) == "[{},{}]" and "£150" not in tab.content()
    assert barriers(first) == []
    asleep.goto(team.url)
    expect(asleep.get_by_label("Access key")).to_be_visible()

    sign_in(first, team.secrets["eli"], stay=True)
    expect(first.locator(".user")).to_have_text("eli")
    second.goto(address)
    reload(second)
    expect(second.locator(".user")).to_have_text("eli")
    expect(box(second)).to_have_value("")
    expect(second.locator(".turn")).to_have_count(0)


def test_back_leads_to_nothing_of_a_rep_who_signed_out_while_a_save_hung(team, desk):
    page = desk("dana", "#ask?conversation=7&customer=Quillon&question=Quillon+is+locked+out")
    go(page, "memory?namespace=Quillon")
    go(page, "ask")
    page.route("**/v1/cases/save", lambda _: None)
    box(page).fill("Half a thought")
    press(page, "Sign out")
    with page.expect_event("load"):
        press(page.get_by_role("dialog", name="Sign out anyway?"), "Sign out")
    sign_in(page, team.secrets["eli"])
    expect(page.locator(".user")).to_have_text("eli")
    for _ in range(2):
        page.go_back()
        page.wait_for_function("() => !location.hash")
        expect(box(page)).to_have_value("")
        expect(customer(page)).to_have_value("")


def test_rep_gets_a_draft_to_copy_when_the_server_can_store_nothing(desk):
    page = desk("dana")
    full = {"error": {"code": "storage_unavailable", "message": "The server's disk is full."}}
    page.route("**/v1/cases/*", lambda route: route.fulfill(status=503, json=full))
    box(page).fill(SIGN_IN)
    box(page).press("Enter")
    press(page, "Copy this unsaved reply")
    expect(page.locator("#toast")).to_contain_text("Reply copied")
    assert "Clear saved session" in page.evaluate("navigator.clipboard.readText()")
    expect(box(page)).to_have_value(SIGN_IN)
    assert barriers(page) == []


def test_tab_keeps_its_own_key_when_another_rep_stays_signed_in(team, desk):
    danas = desk("dana", "#memory?namespace=Tansy")
    elis = danas.context.new_page()
    elis.goto(team.url)
    sign_in(elis, team.secrets["eli"], stay=True)
    expect(elis.locator(".user")).to_have_text("eli")
    danas.get_by_label("New fact").fill("They pay by cheque.")
    danas.get_by_label("Only for me").check()
    press(danas, "Add")
    expect(danas.locator(".records")).to_contain_text("cheque")
    assert [memory.user for memory in team.lore.memory.export("Tansy")] == ["dana"]


def test_rep_loses_no_words_when_the_key_is_replaced(team, visit):
    page = visit(team)
    sign_in(page, "cl_wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown or was revoked")
    sign_in(page, team.key("finn"))
    links = page.get_by_role("navigation").get_by_role("link")
    expect(links).to_have_text(["Ask", "Cases", "Memory"])
    settle(page)
    team.keys.revoke("finn")
    box(page).fill(SIGN_IN)
    expect(page.get_by_text("Your key no longer works")).to_be_visible()
    sign_in(page, team.key("finn"))
    expect(box(page)).to_have_value(SIGN_IN)


def test_reload_gives_the_same_page_for_an_internal_and_a_declined_answer(desk):
    page = desk("dana")
    for question, mark in (
        (REFUNDS, "Not for the customer"),
        ("Who won the 1966 World Cup final?", "Not covered"),
    ):
        turn = ask(page, question)
        press(turn, "Helpful")
        expect(button(turn, "Helpful")).to_have_attribute("aria-pressed", "true")
        before = turn.inner_html()
        reload(page)
        assert turn.inner_html() == before and mark in before
        assert barriers(page) == []
        press(page, "New case")


def test_edits_and_a_half_typed_question_survive_a_reload_a_switch_and_a_new_case(team, desk):
    page = desk("dana")
    box(page).fill("My rota will not pri")
    reload(page)
    expect(box(page)).to_have_value("My rota will not pri")
    turn = ask(page, f"{SIGN_IN} at Wombat Street")
    edited = reply(page).input_value() + "\nSorry about this."
    reply(page).fill(edited)
    reload(page)
    expect(reply(page)).to_have_value(edited)

    turn.locator(".choices .hit").first.click()
    expect(reply(page)).not_to_have_value(edited)
    turn.locator(".back").click()
    expect(reply(page)).to_have_value(edited)
    press(page, "Start over")
    press(page.get_by_role("dialog", name="Draft again?"), "Cancel")
    reply(page).fill(edited + " I wrote to annika@orchard.example.")
    press(page, "New case")
    page.get_by_role("link", name="Wombat Street").click()
    expect(reply(page)).to_have_value(edited + " I wrote to annika@orchard.example.")


def test_card_in_an_edit_is_masked_at_once_and_the_mask_is_not_copied_unnoticed(team, desk):
    page = desk("dana")
    turn = ask(page, SIGN_IN)
    reply(page).fill("We refunded 4111 1111 1111 1111.")
    expect(turn).to_contain_text("is masked in the saved copy")
    assert not files_holding(team.home, "4111 1111")
    reload(page)
    reply(page).press("End")
    reply(page).press("!")
    expect(turn).not_to_contain_text("is masked in the saved copy")
    expect(turn).to_contain_text("Fill in or remove [CARD]")
    page.evaluate("navigator.clipboard.writeText('as it was')")
    press(page, "Copy reply")
    press(page.get_by_role("dialog", name="Copy it unfinished?"), "Cancel")
    assert page.evaluate("navigator.clipboard.readText()") == "as it was"


def test_corrected_name_moves_the_case_and_the_lead_finds_a_customer_who_has_only_that(team, desk):
    team.lore.memory.add("Wrong Wallaby", "Our tills are Zorilla tablets.")
    page = desk("dana")
    customer(page).fill("Wrong Wallaby")
    turn = ask(page, "Which tablets are our tills?")
    expect(turn).to_contain_text("Zorilla")
    customer(page).fill("Right Rosella")
    customer(page).press("Tab")
    expect(page.get_by_text("has moved from Wrong Wallaby").first).to_be_visible()
    expect(turn).not_to_contain_text("Zorilla")

    page = desk("ada", "#memory?namespace=Rosella")
    press(page, "Export")
    expect(page.get_by_text("Nothing is held under the name").first).to_be_visible()
    page.get_by_role("link", name="Right Rosella").click()
    expect(page.get_by_role("heading", name="Right Rosella")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Export")
    exported = download.value.path().read_text()
    assert "Which tablets" in exported and "Zorilla" not in exported


def test_link_to_another_case_opens_it_clean(desk):
    page = desk("dana", "#ask?conversation=a&customer=acme")
    ask(page, SIGN_IN)
    press(page, "Filters")
    page.get_by_label("Look in").select_option("Articles")
    box(page).fill("Acme's next question")
    page.locator(".sources .hit").click()
    expect(button(page, "This is the right article")).to_be_visible()

    go(page, "ask?conversation=b&customer=birch&question=Birch%27s+ticket")
    expect(box(page)).to_have_value("Birch's ticket")
    expect(customer(page)).to_have_value("birch")
    expect(page.locator("dialog, .turn, .filters, .tools .number")).to_have_count(0)
    go(page, "ask?conversation=a&customer=acme")
    expect(box(page)).to_have_value("Acme's next question")
    expect(page.locator(".tools .number")).to_have_text("1")


def test_answer_that_arrives_late_stays_in_its_own_case(desk):
    page, held = desk("dana", "#ask?conversation=slow"), []
    page.route("**/v1/cases/ask", lambda route: held.append(route))
    box(page).fill(SIGN_IN)
    with page.expect_request("**/v1/cases/ask"):
        box(page).press("Enter")
    go(page, "ask?conversation=next")
    with page.expect_response("**/v1/cases/ask"):
        held[0].continue_()
    expect(page.locator(".turn")).to_have_count(0)
    assert page.url.endswith("conversation=next")
    go(page, "ask?conversation=slow")
    expect(reply(page)).to_have_value(re.compile("Clear saved session"))


def test_customers_notes_stay_with_them_and_the_teams_obey_the_filters(team, desk):
    team.lore.memory.add("acme", "The loading bay door is on Heron Road.")
    team.lore.memory.add("team", "The office piano is tuned every March.")
    page = desk("eli", "#ask?conversation=c&customer=acme")
    expect(ask(page, "Where is the loading bay door?")).to_contain_text("Heron Road")
    customer(page).fill("birch")
    reload(page)
    expect(customer(page)).to_have_value("birch")

    go(page, "ask?customer=birch")
    expect(ask(page, "Where is the loading bay door?")).not_to_contain_text("Heron Road")
    press(page, "New case")
    expect(ask(page, "When is the office piano tuned?")).to_contain_text("every March")
    press(page, "New case")
    press(page, "Filters")
    page.get_by_label("Look in").select_option("Articles")
    expect(ask(page, "When is the office piano tuned?")).not_to_contain_text("every March")


def test_every_case_can_be_reached_and_searched_by_its_owner_alone(team, desk):
    for number in range(30):
        typed = f"Gadwall ticket number{number}."
        team.lore.cases.save(f"g{number}", user="eli", customer="", filter={}, typed=typed)
    page = desk("eli", "#cases")
    page.get_by_label("Search your cases").fill("gadwall")
    expect(page.get_by_text("1–25 of 30")).to_be_visible()
    assert barriers(page) == []
    press(page, "Older")
    expect(page.locator(".hit")).to_have_count(5)
    page.get_by_role("link", name="number0.").click()
    expect(box(page)).to_have_value("Gadwall ticket number0.")
    ask(page, "Gadwall café: my account is locked")
    for query in "gadwall cafe", "gadwall Unlock a locked account":
        go(page, "cases")
        page.get_by_label("Search your cases").fill(query)
        expect(page.locator(".hit")).to_have_text([re.compile("Gadwall café")])
        go(page, "ask")
    admin = team.client(team.secrets["ada"])
    assert admin.ok("cases/list", query="gadwall")["total"] == 0


def test_customer_is_erased_from_the_console_after_a_drafted_reply(team, desk):
    dana = desk("dana", "#ask?conversation=c1&customer=Quoll+Cafe")
    ask(dana, f"Numbatsson here: {SIGN_IN}")
    reply(dana).fill("Dear Bilbyworth,\n" + reply(dana).input_value())
    press(dana, "Helpful")
    press(dana, "Offer for approval")
    expect(dana.get_by_text("Offered for approval")).to_be_visible()
    with dana.expect_response("**/cases/save"):
        box(dana).fill("Potoroo is also locked out")
    team.lore.memory.add("quoll cafe", "Their manager is Wallabeth.")
    words = ("Numbatsson", "Bilbyworth", "Potoroo", "Wallabeth")
    assert all(files_holding(team.home, word) for word in words)

    ada = desk("ada", "#memory?namespace=Quoll+Cafe")
    press(ada, "Erase all")
    preview = ada.get_by_role("dialog", name="Erase Quoll Cafe?")
    for store in "Memories1", "Logged questions2", "Cases1", "Questions, answers and drafts3":
        expect(preview).to_contain_text(store)
    assert barriers(ada) == [] and files_holding(team.home, "Numbatsson")
    press(ada, "Erase everything")
    expect(ada.get_by_role("dialog", name="Quoll Cafe is erased")).to_contain_text("Cases1")
    assert [word for word in (*words, "Quoll") if files_holding(team.home, word)] == []

    box(dana).press("!")
    expect(dana.locator(".turn")).to_have_count(0)
    assert not files_holding(team.home, "Potoroo")
    assert not any(word in dana.content() + dana.evaluate(STORAGE) for word in words)
    expect(box(dana)).to_have_value("")
    assert team.lore.oversight.audit_trail.entries()[0].action == "erase_customer"
