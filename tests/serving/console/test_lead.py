"""The lead's pages and Admin's chores, beside two reps on the same server."""

import csv
import re

import pytest
from playwright.sync_api import expect

from caselore import Caselore

from support.browser import ask, barriers, button, go, press, reload, reply, sign_in
from support.homes import DEMO, write_files
from support.operations import edit, help_centre
from support.serving import PATIENCE, SIGN_IN, TOKEN, serving

pytestmark = pytest.mark.slow

PIN = "How do I reset a kiosk PIN?"
SLOW = PATIENCE * 1000


def row_with(page, text):
    return page.locator("#admin .records > li", has_text=text)


def test_usage_is_charted_by_day_and_exported(team, desk):
    team.lore.ask(PIN, user="=Gus")
    page = desk("ada", "#admin", width=320)
    total = team.lore.usage().questions
    expect(page.locator(".figure").first).to_contain_text(f"Questions{total}")
    expect(page.locator(".chart").first.locator("g")).to_have_count(30)
    expect(page.get_by_role("row", name="=Gus").get_by_role("cell").first).to_have_text("1")
    assert barriers(page) == []
    with page.expect_download() as saving:
        press(page, "Export CSV")
    rows = csv.DictReader(saving.value.path().read_text("utf-8-sig").splitlines())
    assert {row["user"]: row["questions"] for row in rows}["'=Gus"] == "1"
    press(page, "7 days")
    expect(page.locator(".chart").first.locator("g")).to_have_count(7)


def test_rejected_answer_is_taught_and_its_lesson_can_be_deleted(team, desk):
    question = f"Heron desk: {SIGN_IN}, says annika@orchard.example"
    answer = team.lore.ask(question, user="eli")
    team.lore.feedback(answer.id, helpful=False, user="eli")
    page = desk("ada", "#admin?tab=rejected", color_scheme="dark")
    row = row_with(page, "Heron desk")
    expect(row).to_contain_text(re.compile(r"eli.*\[EMAIL\].*OfferedSign-in fails.*No article"))
    assert barriers(page) == []
    press(row, "Teach an article")
    page.get_by_role("dialog").get_by_label("Search").fill("account locked")
    press(page, "Teach: Unlock a locked account")
    expect(row).to_have_count(0)
    assert team.lore.ask(question, user="dana").lesson.user == "ada"

    go(page, "admin?tab=lessons")
    lesson = row_with(page, "Heron desk").filter(has_text="Is answered by Unlock a locked account")
    page.get_by_label("Search the lessons").fill("heron")
    expect(page.locator("#admin .records > li")).to_have_count(1)
    assert barriers(page) == []
    press(lesson, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(lesson).to_have_count(0)
    assert not any(each.user == "ada" for each in team.lore.lessons.list())


def test_offered_reply_reaches_a_colleague_only_while_it_is_approved(team, desk):
    dana, eli = desk("dana"), desk("eli")
    ask(dana, PIN)
    reply(dana).fill(reply(dana).input_value().replace("\n\n", "\n\nThis takes a minute.\n\n", 1))
    press(dana, "Offer for approval")
    expect(dana.get_by_text("Offered for approval")).to_be_visible()
    assert "takes a minute" not in team.lore.ask(PIN, reply=True).answer

    ada = desk("ada", "#admin?tab=replies")
    assert barriers(ada) == []
    press(row_with(ada, PIN), "Approve")
    expect(ada.get_by_label("The draft")).to_have_value(re.compile("Hello.*a minute.*https", re.S))
    assert barriers(ada) == []
    press(ada.get_by_role("dialog"), "Approve")
    expect(ada.get_by_role("heading", name="Approved")).to_be_visible()
    expect(ask(eli, PIN)).to_contain_text(re.compile("Approved reply.*by ada"))
    expect(reply(eli)).to_have_value(re.compile("This takes a minute"))

    row_with(ada, PIN).get_by_label("The reply").fill("Half of a better wording")
    for page in ("memory", "admin?tab=replies"):
        go(ada, page)
    expect(row_with(ada, PIN).get_by_label("The reply")).to_have_value("Half of a better wording")

    press(row_with(ada, PIN), "Hold")
    expect(ada.get_by_role("heading", name="Held")).to_be_visible()
    reload(eli)
    expect(reply(eli)).to_have_count(0)
    press(eli, "Draft the reply")
    expect(reply(eli)).not_to_have_value(re.compile("This takes a minute"))


def test_lead_writes_a_reply_whose_blank_a_rep_must_fill(team, desk):
    ada, jobs = desk("ada", "#admin?tab=replies"), "Are you hiring pastry chefs?"
    press(ada, "Write a reply")
    dialog = ada.get_by_role("dialog")
    dialog.get_by_label("The request").fill(jobs)
    dialog.get_by_label("The reply").fill("Not before [month]. Priya will know.")
    press(dialog, "Read it through")
    expect(dialog).to_contain_text(re.compile(r"\[month\] is a blank.*Priya may be a name"))
    press(dialog, "Keep these, and approve")
    expect(row_with(ada, jobs)).to_be_visible()

    eli = desk("eli")
    ask(eli, "Are you looking to hire any pastry chefs this year?")
    press(eli, "Use this reply: Saved reply: Not before [month]. Priya will know.")
    expect(reply(eli)).to_have_value(re.compile(r"Not before \[month\]"))
    press(eli, "Copy reply")
    expect(eli.get_by_text("Nothing was copied. Fill in [month] first.")).to_be_visible()
    eli.keyboard.type("May")
    press(eli, "Copy reply")
    expect(eli.get_by_text("Copied", exact=True)).to_be_visible()

    (written,) = (each for each in team.lore.replies.list() if each.question == jobs)
    team.lore.replies.approve(written.id, text="Not this year.")
    reload(eli)
    expect(reply(eli)).to_have_value(re.compile("Not before May"))


def test_rep_says_which_part_answers_and_the_lead_confirms_it(team, desk):
    question, dana = "Heron kiosk: how do I set up a tablet as a kiosk?", desk("dana")
    ask(dana, question)
    press(dana, "Not helpful")
    press(dana, "The wrong part of it")
    heading = dana.get_by_role("dialog").get_by_role("listitem").last.inner_text()
    assert barriers(dana) == []
    press(dana.get_by_role("dialog"), heading)
    expect(dana.get_by_text(f"“{heading}” is now quoted instead.")).to_be_visible()
    assert barriers(dana) == []

    row = row_with(desk("ada", "#admin?tab=rejected"), "Heron kiosk")
    expect(row).to_contain_text(f"The wrong part of itRight part{heading}")
    press(row, "Confirm the lesson")
    expect(row).to_have_count(0)
    assert team.lore.ask(question).lesson.confirmed_at


def test_gap_is_taught_in_one_step(team, desk):
    question = "The thingummy at the door wants its digits changed"
    untaught = Caselore(team.lore.home, settings={"learning": {"enabled": False}})
    answer = untaught.ask(question, user="eli")
    untaught.feedback(answer.id, helpful=False, doc_id="help/leave/request.md", user="eli")
    page = desk("ada", "#admin?tab=keys", width=320)
    page.get_by_role("link", name="Gaps").click()
    to_write = re.compile("Articles to write.*tip", re.I)
    expect(page.locator("#admin")).to_contain_text(to_write, timeout=SLOW)
    assert barriers(page) == []
    row = row_with(page, "thingummy")
    row.get_by_role("button", name="Teach it").click()
    expect(row).to_have_count(0, timeout=SLOW)
    assert team.lore.ask(question).sources[0].doc_id == "help/leave/request.md"


def test_key_is_created_used_and_revoked(team, desk, visit):
    ada = desk("ada", "#admin?tab=keys", width=320)
    ada.get_by_label("Name").fill("hana")
    press(ada, "Create key")
    expect(ada.locator(".secret")).to_be_visible()
    ada.mouse.click(1, 1)
    ada.keyboard.press("Escape")
    ada.keyboard.press("Escape")
    expect(ada.locator(".secret")).to_be_visible()
    hana = visit(team)
    sign_in(hana, ada.locator(".secret").inner_text())
    expect(hana.locator(".user")).to_have_text("hana")
    press(ada, "Done")
    ada.get_by_label("Name").fill("Hana")
    press(ada, "Create key")
    expect(ada.get_by_text("There is already a key for 'hana'").first).to_be_visible()
    assert barriers(ada) == []
    press(ada, "Revoke hana")
    press(ada.get_by_role("dialog", name="Revoke hana's key?"), "Revoke")
    expect(row_with(ada, "hana")).to_contain_text("Revoked")
    reload(hana)
    expect(hana.get_by_text("Your key no longer works")).to_be_visible()
    go(ada, "admin?tab=audit")
    expect(ada.locator(".records > li").first).to_contain_text(re.compile("Revoked.*hana.*ada"))
    assert barriers(ada) == []


def test_admin_syncs_rolls_back_resumes_and_forgets_while_a_rep_works(team, desk, kb):
    parcels = "# Parcels\n\nParcels of rota posters leave the Ptarmigan depot on Fridays."
    write_files(kb, {"parcels.md": parcels, "torn.pdf": "no"})
    team.lore.add_source("depot", kb, audience="public")
    ada, dana = desk("ada", "#admin?tab=sources", width=320), desk("dana")
    press(ada, "Sync depot")
    expect(ada.get_by_role("progressbar", name="Syncing")).to_be_visible()
    expect(button(ada, "Sync now")).to_be_disabled()
    ask(dana, SIGN_IN)
    expect(ada.locator(".chore")).to_contain_text("1 added. 1 file could not be", timeout=SLOW)
    expect(row_with(ada, "torn.pdf")).to_be_visible()
    assert barriers(ada) == []
    press(dana, "New case")
    turn = ask(dana, "When do parcels leave the Ptarmigan depot?")
    expect(reply(dana)).to_have_value(re.compile("on Fridays"))

    press(ada, "Choose one")
    ticket = next(team.lore.export(filter={"kind": "ticket"}))
    ada.get_by_role("dialog").get_by_label("Search").fill(f"#{ticket.doc_id.split(':')[-1]}")
    expect(ada.locator("dialog .hits li").first).to_contain_text(ticket.title)
    team.lore.ask(f"Dibbler asks: {PIN}", conversation="tickets:ticket:990077")
    ada.get_by_role("dialog").get_by_label("Search").fill("990077")
    press(ada, "Forget: tickets:ticket:990077")
    expect(ada.get_by_role("dialog")).to_contain_text("Logged questions1")
    press(ada.get_by_role("dialog"), "Cancel")
    press(ada, "Choose one")
    ada.get_by_role("dialog").get_by_label("Search").fill("Ptarmigan depot")
    press(ada, "Forget: Parcels")
    press(ada.get_by_role("dialog", name="Forget “Parcels”?"), "Forget")
    expect(ada.locator(".chore")).to_contain_text("Forgetting is done", timeout=SLOW)
    expect(row_with(ada, "torn.pdf")).to_be_visible()
    press(dana, "Copy reply")
    expect(turn).to_contain_text("This answer was withdrawn")
    assert "Fridays" not in dana.evaluate("navigator.clipboard.readText()") + turn.inner_text()

    live = team.lore.status()["snapshot"]
    press(ada, "Roll back")
    press(ada.get_by_role("dialog", name="Roll back?"), "Roll back")
    expect(ada.get_by_text("Publishing is on hold")).to_be_visible(timeout=SLOW)
    press(ada, "Resume")
    expect(ada.get_by_text("Publishing is on hold")).to_have_count(0)
    assert team.lore.status()["snapshot"] != live and not team.lore.status()["held"]
    trail = [(e.user, e.action, e.outcome) for e in team.lore.oversight.audit_trail.entries()[:4]]
    assert trail == [("ada", name, "done") for name in ("resume", "rollback", "forget", "sync")]


def test_removals_are_named_and_a_sync_ends_a_rollbacks_hold(home, kb, visit):
    lore = help_centre(home, kb)
    edit(kb / "kiosk.md", "wombat")
    lore.ingest()
    with serving(home) as server:
        page = visit(server, f"/?token={TOKEN}#admin?tab=sources")
        press(page, "Roll back")
        expect(page.get_by_role("dialog")).to_contain_text(re.compile("earlier text\\s*Kiosk"))
        press(page.get_by_role("dialog"), "Roll back")
        expect(page.get_by_text("Publishing is on hold")).to_be_visible(timeout=SLOW)
        for name in ("refunds", "rota", "vault"):
            (kb / f"{name}.md").unlink()
        press(page, "Sync now")
        press(page.get_by_role("dialog"), "Sync")
        expect(button(page, "Allow the removals")).to_be_visible(timeout=SLOW)
        reload(page)
        press(page, "Allow the removals")
        expect(page.get_by_role("dialog")).to_contain_text("Refunds Rota Vault")
        assert lore.status()["held"]
        press(page, "Sync and remove them")
        expect(page.locator(".chore")).to_contain_text("3 removed", timeout=SLOW)
        expect(page.get_by_text("Publishing is on hold")).to_have_count(0)
    assert not lore.status()["held"]


def test_admin_runs_the_report_and_hears_of_stale_sources(team, desk, tmp_path):
    labelled = tmp_path / "questions.jsonl"
    labelled.write_text("\n".join((DEMO / "questions.jsonl").read_text().splitlines()[:10]))
    settings = team.home / "caselore.toml"
    original = f"{settings.read_text()}\n[quality]\ndataset = '{labelled}'\n"
    settings.write_text(f"{original}\n[ingest]\nstale_after_hours = 1e-6\n")
    try:
        page = desk("ada", "#admin?tab=sources", width=320)
        expect(page.locator("#banner")).to_contain_text("may be out of date")
        expect(row_with(page, "tickets")).to_contain_text("Stale")
    finally:
        settings.write_text(original)
    go(page, "admin?tab=reports")
    press(page, "Score search")
    link = page.get_by_role("link", name="Open the report")
    expect(link).to_be_visible(timeout=SLOW * 3)
    assert barriers(page) == []
    with page.expect_popup() as opened:
        link.click()
    report = opened.value.frame_locator("iframe").locator("body")
    expect(report).to_contain_text(team.lore.reports()[0].headline)
    report.locator("a[href$='#misses']").click()
    expect(report.locator("#misses")).to_be_in_viewport()


def test_a_backtest_is_run_and_graded_blind_by_keyboard(team, desk):
    settings = team.lore.home / "caselore.toml"
    original = settings.read_text()
    settings.write_text(f"{original.partition('[quality]')[0]}\n[quality]\nbacktest_tickets = 4\n")
    try:
        page = desk("ada", "#admin?tab=reports", width=320)
        press(page, "Run a backtest")
        page.get_by_role("link", name="Grade drafts").click(timeout=SLOW * 3)
    finally:
        settings.write_text(original)
    drafts = team.lore.oversight.drafts_to_grade(team.lore.reports("backtest")[0].id)
    expect(page.locator(".grading")).to_contain_text(drafts[0]["reply"])
    assert barriers(page) == []
    for key in ("1", "ArrowLeft", "4", *"2" * len(drafts)):
        page.keyboard.press(key)
    press(page, "Finish")
    expect(page.locator(".headline").first).to_contain_text(f"{len(drafts) - 1} after a trim")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the report").first.click()
    expect(opened.value.frame_locator("iframe").locator("#drafts")).to_contain_text("Wrong")
