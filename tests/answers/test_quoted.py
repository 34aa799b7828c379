import json

import pytest

from caselore import Caselore

from support.homes import DEMO, write_files, write_lines


def test_a_fault_gets_its_whole_procedure_from_the_article_and_similar_tickets(lore):
    answer = lore.ask("A customer cannot sign in since upgrading the app")

    steps = [sentence for sentence in answer.sentences if sentence.kind == "item"]
    source = answer.sources[steps[0].citations[0] - 1]
    assert [step.text[:2] for step in steps] == ["1.", "2.", "3.", "4.", "5."]
    assert (source.url, source.section) == (
        "https://help.fernwick.example/sign-in/after-upgrade",
        "Fix",
    )
    assert "Clear saved session" in answer.similar_tickets[0].ticket.resolution


def test_every_quoted_sentence_stands_in_the_source_that_it_cites(lore):
    questions = [json.loads(line) for line in (DEMO / "questions.jsonl").read_text().splitlines()]
    answers = [lore.ask(q["text"]) for q in questions[::3] if q["relevant"]]

    assert sum(answer.answered for answer in answers) >= 0.8 * len(answers)
    for answer in answers:
        for sentence in answer.sentences:
            hit = answer.sources[sentence.citations[0] - 1]
            held = " ".join(
                f"{hit.section} {hit.text} {hit.ticket and hit.ticket.resolution}".split()
            )
            assert all(" ".join(line.split()) in held for line in sentence.text.splitlines())


def test_a_fact_is_picked_out_of_a_long_passage(home, kb):
    filler = [f"Shelf {n} in the showroom holds sample rolls in many colours." for n in range(12)]
    filler.insert(7, "The warranty on the print head lasts eighteen months.")
    lore = Caselore(home)
    lore.ingest(write_files(kb, {"notes.md": "# Notes\n\n" + " ".join(filler)}))

    answer = lore.ask("How long is the warranty on the print head?")

    assert answer.answer == "The warranty on the print head lasts eighteen months. [1]"


def test_a_procedure_longer_than_a_chunk_is_given_complete(home, kb):
    steps = [
        f"{n}. Loosen screw number {n} on the drum unit and set it aside." for n in range(1, 51)
    ]
    lore = Caselore(home, settings={"chunking": {"max_tokens": 160}})
    lore.ingest(write_files(kb, {"drum.md": "# Replace the drum unit\n\n" + "\n".join(steps)}))

    answer = lore.ask("How do I replace the drum unit?")

    assert [sentence.text for sentence in answer.sentences if sentence.kind == "item"] == steps


@pytest.mark.parametrize(
    "question",
    [
        "Do we ship to Brazil?",
        "Subject: NameNode crash\n\nHi,\n\nthe NameNode throws a NullPointerException while it "
        "replays the edit log after a restart. We run Kerberos on 40 data nodes, and the balancer "
        "hangs as well. Is there a patch for the RPC layer?\n\nThanks",
    ],
)
def test_an_off_topic_question_is_declined_with_the_nearest_articles(lore, question):
    history = [{"role": "user", "text": "How do I export payroll to Xero?"}]

    for answer in (lore.ask(question), lore.ask(f"And {question}", history=history)):
        assert (answer.answered, answer.method, answer.notice.code) == (False, None, "not_covered")
        assert [hit.kind for hit in answer.sources] == ["article"] * 3
        assert not answer.sentences


def test_a_follow_up_is_answered_on_its_own_topic(lore):
    history = [{"role": "user", "text": "How do I turn on shift notifications on an iPhone?"}]

    answer = lore.ask("And on Android?", history=history)

    assert answer.answered
    assert "android" in answer.sources[0].doc_id
    assert "notif" in answer.sources[0].doc_id


def test_a_solved_ticket_answers_what_no_article_covers_and_an_open_one_never_does(home, tmp_path):
    def ticket(number, subject, status, resolution):
        return {"id": number, "subject": subject, "description": subject, "status": status} | {
            "resolution": resolution
        }

    rows = [
        ticket(1, "Labels come out smudged", "solved", "Hi Kim,\nClean the print head.\nThanks"),
        ticket(2, "Bluetooth pairing stalls on my tablet", "open", "We are looking into pairing."),
    ]
    lore = Caselore(home)
    lore.ingest(write_lines(tmp_path / "tickets.jsonl", rows))

    assert lore.ask("My labels are smudged").answer == "Clean the print head. [1]"
    unsolved = lore.ask("Bluetooth pairing stalls on my tablet")
    assert not unsolved.answered
    assert not unsolved.similar_tickets


def test_a_reply_uses_public_articles_only_and_says_how_to_mark_one(home, kb):
    articles = {
        "refunds.md": "# Refunds\n\nA refund reaches your card within ten days.",
        "vip.md": "---\naudience: internal\n---\n# Outages\n\nPage the duty engineer in outages.",
    }
    lore = Caselore(home)
    lore.ingest(write_files(kb, articles))
    nothing_public = lore.ask("When will I get my refund?", reply=True)
    lore.ingest(kb, audience="public", base_url="https://help.example.com/")

    reply = lore.ask("When will I get my refund?", reply=True)
    internal = lore.ask("Who do I page in an outage?", reply=True)
    outsider = lore.ask("Who do I page in an outage?", reply=True, public_only=True)

    assert "--audience public" in nothing_public.notice.message
    assert "within ten days.\n" in reply.answer
    assert "Refunds: https://help.example.com/refunds" in reply.answer
    assert (internal.notice.code, outsider.notice.code) == ("no_public_source", "not_covered")
    assert "duty engineer" not in json.dumps([a.to_dict() for a in (reply, internal, outsider)])


def test_a_customers_own_claim_and_a_bare_heading_are_never_the_answer(home, kb):
    files = {
        "claim.eml": "From: a@example.com\nSubject: Annual plan refund\n\nI was told that annual "
        "plans are refunded in full at any time.",
        "stub.md": "# How do I change my billing address?",
    }
    lore = Caselore(home)
    lore.ingest(write_files(kb, files))

    assert lore.search("annual plan refund")[0].doc_id == "kb/claim.eml"
    assert not lore.ask("Can I get a refund for an annual plan?").answered
    assert not lore.ask("How do I change my billing address?").answered


def test_an_unknown_error_code_is_declined_but_not_an_order_number(lore, kb):
    lore.ingest(write_files(kb, {"lamp.md": "# ERR_7731\n\nERR_7731 means that the lamp failed."}))

    assert lore.ask("What does error ERR_7731 mean?").answered
    assert not lore.ask("What does error FW-4019 mean?").answered
    assert lore.ask("Payroll export error for employee E1042").answered


def ask_of(home, kb, files, question):
    lore = Caselore(home)
    lore.ingest(write_files(kb, files))
    return lore.ask(question).answer


def test_a_task_that_is_spread_over_subsections_is_given_whole(home, kb):
    article = (
        "# Switching\n\n## Move your books from Ledgerly\n\nFirst, export your books from Ledgerly."
        "\n\n### Get a token\n\n1. Open Developer tools.\n2. Copy the token."
        "\n\n### Send the file\n\nWrite to us with the archive and the token."
        "\n\n## Prices\n\nA seat costs four pounds."
    )

    answer = ask_of(home, kb, {"switch.md": article}, "How do I move my books from Ledgerly?")

    parts = ("First, export", "2. Copy the token", "Write to us")
    places = [answer.index(part) for part in parts]
    assert places == sorted(places)
    assert "four pounds" not in answer


def test_a_remedy_without_numbered_steps_is_not_cut_up(home, kb):
    sentences = [
        "The label printer cannot start when its spool folder is full of unfinished jobs.",
        "This tends to happen after a power cut, or when the cable is pulled out too early.",
        "Turn it off at the wall and wait for about a minute before doing anything else.",
        "Hold the grey button down while you turn the power on again, until it beeps twice.",
        "Let go, and leave it alone until the amber light has stopped blinking.",
    ]
    files = {"printer.md": "# Label printer\n\n" + " ".join(sentences)}

    answer = ask_of(home, kb, files, "The label printer cannot start")

    assert answer == " ".join(sentences) + " [1]"


@pytest.mark.parametrize(
    ("question", "condition"),
    [
        ("Who can archive a board?", "Tidying is only available to team captains."),
        ("How do I archive a board?", "It requires the Business plan."),
    ],
)
def test_steps_come_with_the_condition_that_the_article_states(home, kb, question, condition):
    article = (
        f"# Tidying up\n\nOld work piles up. {condition}\n\n"
        "## Archive a board\n\n1. Open the board.\n2. Select Archive board.\n3. Confirm."
    )

    answer = ask_of(home, kb, {"archive.md": article}, question)

    assert f"{condition} [1]\n\nArchive a board\n1. " in answer
    assert answer.endswith("3. Confirm. [2]")


def test_a_long_ticket_is_told_which_plan_a_feature_needs(home, kb):
    article = (
        "# Nightly exports\n\nThis needs the Business plan.\n\n"
        "## What it is\n\nEvery card is sent to your own storage bucket each night."
    )
    story = "We have used the boards for years, and our data team likes the weekly totals. " * 2

    answer = ask_of(home, kb, {"a.md": article}, f"{story}Can cards go to our bucket nightly?")

    assert "storage bucket" in answer
    assert "Business plan" in answer


def test_the_sentence_that_answers_beats_one_that_resembles_the_question(home, kb):
    article = (
        "# Albums\n\nHappily there is no limit. Covers are cropped to a square when you save. "
        "Sorting happens by date, unless you drag things into an order of your own. Relatives who "
        "were sent a link see each change at once, and can leave a comment underneath without "
        "making an account. The number of photos in an album is shown under its cover, and albums "
        "with many photos open slowly."
        "\n\n- [Limit the number of photos in an album](https://help.example/limit)"
    )
    question = "Is there a limit to the number of photos in an album?"

    answer = ask_of(home, kb, {"albums.md": article}, question)

    assert "no limit" in answer
    assert "Limit the number" not in answer
