"""The console with a language model: waiting, stopping, rewriting, and each disposition."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from caselore import Caselore

from support.browser import ask, barriers, box, button, customer, go, press, reload, reply, settle
from support.endpoints import Reply
from support.llm import Held, careful_review, choice
from support.serving import PATIENCE, SIGN_IN, TOKEN, serving

pytestmark = pytest.mark.slow

ARTICLE = choice("Sign-in fails after an upgrade")
OPENING, REST = (
    "ANSWER\nUpdate the app to version 5.2.1 or later [1]. ",
    "Tap Clear saved session [1].",
)
REFUSAL = Reply({"error": {"message": "Incorrect API key."}}, 401)


@pytest.fixture(scope="module")
def server(built_demo_home, tmp_path_factory, shared_llm):
    home = shutil.copytree(built_demo_home, tmp_path_factory.mktemp("model") / "home")
    with serving(home, settings=shared_llm.settings, concurrent_answers=1) as server:
        yield server


@pytest.fixture
def page(server, llm, visit):
    llm.parts.update(choose=ARTICLE, write=OPENING + REST)
    page = visit(server, f"/?token={TOKEN}")
    expect(page.get_by_label("Facts about the customer")).to_be_visible()
    settle(page)
    return page


def stages(llm):
    return [stage for stage, _ in llm.calls]


def stop(page, held):
    """Press Stop once the model is at work, and see its request end."""
    assert held.started.wait(PATIENCE)
    press(page, "Stop")
    assert held.hung_up.wait(PATIENCE)


def test_reply_streams_is_written_once_and_greets_the_customer(page, llm):
    writing, reviewing = Held(OPENING, REST), Held()
    llm.parts.update(write=writing, review=lambda p: [*reviewing, careful_review()(p)])
    customer(page).fill("Orchard Lane")
    page.get_by_label("Facts about the customer").fill("Pro plan")
    box(page).fill(f"{SIGN_IN}\n\nKind regards,\nPriya Nair")
    box(page).press("Enter")
    expect(page.locator(".progress")).to_contain_text(re.compile(r"checked yet.*or later\. Copy"))
    assert barriers(page) == []
    writing.release()
    expect(page.locator(".progress")).to_contain_text("Checking it against the articles")
    reviewing.release()
    expect(reply(page)).to_have_value(re.compile(r"^Hello Priya,\n\nUpdate the app.*Tap Clear"))
    expect(page.locator(".certainty")).to_contain_text("SureThis draft can be sent as it is.")
    assert stages(llm) == ["choose", "write", "review"]
    assert "Pro plan" in llm.prompts("write")[0] and "Priya" not in str(llm.calls)
    reload(page)
    expect(page.get_by_label("Facts about the customer")).to_have_value("Pro plan")
    expect(page.locator(".draft")).to_be_visible()
    expect(page.locator(".turn .note")).to_have_count(0)  # no article has changed


def test_stop_ends_the_request_of_a_question_a_switch_a_rewrite_and_remember(server, page, llm):
    llm.parts["write"] = held = Held(OPENING)
    box(page).fill(SIGN_IN)
    box(page).press("Enter")
    with page.expect_response("**/cases/save"):
        stop(page, held)
    expect(box(page)).to_have_value(SIGN_IN)
    reload(page)
    expect(box(page)).to_have_value("")
    expect(page.locator(".turn")).to_have_count(0)

    llm.parts["write"] = OPENING + REST
    customer(page).fill("Quoll Cafe")
    turn = ask(page, SIGN_IN)
    first = reply(page).input_value()
    page.get_by_label("How to rewrite the draft").fill("shorter")
    for begin in button(page, "Rewrite"), turn.locator(".choices .hit").first:
        llm.parts["write"] = held = Held(OPENING)
        begin.click()
        expect(turn).to_contain_text("Nothing here is checked yet")
        # The server has one worker, and the wait does not hold it.
        assert server.owner.call("cases/draft", turn="gone").status_code == 404
        stop(page, held)
        expect(reply(page)).to_have_value(first)

    llm.parts["other"] = held = Held("{")
    press(page, "Remember")
    expect(page.locator(".case-bar")).to_contain_text("Summing up the case")
    assert server.owner.call("cases/draft", turn="gone").status_code == 404
    stop(page, held)
    reload(page)
    expect(reply(page)).to_have_value(first)
    assert Caselore(server.home).memory.count("Quoll Cafe") == 0


def test_edited_draft_is_rewritten_by_an_instruction_with_a_way_back(page, llm):
    turn = ask(page, SIGN_IN)
    edited = reply(page).input_value() + "\nSorry for the trouble."
    reply(page).fill(edited)
    page.keyboard.press("Escape")
    llm.parts["write"] = REFUSAL
    page.keyboard.type("wshorter\n")
    expect(page.get_by_role("alert")).to_contain_text("The draft was not rewritten")
    expect(reply(page)).to_have_value(edited)

    llm.parts["write"] = OPENING
    press(page, "Try again")
    expect(turn).to_contain_text("Rewritten: shorter")
    shorter = reply(page).input_value()
    assert "Tap Clear" not in shorter
    assert re.search(r"(?s)<draft>.*the trouble.*<rep>\nshorter", llm.prompts("write")[-1])
    assert barriers(page) == []
    press(page, "Earlier draft")
    expect(reply(page)).to_have_value(edited)
    reload(page)
    expect(reply(page)).to_have_value(edited)
    press(page, "Later draft")
    expect(reply(page)).to_have_value(shorter)


def test_failing_model_and_a_fault_that_the_checks_found_are_shown(page, llm):
    llm.parts["choose"] = REFUSAL
    turn = ask(page, SIGN_IN)
    expect(turn.locator(".note")).to_contain_text(re.compile("model failed.*quoted instead"))
    expect(reply(page)).to_have_value(re.compile("Clear saved session"))

    wrong = f"{OPENING}{REST} Close the app completely [1]. It costs £99 [1]."
    llm.parts.update(choose=ARTICLE, write=wrong)
    press(page, "Draft again")
    expect(turn.locator(".note")).to_contain_text(re.compile("The checks found a fault.*£99"))
    expect(turn.locator(".certainty strong")).to_have_text("Check")
    assert "£99" not in reply(page).input_value()

    llm.parts["choose"] = REFUSAL
    turn = ask(page, "One more question: who won the 1966 World Cup final?")
    expect(turn.locator(".note").first).to_contain_text("The language model failed")


def test_each_disposition_says_what_to_do_and_a_holding_reply_is_the_draft(page, llm):
    for written, word in (
        ("CLARIFY\nWhich phone do you use?", "Ask first"),
        ("ESCALATE\nSomeone on our team needs to look at your sign-in.", "Needs a person"),
        ("NOT_COVERED\nWe will look into your sign-in.", "Not covered"),
    ):
        llm.parts["write"] = written
        turn = ask(page, SIGN_IN)
        expect(turn.locator(".certainty strong")).to_have_text(word)
        expect(turn.locator(".next")).to_contain_text("Send this")
        expect(reply(page)).to_have_value(f"Hello,\n\n{written.splitlines()[1]}")
    page.keyboard.type("e Thanks.")
    page.keyboard.press("Control+Enter")
    expect(turn).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").endswith("your sign-in. Thanks.")
    reload(page)
    expect(reply(page)).to_have_value(re.compile(r"Thanks\.$"))

    llm.parts["choose"] = choice()
    turn = ask(page, "Thanks so much, that worked!")
    expect(turn.locator(".certainty strong")).to_have_text("No reply needed")
    expect(turn.locator("textarea")).to_have_count(0)
    assert barriers(page) == []


def test_lead_changes_the_guidance_and_the_next_draft_follows_it(server, page, llm):
    assert TOKEN not in page.url
    reload(page)
    go(page, "admin?tab=guidance")
    page.get_by_role("textbox", name="Guidance").fill('Never promise a refund.\nSay "we".')
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("Saved")
    assert barriers(page) == []
    go(page, "ask")
    ask(page, SIGN_IN)
    assert 'Never promise a refund.\nSay "we".' in llm.prompts("write")[0]
    late = server.owner.call("admin/guidance", guidance="Be brief.", replaces="")
    assert "Someone has changed" in late.text
    assert Caselore(server.home).oversight.audit_trail.entries()[0].action == "set_guidance"


def test_lead_has_a_missing_article_drafted_and_dismisses_its_gap(server, page, llm):
    llm.parts.update(choose=choice(()), other="# Tip pools\n\nA pool costs £917 a month.")
    go(page, "admin?tab=gaps")
    row = page.locator("#admin .records > li", has=button(page, "Draft the article")).first
    title = row.locator(".title").first.inner_text(timeout=PATIENCE * 1000)
    press(row, "Draft the article")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile("Check it.*917"))
    assert barriers(page) == []
    dialog.get_by_label("The article").fill("# Tip pools\n\nThey are free.")
    press(dialog, "Copy the article")
    assert page.evaluate("navigator.clipboard.readText()").endswith("They are free.")
    press(dialog, "Close")

    press(row, "Dismiss")
    press(page.get_by_role("dialog", name="Dismiss this for good?"), "Dismiss")
    expect(row.locator(".title").first).not_to_have_text(title, timeout=PATIENCE * 1000)
    assert title not in [topic.title for topic in Caselore(server.home).gaps().topics]
