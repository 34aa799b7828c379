"""From a pasted ticket to a draft: understanding it, choosing, certainty, and plain text."""

import json
import re

import pytest

from caselore import Caselore, CaseloreError
from caselore.core.text.ticket import parts_of, point_of, question_in

from support.homes import run_json, write_files

SITE = "https://help.example.com/"
OUTLOOK_REPLY = """Hi team,

I can't sign in this morning, it says too many attempts and won't let me try again.

Kind regards,
Dana Whitlock
Store Manager | Lark & Loaf Bakery

From: Fernwick Support <support@fernwick.example>
Sent: 14 December 2026 10:02
To: Dana Whitlock <dana@larkandloaf.example>
Subject: RE: Invoice for November

You can download November's invoice under Settings > Billing > Invoices, and get the PDF.
"""
THREAD = """

On Mon, 2 Mar 2026 at 17:40, Ola Berg <ola@example.com> wrote:
> The kiosk tablet does not accept my PIN."""
BIKES = {
    "prices.md": "# Hire prices\n\n| Bike | Per day | Deposit |\n|---|---|---|\n"
    "| City | £12 | £50 |\n| Cargo | £30 | £200 |",
    "lock.md": """# Unlock a bike

<PlanNote plan="member" />

## Steps

Do the following:

* Open the [rider app](app.md) on your phone
* Tap **Unlock**, as [this video](https://video.example/unlock) shows.
* Hold the phone against the lock

:::warning
The clock starts as soon as the lock opens.
:::

## Related articles

* [Hire prices](prices.md)
""",
    "app.md": "# The rider app\n\nThe rider app runs on Android and iOS, and is free to download.",
    "receipt.md": "# Get a receipt\n\n## Option 1: by e-mail\n\n1. Open Trips.\n"
    "2. Tap Send receipt.\n\n## Option 2: at a station\n\n"
    "1. Touch your card to the pillar.\n2. Press Print.",
    "theft.md": "---\naudience: internal\n---\n# Stolen bikes\n\nWhen a bike is stolen, waive the "
    "excess for first-time victims and notify the insurer with form 7B.",
}


@pytest.fixture(scope="module")
def bikes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bikes")
    lore = Caselore(folder / "home")
    lore.ingest(write_files(folder / "kb", BIKES), name="help", audience="public", base_url=SITE)
    return lore


def cited(answer):
    numbers = [number for sentence in answer.sentences for number in sentence.citations]
    return list(dict.fromkeys(answer.sources[number - 1].doc_id for number in numbers))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Do you take cheques?" + THREAD, "Do you take cheques?"),
        ("Thanks, that worked. How do I print?" + THREAD, "How do I print?"),
        ("Can I print?\n\nOla Berg\nHead Baker, Crumb Ltd\nWe close on Sundays.", "Can I print?"),
        (
            "Still the same, I'm afraid." + THREAD,
            "Still the same, I'm afraid.\n\nThe kiosk tablet does not accept my PIN.",
        ),
        (
            "It crashes.\n\nThanks,\nOla\n\nPS: error E42 appears.",
            "It crashes.\n\nPS: error E42 appears.",
        ),
    ],
)
def test_the_thread_is_used_only_when_the_message_refers_back(text, message):
    assert question_in(text) == message


@pytest.mark.parametrize(
    ("message", "count"),
    [
        ("How do I print the rota? Also, can I pay by card?", 2),
        ("How do I print the rota, and where can I change my password?", 2),
        ("Invoices should go to our accountant in future. Also, how do I remove a colleague?", 2),
        ("I have two questions.\n1. Can I print the rota?\n2. Can I pay by card?", 2),
        ("How do I print the rota? Also, we are on the yearly plan.", 1),
        ("Can I import old shifts? If so, where do I start?", 1),
        ("Why was I charged twice, and can you reverse the second one?", 1),
        ("1. Open the rota.\n2. Press Print.\n3. Nothing happens. Can you help?", 1),
    ],
)
def test_a_ticket_is_cut_only_between_separate_requests(message, count):
    assert len(parts_of(message)) == count


def test_the_point_of_a_ticket_leaves_its_background_out():
    asked = "Our old VAT number is printed on every invoice. Can it be replaced?"

    assert point_of(f"We love the rota and the kiosk. {asked}") == asked


def test_the_newest_message_is_answered_and_not_the_quoted_one(lore):
    assert cited(lore.ask(OUTLOOK_REPLY, reply=True)) == ["help/sign-in/account-locked.md"]


def test_typos_are_mended_in_search_but_codes_and_real_words_are_not(lore):
    from caselore.retrieval.query import Query

    typed = "overtme for Tomas, FW-4031 at 10:15, in a hamster wheel"
    query = Query.prepare(typed, lore._context.knowledge.snapshot, str)

    assert query.text == typed.replace("overtme", "overtime")
    assert lore.search("geofense", mode="bm25")[0].doc_id == "help/clock/geofence.md"


def test_each_request_is_answered_and_an_uncovered_one_is_named(lore):
    both = lore.ask("How do I print the rota? Also, how do I cancel our subscription?", reply=True)
    half = lore.ask("How do I print the rota? Also, do you sell garden gnomes?", reply=True)

    assert cited(both) == ["help/rota/print.md", "help/billing/cancel.md"]
    assert [both.sources[r.citations[0] - 1].doc_id for r in both.requests] == cited(both)
    assert [request.answered for request in half.requests] == [True, False]
    assert half.certainty == "check"
    assert "the rest of your message" in half.answer
    assert "gnomes" not in half.answer


def test_a_clear_case_is_sure_a_near_miss_is_not_and_an_outsider_gets_no_guess(lore):
    near_miss = "Can Fernwick work out the tips for each member of staff?"

    assert lore.ask("How do I reset a kiosk PIN?").certainty == "sure"
    assert lore.ask(near_miss).certainty == "check"
    assert lore.ask(near_miss, public_only=True).certainty is None
    assert lore.ask("How do I reset a kiosk PIN?", public_only=True).answered


def test_a_stored_threshold_still_declines(demo_home):
    strict = Caselore(demo_home, settings={"answer": {"min_confidence": 0.999}})

    assert strict.ask("How do I swap a shift?").notice.code == "not_covered"


def test_an_error_code_gets_its_own_remedy_and_no_neighbours(lore):
    answer = lore.ask("FW-4021 for everyone this morning")

    assert cited(answer) == ["help/sign-in/sso-errors.html"]
    assert "Download fresh metadata" in answer.answer
    assert not re.search(r"FW-402[^1]|NameID", answer.answer)


def test_an_alternative_can_be_answered_from_on_the_command_line(lore, demo_home):
    first = lore.ask("How do I set up the kiosk?")
    other = first.alternatives[0].doc_id

    again = run_json("ask", "Do we ship to Brazil?", "--from", other, "--home", demo_home)

    assert other not in cited(first)
    assert (again["answered"], again["certainty"]) == (True, "check")
    assert {again["sources"][s["citations"][0] - 1]["doc_id"] for s in again["sentences"]} == {
        other
    }


def test_a_chosen_article_never_lifts_the_audience_rules(bikes):
    draft = bikes.ask("My bike was stolen", doc_id="help/theft.md", reply=True)

    assert "form 7B" in bikes.ask("My bike was stolen", doc_id="help/theft.md").answer
    assert draft.notice.code == "no_public_source"
    assert "7B" not in json.dumps(draft.to_dict())
    with pytest.raises(CaseloreError, match="no such document"):
        bikes.ask("My bike was stolen", doc_id="help/theft.md", public_only=True)


def test_a_draft_does_not_change_the_subject_when_the_answer_is_internal(bikes, lore):
    assert (
        bikes.ask("What happens when a bike is stolen?", reply=True).notice.code
        == "no_public_source"
    )
    assert not lore.ask("How much can a rep refund without approval?", reply=True).answered


def test_a_draft_has_the_whole_remedy_as_a_plain_mail(bikes):
    assert bikes.ask("How do I unlock a bike?", reply=True).answer == (
        "Hello,\n\n"
        "This feature needs the Member plan.\n\n"
        "Do the following:\n\n"
        "1. Open the rider app on your phone\n"
        "2. Tap Unlock.\n"
        "3. Hold the phone against the lock\n\n"
        "Warning: The clock starts as soon as the lock opens.\n\n"
        "You can read more here:\n"
        f"Unlock a bike: {SITE}lock\n\n"
        "If that does not solve it, just reply and we will take another look."
    )


def test_a_table_becomes_plain_text_and_only_the_way_asked_for_is_given(bikes):
    prices = bikes.ask("How much is a cargo bike per day?", reply=True).answer
    receipt = bikes.ask("How do I get a receipt by e-mail?", reply=True).answer

    assert "Cargo (Per day: £30; Deposit: £200)" in prices
    assert "|" not in prices
    assert "Send receipt" in receipt
    assert "Press Print" not in receipt


def test_other_languages_get_advice_compounds_and_their_own_greeting(home, kb, caplog):
    files = {
        "kuendigung.md": "# Vertrag beenden\n\nDie Kündigungsfrist beträgt drei Monate zum "
        "Monatsende. Bitte schreiben Sie uns, wenn Sie den Vertrag beenden möchten.",
        "gebuehr.md": "# Kosten\n\nDie Gebühr wird jeweils am Ende des Monats von Ihrem Konto "
        "abgebucht, und Sie erhalten darüber eine Rechnung.",
    }
    lore = Caselore(home)
    lore.ingest(write_files(kb, files), audience="public")

    draft = lore.ask("Wie kann ich den Vertrag beenden?", reply=True).answer

    assert "caselore ingest --model sentence-transformers/paraphrase-multi" in caplog.text
    assert lore.search("Frist", mode="bm25")[0].doc_id == "kb/kuendigung.md"
    assert lore.search("Gebühren", mode="bm25")[0].doc_id == "kb/gebuehr.md"
    assert draft.startswith("Guten Tag,\n")
    assert "just reply" not in draft


def test_a_new_home_in_french_takes_the_multilingual_encoder_by_itself(home, kb, monkeypatch):
    # The choice is what is tested; a second, small English model stands in for the large one.
    stand_in = "sentence-transformers/all-MiniLM-L6-v2"
    monkeypatch.setattr("caselore.ingest.language.MULTILINGUAL", stand_in)
    text = "Pour résilier votre abonnement, ouvrez les réglages du compte et suivez les étapes. "
    lore = Caselore(home)

    lore.ingest(write_files(kb, {f"{n}.md": f"# Page {n}\n\n{text * 6}" for n in range(3)}))

    assert lore.status()["embedding_model"] == stand_in
    assert lore.ingest().embedded == 0
