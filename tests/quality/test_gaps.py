import csv
import os
import shutil
import time

import pytest

from caselore import Caselore, CaseloreError

from support.endpoints import Reply
from support.homes import DEMO, files_holding, run, run_json, write_files, write_lines
from support.llm import choice, scripted_llm
from support.quality import editable_demo, small_home

pytestmark = pytest.mark.slow

POINTS = ["Can I earn loyalty points?", "How do I redeem loyalty points?", "loyalty points balance"]


def main_tags(gaps):
    """The tag that the demo's tickets give each topic."""
    with (DEMO / "tickets.csv").open(newline="", encoding="utf-8") as file:
        tags = {
            f"tickets:ticket:{row['id']}": row["tags"].split()[0] for row in csv.DictReader(file)
        }
    return [{tags[example.id] for example in topic.examples} for topic in gaps.topics]


def test_the_demos_uncovered_topics_and_near_copy_are_found(lore):
    gaps = lore.gaps()
    assert main_tags(gaps)[:3] == [{"tips"}, {"pos"}, {"language"}]
    pair = gaps.duplicates[0]
    assert {pair.first.doc_id, pair.second.doc_id} == {
        "help/kiosk/setup.md",
        "help/kiosk/setup-v4.md",
    }
    assert len(gaps.duplicates) <= 2
    tips = gaps.topics[0]
    assert (tips.kind, tips.action, tips.lessons) == ("no_article", "write", [])
    assert (
        tips.resolutions[0].text
        in lore.search(tips.title, filter={"doc_id": tips.resolutions[0].ticket})[
            0
        ].ticket.resolution
    )
    assert run_json("gaps") == gaps.to_dict()


def test_three_topics_taken_out_become_the_top_three_gaps_until_they_are_back(lore, tmp_path):
    articles = editable_demo(lore.home, tmp_path)
    names = ("payroll/export.md", "clock/geofence.md", "rota/swap-shifts.md")
    texts = {name: (articles / name).read_text() for name in names}
    for name in names:
        (articles / name).unlink()
    lore.ingest()
    assert sorted(map(sorted, main_tags(lore.gaps())[:3])) == [["geofence"], ["payroll"], ["swaps"]]
    write_files(articles / "moved", {name.replace("/", "-"): text for name, text in texts.items()})
    lore.ingest()
    assert not set().union(*main_tags(lore.gaps())) & {"geofence", "payroll", "swaps"}


def test_a_topic_of_tickets_drops_off_when_an_article_is_written(lore, tmp_path):
    article = (
        "# Share out tips with a tip pool\n\nA tip pool splits the week's card tips among staff, "
        "by hours worked or by a weight for each role, so the kitchen can get a smaller share. "
        "Managers can be left out of the pool.\n\nIf you entered the wrong tips total, reopen the "
        "week and correct it. Staff see their tips in the app, under My hours."
    )
    write_files(editable_demo(lore.home, tmp_path), {"tips.md": article})
    lore.ingest()
    tags = main_tags(lore.gaps())
    assert {"tips"} not in tags
    assert tags[0] == {"pos"}


def test_declined_questions_are_grouped_and_drop_off_once_covered(home, kb):
    lore = small_home(home, kb)
    assert "No topic lacks an article" in run("gaps").stdout
    assert not any(lore.ask(text).answered for text in (*POINTS, "Is there a dark theme?"))
    first, second = lore.gaps().topics
    assert (first.declined, second.declined) == (3, 1)
    assert {example.text for example in first.examples} == set(POINTS)
    assert "loyalty" in first.keywords
    text = "# Loyalty points\n\nYou earn points. Redeem them at checkout, which shows your balance."
    write_files(kb, {"points.md": text})
    lore.ingest()
    assert [topic.title for topic in lore.gaps().topics] == ["Is there a dark theme?"]


def test_an_article_that_is_voted_down_is_listed_until_it_is_rewritten(home, kb):
    lore = small_home(home, kb)
    for text in ("How long does a refund take?", "When is a returned order refunded?"):
        lore.feedback(lore.ask(text).id, helpful=False)
    lore.feedback(lore.ask("How do I reset a password?").id, helpful=True)
    gaps = lore.gaps()
    assert [(a.doc_id, a.down, a.up) for a in gaps.voted_down] == [("kb/refunds.md", 2, 0)]
    (gap,) = gaps.unhelpful
    assert (gap.action, gap.voted_down, gap.nearest.doc_id) == ("mend", 2, "kb/refunds.md")
    assert gaps.topics == gaps.not_found == []
    write_files(kb, {"refunds.md": "# Refunds\n\nA refund for a returned order takes two days."})
    os.utime(kb / "refunds.md", (time.time() + 5,) * 2)
    lore.ingest()
    gaps = lore.gaps()
    assert gaps.voted_down == gaps.unhelpful == gaps.topics == []


def test_a_wrong_decline_is_something_to_teach_and_no_missing_article(three_articles, home):
    shutil.copytree(three_articles, home)
    lore, question = Caselore(home, settings={"answer": {"min_confidence": 1}}), "Refund, how soon?"
    asked = lore.ask(question)
    assert not asked.answered

    gaps = lore.gaps()

    (gap,) = gaps.not_found
    assert (gap.kind, gap.action, gap.declined, gaps.topics) == ("not_found", "teach", 1, [])
    assert gaps.to_dict()["not_found"][0]["lessons"] == [
        {"question": question, "doc_id": "kb/refunds.md", "ticket": None, "answer_id": asked.id}
    ]
    with pytest.raises(CaseloreError, match="nothing to teach"):
        gaps.lessons_for(["kb/shipping.md"])


def test_a_ticket_solved_in_an_articles_words_is_taught_in_one_step(three_articles, home, tmp_path):
    lore = Caselore(shutil.copytree(three_articles, home))
    ticket = {
        "id": 7,
        "subject": "Locked out",
        "description": "My order history is behind a login that I no longer remember the card for.",
        "status": "solved",
        "resolution": "Parcels leave the warehouse daily, and arrive by courier in two days.",
    }
    lore.ingest(write_lines(tmp_path / "t.jsonl", [ticket]), name="desk", kind="ticket")

    gaps = lore.gaps()

    ((lesson,),) = [gap.lessons for gap in gaps.not_found]
    assert (lesson.doc_id, lesson.ticket, gaps.topics) == ("kb/shipping.md", "desk:ticket:7", [])
    assert "Taught 1 question" in run("gaps", "--teach", "kb/shipping.md").stdout
    assert lore.ask(lesson.question).sources[0].doc_id == "kb/shipping.md"
    assert lore.gaps().not_found == []


def test_a_vote_that_says_nothing_is_neither_to_write_nor_to_teach_nor_to_mend(home, kb):
    lore, question = small_home(home, kb), "How long does a refund take?"
    asked = lore.ask(question)
    lore.feedback(asked.id, helpful=False)
    plain = lore.gaps()
    lore.feedback(asked.id, helpful=False, wrong="wording")

    assert plain.topics == plain.not_found == plain.unhelpful == []
    assert [(gap.action, gap.ids) for gap in plain.undecided] == [("check", [asked.id])]
    assert [gap.nearest.doc_id for gap in lore.gaps().unhelpful] == ["kb/refunds.md"]
    run("gaps", "--dismiss", asked.id)
    lore.feedback(lore.ask(f"Hi, {question}").id, helpful=False, wrong="not_covered")
    assert lore.gaps().topics == lore.gaps().unhelpful == []


def test_the_model_moves_an_entry_to_the_list_where_it_holds(home, kb):
    lore, covered = small_home(home, kb), "Dosh reappearing whenabouts?"
    assert not any(lore.ask(text).answered for text in (covered, POINTS[0]))
    assert lore.gaps().not_found == []

    def choose(prompt):
        return (choice("Refunds") if covered in prompt else choice(()))(prompt)

    with scripted_llm(choose=choose) as llm:
        gaps = Caselore(home, settings=llm.settings).gaps()
        calls = len(llm.calls)
        assert Caselore(home, settings=llm.settings).gaps() == gaps and len(llm.calls) == calls
    with scripted_llm(choose=Reply("down", 500)) as llm:
        settings = {"llm": {**llm.settings["llm"], "model": "other"}}
        unchecked = Caselore(home, settings=settings).gaps()

    assert [topic.title for topic in gaps.topics] == [POINTS[0]]
    assert [(x.question, x.doc_id) for x in gaps.not_found[0].lessons] == [
        (covered, "kb/refunds.md")
    ]
    assert unchecked.notes == ["The language model did not check 2 questions."]


def test_the_model_drafts_the_missing_article_from_redacted_tickets(lore):
    tips, written = lore.gaps().topics[0], "# Tip pools\n\nA pool costs £917 a month."
    with pytest.raises(CaseloreError, match="needs a language model"):
        lore.draft_article(tips.ids)
    with scripted_llm(other=written) as llm:
        article = Caselore(lore.home, settings=llm.settings).draft_article(tips.ids)

    (prompt,) = llm.prompts("other")
    assert prompt.count("Resolution: ") == len(article.tickets) > 1 and "@" not in prompt
    assert article.text == written and "917" in " ".join(article.doubts)
    assert not files_holding(lore.home, "£917")


def test_shared_opening_steps_make_no_duplicates_but_many_copies_do(home, kb):
    opening = "Open the gear menu, choose Manage workspace, then pick the Settings tab on the left."
    tasks = [
        "Rename boards",
        "Hide avatars",
        "Limit guests",
        "Export logs",
        "Pin alerts",
        "Ban bots",
    ]
    pages = {
        f"{task}.md": f"# {task}\n\n{opening} Press {task}, and save {task}." for task in tasks
    }
    copy = "Refunds reach the original card within ten working days after finance approves them."
    copies = {f"refunds-{n}.md": f"# Refunds\n\n{copy} Edition {n}." for n in range(5)}
    lore = Caselore(home)
    lore.ingest(write_files(kb, pages | copies))

    named = {side.doc_id for pair in lore.gaps().duplicates for side in (pair.first, pair.second)}

    assert named == {f"kb/{name}" for name in copies}


def home_with_tickets(home, kb, tmp_path, solved):
    with (tmp_path / "tickets.csv").open("w", newline="", encoding="utf-8") as file:
        rows = ((n, q, f"Hi Jo,\n{a}\nBen", "solved") for n, (q, a) in enumerate(solved.items()))
        csv.writer(file).writerows([("Ticket ID", "Description", "Solution", "Status"), *rows])
    lore = small_home(home, kb)
    lore.ingest(tmp_path / "tickets.csv")
    return lore


def test_a_reps_deed_asks_for_no_article_and_joins_no_topic(home, kb, tmp_path):
    solved = {
        "Do you sell loyalty cards?": "Yes, loyalty cards are in the shop, under Extras.",
        "Where can I buy a loyalty card?": "Loyalty cards are in the shop, under Extras.",
        "You billed my card two times.": "I have refunded the second payment.",
        "The stand came in pieces.": "Sorry! I've posted you another stand.",
    }
    lore = home_with_tickets(home, kb, tmp_path, solved)

    (topic,) = lore.gaps().topics
    assert (topic.tickets, "loyalty" in topic.title) == (2, True)


def test_one_shared_word_does_not_make_two_requests_one_entry(home, kb, tmp_path):
    solved = {
        "Is there a dark mode?": "Dark mode is under Appearance in your profile.",
        "Is there an offline mode?": "Offline mode keeps your basket without a connection.",
        "How do I change the language?": "The flag at the foot of each page switches it.",
        "Can I see the site in German?": "Press the flag at the foot of the page.",
    }
    lore = home_with_tickets(home, kb, tmp_path, solved)
    for question in "Do you have a mobile app?", "What is your mobile number?":
        lore.ask(question)

    first, *others = lore.gaps().topics

    assert {example.text for example in first.examples} == set(list(solved)[2:])
    assert [topic.count for topic in others] == [1, 1, 1, 1]
