"""From a webhook or a poll to exactly one private note."""

import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from urllib.parse import parse_qs

import pytest
from typer.testing import CliRunner

from caselore import Caselore
from caselore.cli.notes import commands
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.home import Home
from caselore.core.records import Answer, Hit, Ticket
from caselore.notes import service
from caselore.notes.compose import compose_note
from caselore.notes.service import ForgedWebhookError
from caselore.state.note_queue import Queue

from support.endpoints import Reply
from support.helpdesks import AGENT, CUSTOMER, HELPDESKS, Intercom, Zendesk, account, connect
from support.helpdesks.base import plain
from support.homes import COMMAND, files_holding, write_files, write_lines
from support.llm import Held, choice, scripted_llm
from support.serving import PATIENCE, refusal, serving, serving_process
from support.waiting import wait_until

pytestmark = pytest.mark.slow

FROZEN = "How do I restart the kiosk when its screen has frozen? Write to jo@customer.example."
REFUND = "How long does a refund take to reach my card?"
ARTICLES = {
    "kiosk.md": "# Restart a frozen kiosk\n\nHold the power button of the kiosk for ten seconds to "
    "restart it when the screen has frozen.\n",
    "refunds.md": "# Refunds\n\nA refund reaches the card that paid within five working days.\n",
    "rota.md": "# Rota\n\nPublish the rota from the calendar page, and all staff are told.\n",
}
SOLVED = {
    "id": 900,
    "subject": "Kiosk screen frozen, how to restart",
    "description": "How do I restart the kiosk? Its screen has frozen.",
    "status": "solved",
    "resolution": "Reseated the quokkafjord cable behind the screen, and restarted the kiosk.",
}

zendesk_only = pytest.mark.parametrize("desk", [Zendesk], indirect=True)


@pytest.fixture(scope="module")
def knowledge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    write_lines(write_files(folder / "kb", ARTICLES) / "tickets.jsonl", [SOLVED])
    base_url = "https://help.example.com/"
    Caselore(folder / "home").ingest(
        folder / "kb", name="help", audience="public", base_url=base_url
    )
    return folder / "home"


@pytest.fixture
def start(knowledge, home, desk, monkeypatch):
    """Turns the notes on. Retries do not wait, and the helpdesk's clock shows the present."""
    shutil.copytree(knowledge, home)
    monkeypatch.setattr(service, "FIRST_RETRY_SECONDS", 0)

    def started(**options):
        lore = connect(Caselore(home), desk, **{"notes": True, "notes_poll_seconds": 0, **options})
        lore.notes.run_once()
        desk.catch_up()
        return lore

    return started


def open_ticket(desk, number=11, text=FROZEN, **fields):
    desk.ticket(number, "Help needed", status="open", text=text, **fields)


def announce(lore, desk, number=11):
    lore.notes.receive("desk", *desk.webhook(number))
    return [note.outcome for note in lore.notes.run_once()]


def post(server, desk, number, source="desk", **signing):
    headers, body = desk.webhook(number, **signing)
    return server.anyone.post(f"/hooks/{source}", headers=headers, content=body)


def is_idle(lore):
    return not any(source["waiting"] for source in lore.notes.status())


def test_the_reps_public_reply_counts_the_draft_as_copied_edited_or_dropped(start, desk):
    lore, numbers = start(), (11, 12, 13, 14, 15)
    for number in numbers:
        open_ticket(desk, number, f"{REFUND} It is order 7{number}00.")
        announce(lore, desk, number)
    draft = desk.notes(11)[0].split("<hr>")[1]
    desk.say(11, AGENT, "Not for them.", public=False)
    desk.say(11, AGENT, f"{draft.replace('Hello', 'Hi')}<p>Best regards,<br>Al</p>")
    desk.say(12, AGENT, draft.replace("five", "ten"))
    desk.say(13, AGENT, "I have rung your bank, and the money is on its way to the card.")
    desk.touch(14, status="solved")
    for number in numbers * 2:
        announce(lore, desk, number)

    usage = lore.usage()
    assert (usage.drafts_copied, usage.drafts_edited, usage.drafts_dropped) == (1, 1, 2)


def test_webhook_gives_exactly_one_private_note(start, desk, home):
    lore = start(console_url="https://caselore.example.com")
    open_ticket(desk, 11)
    open_ticket(desk, 12)
    desk.faults[desk.writes] = [desk.too_many(0)]
    with serving(home, ready=False) as server:
        server.key("ana")  # the helpdesk has none
        assert refusal(post(server, desk, 12, secret="guessed")) == (401, "unauthorized")
        assert refusal(server.anyone.post("/hooks/desk", json={"ticket_id": 12}))[0] == 401
        assert refusal(post(server, desk, 12, source="help")) == (404, "not_found")
        assert server.anyone.head("/hooks/desk").status_code == 200
        for _ in range(2):  # the second round is the event of our own note
            assert [post(server, desk, 11).status_code for _ in range(3)] == [200] * 3
            wait_until(lambda: is_idle(lore), PATIENCE)
    (note,) = desk.notes()
    assert (desk.notes(11), desk.faults[desk.writes]) == ([note], [])
    headline, draft, for_team = note.split("<hr>")
    assert plain(headline).startswith("Suggested by Caselore")
    assert "Hold the power button" in draft
    assert 'href="https://help.example.com/kiosk' in for_team
    assert "quokkafjord" in for_team
    assert "quokkafjord" not in headline + draft
    link = re.search(r'"https://caselore\.example\.com/#ask\?([^"]+)"', for_team)
    case = parse_qs(unescape(link[1]))
    assert case["conversation"] == ["desk:ticket:11"]
    assert case["question"][0].endswith("has frozen? Write to [EMAIL].")
    assert not files_holding(home, "jo@customer.example")
    assert lore.notes.status()[0]["written"] == 1


@zendesk_only
@pytest.mark.parametrize(
    ("brands", "outcomes"), [([], "written skipped"), (["b"], "skipped written")]
)
def test_only_the_help_centres_own_brand_gets_notes(start, desk, brands, outcomes):
    desk.brands = [
        {"id": 1, "name": "A", "brand_url": desk.url, "subdomain": "a"},
        {"id": 2, "name": "B", "brand_url": "https://b.zendesk.com", "subdomain": "b"},
    ]
    lore = start(brands=brands)
    open_ticket(desk, 11, brand_id=1)
    open_ticket(desk, 12, brand_id=2)
    assert announce(lore, desk, 11) + announce(lore, desk, 12) == outcomes.split()


@zendesk_only
def test_another_brands_articles_answer_no_ticket(start, desk):
    lore = start()
    with Zendesk().served() as other:
        other.article(1, "Change the wombat filter", "<p>Twist the wombat filter to change it.</p>")
        connect(lore, other, "other", auth="anonymous").ingest()
    question = "How do I change the wombat filter?"
    assert lore.ask(question, reply=True).answered
    open_ticket(desk, 11, question)
    open_ticket(desk, 12)
    assert announce(lore, desk, 11) + announce(lore, desk, 12) == ["declined", "written"]


@pytest.mark.parametrize("desk", [Intercom], indirect=True)
def test_tickets_that_only_staff_see_get_no_note(start, desk):
    lore, outcomes = start(), []
    for number, category in enumerate(("Customer", "Back-office", "Tracker"), 11):
        open_ticket(desk, number, form=True, category=category)
        outcomes += announce(lore, desk, number)
    assert outcomes == ["written", "skipped", "skipped"]


def test_each_new_message_gets_a_note_unless_nobody_is_waiting(start, desk):
    lore = start()
    open_ticket(desk)
    desk.say(11, AGENT, "Seen.", public=False)
    assert announce(lore, desk) == ["written"]
    desk.say(11, CUSTOMER, "Thanks!")
    assert announce(lore, desk) == ["skipped"]
    desk.say(11, AGENT, "Hold the power button of the kiosk for ten seconds.")
    assert announce(lore, desk) == ["skipped"]
    desk.say(11, CUSTOMER, "Thanks, that worked!")
    assert announce(lore, desk) == ["skipped"]
    desk.say(11, CUSTOMER, REFUND)
    assert announce(lore, desk) == ["written"]
    assert "five working days" in desk.notes()[1]
    desk.say(11, CUSTOMER, FROZEN)
    desk.touch(11, status="solved")
    assert announce(lore, desk) + announce(lore, desk, 404) == ["skipped"] * 2
    assert len(desk.notes()) == 2


def test_write_whose_reply_is_lost_is_not_repeated_and_one_that_failed_is(start, desk):
    lore = start(retries=3)
    for number, fault in ((11, lambda _: Reply("Timeout", 504)), (12, Reply("Oops", 500))):
        open_ticket(desk, number)
        desk.faults[desk.writes] = [fault]
        outcomes = announce(lore, desk, number)
        assert outcomes == ["waiting", "skipped" if number == 11 else "written"]
        assert len(desk.notes(number)) == 1


def test_process_killed_in_mid_write_leaves_one_note_in_each_helpdesk(knowledge, home, monkeypatch):
    shutil.copytree(knowledge, home)
    monkeypatch.setattr(service, "FIRST_RETRY_SECONDS", 0)
    for kind in HELPDESKS:
        with account(kind, monkeypatch) as desk:
            lore = connect(Caselore(home), desk, notes=True, notes_poll_seconds=0)
            desk.catch_up()
            for number in (11, 12):
                open_ticket(desk, number)
                lore.notes.receive("desk", *desk.webhook(number))
            with subprocess.Popen([COMMAND, "notes", "run", "--once"]) as process:
                desk.faults[desk.writes] = [
                    lambda reply, p=process: (p.kill(), p.wait(), reply)[-1]
                ]
            assert (process.returncode, len(desk.notes())) == (-9, 1)
            Caselore(home).notes.run_once()
            assert [len(desk.notes(number)) for number in (11, 12)] == [1, 1]
            (home / "caselore.toml").write_text((knowledge / "caselore.toml").read_text())


@zendesk_only
def test_no_change_of_settings_loses_a_queued_ticket(start, desk, home, monkeypatch):
    lore, file = start(), Home(home).settings_file
    open_ticket(desk)
    lore.notes.receive("desk", *desk.webhook(11))
    whole = file.read_text()
    file.write_text("")
    lore.notes.receive("desk", *desk.webhook(11))
    file.write_text(whole.replace("notes = true", "notes = false"))
    with pytest.raises(UsageError, match="No source has notes"):
        lore.notes.run_once()

    monkeypatch.setattr("caselore.state.note_queue.timestamp", lambda: "2999-01-01T00:00:00Z")
    file.write_text(whole)
    assert [note.outcome for note in lore.notes.run_once()] == ["written"]


def test_polling_notes_new_messages_and_no_old_ticket(start, desk):
    open_ticket(desk, 11)
    open_ticket(desk, 12)
    lore = start(notes_poll_seconds=60)
    open_ticket(desk, 13)
    desk.touch(11)
    desk.say(12, CUSTOMER, "It is still frozen. How do I restart the kiosk?")
    lore.notes.receive("desk", *desk.webhook(11))
    lore.notes.run_once()
    lore.notes.run_once()
    assert [len(desk.notes(number)) for number in (11, 12, 13)] == [0, 1, 1]
    desk.requests.clear()
    assert lore.notes.run_once() == []
    assert not [request for request in desk.requests if desk.reads_messages in request.path]
    assert lore.notes.write("desk", "#11").outcome == "written"
    assert lore.notes.write("desk", 11).outcome == "skipped"


def test_own_note_is_never_knowledge_but_a_reps_link_is_a_lesson(start, desk):
    lore = start()
    for number in (11, 12):
        open_ticket(desk, number)
        announce(lore, desk, number)
    url = lore.document("help/kiosk.md")[0].url
    desk.say(12, AGENT, f'Restart it as <a href="{url}">this article</a> describes.')
    for number in (11, 12):
        desk.touch(number, status="solved")
    lore.ingest(name="desk")
    passages = lore.document("desk:ticket:11")
    assert (len(desk.notes()), passages[0].ticket.solved) == (2, False)
    assert not [hit for hit in passages if "power button" in hit.text or url in str(hit.links)]
    taught = [(lesson.ticket, lesson.doc_id) for lesson in lore.lessons.list()]
    assert taught == [("desk:ticket:12", "help/kiosk.md")]


@zendesk_only
def test_two_writers_share_a_queue_and_a_new_home_repeats_nothing(start, desk, home, knowledge):
    lore = start()
    for number in range(11, 15):
        open_ticket(desk, number)
        lore.notes.receive("desk", *desk.webhook(number))
    with lore.notes.running(), Caselore(home).notes.running():
        wait_until(lambda: is_idle(lore), PATIENCE)
    other = Caselore(shutil.copytree(knowledge, home.with_name("other")))
    assert announce(connect(other, desk, notes=True, notes_poll_seconds=0), desk) == ["skipped"]
    assert [len(desk.notes(number)) for number in range(11, 15)] == [1] * 4


@zendesk_only
def test_message_that_arrives_during_the_write_gets_its_own_note(start, desk):
    lore = start()
    open_ticket(desk)

    def meanwhile(reply):
        desk.say(11, CUSTOMER, "It is still frozen. How do I restart the kiosk?")
        lore.notes.receive("desk", *desk.webhook(11))
        return reply

    desk.faults[desk.writes] = [meanwhile]
    assert announce(lore, desk) == ["written", "written"]


@zendesk_only
def test_message_after_a_signed_one_is_part_of_the_question(start, desk):
    lore = start()
    open_ticket(desk, text="Hello, I have a question.</p><p>Kind regards,<br>Jo Quillfeather")
    desk.say(11, CUSTOMER, REFUND)
    announce(lore, desk)
    assert "five working days" in desk.notes()[0]


@zendesk_only
def test_declined_ticket_gets_a_note_only_when_asked_for(start, desk, home):
    lore = start()
    for number in (11, 12):
        open_ticket(desk, number, "What is the boiling point of tungsten on Jupiter?")
    assert announce(lore, desk) == ["declined"]
    assert (announce(lore, desk), lore.notes.status()[0]["declined"]) == (["skipped"], 1)
    asking = Caselore(home, settings={"sources": {"desk": {"notes_when_declined": True}}})
    assert announce(asking, desk, 12) == ["written"]
    (note,) = desk.notes()
    assert "No public article answers this" in note
    assert "Draft for the customer" not in note


@zendesk_only
def test_refused_write_is_reported_and_not_retried(start, desk):
    lore = start()
    open_ticket(desk)
    desk.faults[desk.writes] = [Reply({"error": "RecordInvalid"}, 422)]
    assert announce(lore, desk) == ["failed"]
    assert "ticket 11: " in CliRunner().invoke(commands, []).output
    assert desk.notes() == []


@zendesk_only
def test_dry_run_shows_the_note_and_stores_nothing(knowledge, desk, home):
    shutil.copytree(knowledge, home)
    lore = connect(Caselore(home), desk)
    desk.catch_up()
    open_ticket(desk, 11)
    desk.ticket(12, "Rota missing", "Publish it from the calendar page.")
    shown = CliRunner().invoke(commands, ["preview", "desk"]).output
    assert "Ticket 11: this note would be written." in shown
    assert "Hold the power button" in shown
    assert "Ticket 12: no note. The ticket is solved or closed." in shown
    assert (desk.notes(), set(desk.scopes.values())) == ([], {"read"})
    assert not files_holding(home, "How do I restart the kiosk when")
    with pytest.raises(UsageError, match="Notes are off"):
        lore.notes.write("desk", 11)
    with pytest.raises(NotFoundError):
        lore.notes.receive("desk", *desk.webhook(11))


@zendesk_only
def test_webhook_needs_a_secret_and_a_ticket_number(start, desk, monkeypatch):
    lore = start()
    for number in ("11/../../users", "", None, "{{ticket.id}}"):
        with pytest.raises(UsageError, match="names no ticket"):
            lore.notes.receive("desk", *desk.webhook(number))
    headers, _ = desk.webhook(11)
    with pytest.raises(ForgedWebhookError):
        lore.notes.receive("desk", headers, desk.webhook(12)[1])
    monkeypatch.delenv("ZENDESK_WEBHOOK_SECRET")
    with pytest.raises(ForgedWebhookError):
        lore.notes.receive("desk", *desk.webhook(11, secret=""))
    assert lore.notes.run_once() == []


@pytest.mark.parametrize("desk", [Intercom], indirect=True)
def test_intercom_ticket_gets_its_note_and_a_ping_is_accepted(start, desk):
    lore = start()
    assert lore.notes.receive("desk", *desk.signed({"topic": "ping", "data": {"item": {}}})) is None
    open_ticket(desk, form=True)
    assert announce(lore, desk) == ["written"]
    assert desk.requests[-1].path == "/tickets/11/reply"


@zendesk_only
def test_erasing_a_ticket_erases_its_question_and_stops_its_notes(start, desk, home):
    lore = start()
    open_ticket(desk, text=f"{FROZEN} It is the zanzibarite one.")
    announce(lore, desk)
    assert files_holding(home, "zanzibarite")
    lore.forget("desk:ticket:11", force=True)
    assert not files_holding(home, "zanzibarite")
    desk.say(11, CUSTOMER, REFUND)
    assert announce(lore, desk) == ["skipped"]


@zendesk_only
def test_burst_of_200_webhooks_loses_none_and_reps_are_still_answered(start, desk, home):
    lore, numbers, answered = start(), range(1000, 1200), threading.Event()
    for number in numbers:  # drafts for all would take long; benchmarks/helpdesks.py does that
        desk.ticket(
            number, "Help needed", status="open" if number % 20 == 0 else "solved", text=FROZEN
        )
    desk.faults[desk.writes] = [lambda reply: answered.wait(PATIENCE) and reply]
    with serving(home, max_waiting=0) as server, ThreadPoolExecutor(20) as callers:
        replies = callers.map(lambda number: post(server, desk, number), numbers)
        assert server.anyone.ok("ask", question=REFUND)["answered"]
        assert {reply.status_code for reply in replies} == {200}
        assert server.anyone.ok("ask", question=REFUND)["answered"]
        assert not is_idle(lore)
        answered.set()
        wait_until(lambda: is_idle(lore), PATIENCE, pause=0.2)
    assert sorted(number for number, _ in desk.written) == list(numbers[::20])
    (status,) = lore.notes.status()
    assert (status["written"], status["skipped"]) == (10, 190)


def noted_by(llm, home):
    return Caselore(home, settings=llm.settings)


def test_model_writes_a_note_once_from_the_subject_thread_and_facts(start, desk, home):
    fields = {
        "zendesk": {"custom_fields": [{"id": 1, "value": "pro"}, {"id": 2, "value": "rude"}]},
        "freshdesk": {"custom_fields": {"cf_plan": "pro", "cf_mood": "rude"}},
        "intercom": {"custom_attributes": {"Plan": "pro", "Mood": "rude"}},
    }
    start(**({"notes_facts": {"plan": "field_1"}} if desk.kind == "zendesk" else {}))
    desk.ticket(11, "Tablet by the door", "Is it plugged in?", status="open", **fields[desk.kind])
    desk.say(11, CUSTOMER, FROZEN)
    with scripted_llm(choose="Restart a frozen kiosk") as llm:
        assert announce(noted_by(llm, home), desk) == ["written"]
    assert [stage for stage, _ in llm.calls] == ["choose", "write", "review"]
    (prompt,) = llm.prompts("write")
    assert all(told in prompt for told in ("Tablet by the door", "plugged in?", "plan: pro"))
    assert not re.search("Quillfeather|jo@|rude", str(llm.calls))
    headline, draft, for_team = map(plain, desk.notes()[0].split("<hr>"))
    assert "can be sent as it is" in headline and "quokkafjord" in for_team
    assert draft.split()[:6] == ["Hello", "Jo,", "Hold", "the", "power", "button"]


@zendesk_only
def test_note_gives_each_disposition_and_a_models_failure(start, desk, home):
    start(notes_when_declined=True)
    kiosk, failure = choice("Restart a frozen kiosk"), Reply({"error": {"message": "No."}}, 401)
    for number, (choose, write, shown) in enumerate(
        (
            (kiosk, "CLARIFY\nWhich kiosk is it?", "Ask the customer first.*Jo,.*Which kiosk"),
            (kiosk, "ESCALATE\nSomeone needs to look at it.", "needs a person.*Jo,.*Someone needs"),
            (kiosk, "NOT_COVERED\nWe will look into it.", "No public article.*Jo,.*look into it"),
            (failure, "", "quoted instead.*Draft for the customer.*Hold the power button"),
            (choice(), "", None),
        ),
        11,
    ):
        open_ticket(desk, number)
        with scripted_llm(choose=choose, write=write) as llm:
            outcomes = announce(noted_by(llm, home), desk, number)
        assert outcomes == ["written" if shown else "skipped"]
        assert all(re.search(shown, plain(note), re.DOTALL) for note in desk.notes(number))


@zendesk_only
def test_answer_from_a_solved_ticket_is_in_the_teams_part_only(start, desk, home):
    start()
    open_ticket(desk)
    both = choice("Restart a frozen kiosk", "Kiosk screen frozen")
    for_rep = "ANSWER\nReseat the quokkafjord cable behind the screen [2]."
    with scripted_llm(choose=both, write_for_rep=for_rep) as llm:
        announce(noted_by(llm, home), desk)
    _, draft, for_team = desk.notes()[0].split("<hr>")
    assert "Hold the power button" in draft and "quokkafjord" not in draft
    assert "<p>Reseat the quokkafjord cable behind the screen.</p>" in for_team


@zendesk_only
def test_notes_wait_for_a_model_side_by_side_and_a_ticket_answered_meanwhile_gets_none(
    start, desk, home
):
    start()
    held = [Held("ANSWER\nHold the power button ", "of the kiosk [1].") for _ in range(2)]
    with scripted_llm(choose="Restart a frozen kiosk", write=held) as llm:
        lore = noted_by(llm, home)
        for number in (11, 12):
            open_ticket(desk, number)
            lore.notes.receive("desk", *desk.webhook(number))
        with lore.notes.running():
            assert all(each.started.wait(PATIENCE) for each in held)
            desk.say(12, AGENT, "I have restarted it for you.")
            for each in held:
                each.release()
            wait_until(lambda: is_idle(lore), PATIENCE)
    assert [len(desk.notes(number)) for number in (11, 12)] == [1, 0]


@zendesk_only
def test_note_links_to_the_port_that_the_server_was_started_on(start, desk, home):
    start()
    open_ticket(desk)
    with serving_process(home) as server:
        post(server, desk, 11)
        wait_until(desk.notes, PATIENCE)
    assert f'href="{server.url}/#ask?' in desk.notes()[0]


def test_text_stays_text_and_triggers_no_placeholder():
    risky = "<img src=x> {{ticket.requester.email}} {{{a}}} {% if b %} &#123;&#123;c}} {\u200b{d}}"
    hit = Hit(doc_id="a", chunk_id="a", title=risky, text=risky, url='https://x.example/{{e}}"><b>')
    ticket = Hit(
        doc_id="t",
        chunk_id="t",
        text="",
        url="javascript:alert(1)",
        kind="ticket",
        ticket=Ticket("solved", True, risky),
    )
    draft = Answer(id="1", answered=True, answer=risky, sources=(hit,), certainty="sure")
    note = compose_note(draft, [hit, ticket], console_link="http://localhost/", reference="r")
    assert not re.search(r"\{[{%]", unescape(note).replace("\u200b", ""))
    assert set(re.findall(r"<(\w+)", note)) == {"p", "b", "hr", "ul", "li", "a"}
    assert plain(note).count("<img src=x> { {ticket.requester.email}}") == 5
    assert re.findall(r'href="(\w+):', note) == ["https", "https", "http"]


def test_notes_turn_on_in_a_home_that_has_stored_nothing_yet(home):
    queue = Queue(Home(home))
    queue.turn_on({"desk": "https://desk.example"})
    assert queue.source("desk")["position"] == {}
