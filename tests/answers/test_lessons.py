"""Learning from votes and solved tickets, and replies in the team's own words."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from caselore import Caselore, CaseloreError
from caselore.core.vectors import unit_length
from caselore.learning.matching import _RANKING, Lessons, _name
from caselore.learning.store import Lesson

from support.homes import files_holding, run, run_json, write_files, write_lines

SITE = "https://help.example.com/"
QUESTION = "The printer is frozen and nothing comes out"
SPOOL, COLD, VAULT = "help/spool.md", "help/cold.md", "help/vault.md"
ARTICLES = {
    "cold.md": "# Frozen printer\n\nA printer that was frozen in a van needs an hour to warm up.",
    "spool.md": "# Clear the job queue\n\n1. Hold the grey button.\n2. Wait for two beeps.",
    "labels.md": "# Order labels\n\nOrder label rolls in the shop. Delivery takes two days.",
    "vault.md": "---\naudience: internal\n---\n# Service menu\n\nThe service code is 9931.",
}


@pytest.fixture
def team(home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, ARTICLES), name="help", audience="public", base_url=SITE)
    return lore


def first(answer):
    return answer.sources[answer.sentences[0].citations[0] - 1].doc_id if answer.answered else None


def correct(lore, doc_id, user="ana", question=QUESTION, **options):
    answer = lore.ask(question, user=user, **options)
    lore.feedback(answer.id, helpful=first(answer) == doc_id, doc_id=doc_id, user=user)
    return answer


def test_a_correction_helps_a_colleague_and_an_approved_reply_waits_when_its_article_changes(
    team, kb
):
    wrong = team.ask(
        f"Hello,\n\n{QUESTION} (order 884213).\n\nRegards,\nImre Quillfeather", user="ana"
    )
    run("feedback", wrong.id, "--not-helpful", "--doc", SPOOL, "--user", "ana")

    draft = team.ask(QUESTION + " (order 884213).", user="ben", reply=True)
    sent = (
        "Hi Imre,\n\nSorry about 884213! Hold the grey button until it beeps twice.\n\nBest,\nBen"
    )
    offered = team.replies.offer(draft.id, sent, user="ben")
    unapproved = team.ask(QUESTION + " (order 190457).", reply=True)
    team.replies.approve(offered.id, user="lead")
    approved = team.ask(QUESTION + " (order 190457).", reply=True)
    other = team.ask("How do I order label rolls?", reply=True)
    write_files(kb, {"spool.md": ARTICLES["spool.md"].replace("grey", "red")})
    team.ingest()
    after = team.ask(QUESTION + " (order 190457).", reply=True)

    assert (first(wrong), first(draft), draft.certainty) == (COLD, SPOOL, "sure")
    assert (draft.lesson.origin, draft.lesson.user) == ("correction", "ana")
    assert "Sorry" not in unapproved.answer
    assert (
        approved.answer
        == "Hello,\n\nSorry about [DETAIL]! Hold the grey button until it beeps twice."
    )
    assert (approved.approved_reply.approved_by, other.approved_reply) == ("lead", None)
    assert (after.approved_reply, "red button" in after.answer) == (None, True)
    held = run_json("replies")["replies"][0]
    assert (held["status"], held["reason"]) == ("held", "Its article has changed.")
    assert "Quillfeather" not in json.dumps(run_json("lessons"))


@pytest.mark.parametrize("withdrawn", ["internal", "removed"])
def test_an_approved_reply_is_held_when_its_article_is_withdrawn(team, kb, withdrawn):
    draft = team.ask("How do I order label rolls?", reply=True)
    reply = team.replies.approve(team.replies.offer(draft.id, "Our shop sells them.").id)
    if withdrawn == "removed":
        (kb / "labels.md").unlink()
    else:
        write_files(kb, {"labels.md": "---\naudience: internal\n---\n" + ARTICLES["labels.md"]})
    team.ingest()

    assert "Our shop" not in team.ask("How do I order label rolls?", reply=True).answer
    assert [r.id for r in team.replies.list(status="held")] == [reply.id]
    with pytest.raises(CaseloreError, match="cannot be approved"):
        team.replies.approve(reply.id)


def test_one_stray_vote_does_not_outweigh_colleagues_and_a_reps_last_vote_stands(team):
    for user in ("ana", "ben"):
        correct(team, SPOOL, user)
    for _ in range(3):
        correct(team, COLD, "cy")
    outvoted = team.ask(QUESTION)
    correct(team, COLD, "ben")

    assert first(outvoted) == SPOOL
    assert first(team.ask(QUESTION)) == COLD


def test_between_equals_the_newest_lesson_wins_but_is_not_sure(team):
    correct(team, COLD, "ana")
    correct(team, SPOOL, "ben")

    answer = team.ask(QUESTION)

    assert (first(answer), answer.certainty) == (SPOOL, "check")


def test_not_helpful_counts_against_the_article_until_it_is_taken_back(team):
    answer = team.ask(QUESTION)
    team.feedback(answer.id, helpful=False)
    against = team.ask(QUESTION)
    team.withdraw_feedback(answer.id)

    assert first(answer) == COLD != first(against)
    assert (first(team.ask(QUESTION)), team.lessons.count()) == (COLD, 0)


def test_a_lesson_reaches_a_rewording_but_not_another_subject(team):
    correct(team, SPOOL)

    assert first(team.ask("My printer has frozen, and nothing is coming out of it")) == SPOOL
    assert team.ask("How long does delivery of labels take?").lesson is None


def test_a_lesson_never_lifts_the_audience_rules_or_a_filter_and_outsiders_teach_nothing(team):
    outside = team.ask(QUESTION, public_only=True)
    team.feedback(outside.id, helpful=False, doc_id=SPOOL)
    assert team.lessons.count() == 0
    correct(team, VAULT)

    assert first(team.ask(QUESTION)) == VAULT
    for options in ({"reply": True}, {"public_only": True}, {"filter": {"audience": "public"}}):
        assert "9931" not in json.dumps(team.ask(QUESTION, **options).to_dict()["answer"])
    assert team.ask(QUESTION, public_only=True).lesson is None


def test_lessons_follow_a_rename_and_survive_a_new_encoder_and_a_pruned_log(team, home, kb):
    correct(team, SPOOL)
    with closing(sqlite3.connect(home / "state.sqlite")) as state, state:
        state.execute("DELETE FROM query_log")
    (kb / "spool.md").rename(kb / "queue.md")
    team.ingest(model="sentence-transformers/all-MiniLM-L6-v2")

    assert first(team.ask(QUESTION)) == "help/queue.md"
    team.forget("help/queue.md")
    assert team.lessons.count() == 0


def test_a_lesson_is_redacted_and_goes_with_its_customer_or_its_user(team, home):
    correct(team, SPOOL, question="Zanzibarge is stuck, mail kim@example.com", namespaces=["Acme"])
    correct(team, SPOOL, "ben", "Quokkaprint hangs on every job")

    assert not files_holding(home, "kim@example.com")
    team.memory.delete("acme")
    assert not files_holding(home, "Zanzibarge")
    team.memory.erase_user("ben")
    assert not files_holding(home, "Quokkaprint")


def test_a_solved_ticket_that_links_an_article_teaches_until_it_is_deleted(team, tmp_path):
    def export(*numbers):
        fix = f"Please follow {SITE}spool and the jobs will print again."
        rows = [
            {
                "id": n,
                "subject": subject,
                "description": subject,
                "status": "solved",
                "resolution": fix,
            }
            for n, subject in enumerate((QUESTION, "Jobs pile up unprinted", "It beeps all day"), 1)
            if n in numbers
        ]
        team.ingest(write_lines(tmp_path / "tickets.jsonl", rows), name="desk")

    export(1, 2)
    taught = team.ask(QUESTION, reply=True)
    run("lessons", "delete", taught.lesson.id)
    team.forget("desk:ticket:2")
    export(1, 2, 3)

    assert (first(taught), taught.lesson.ticket) == (SPOOL, "desk:ticket:1")
    assert [lesson.ticket for lesson in team.lessons.list()] == ["desk:ticket:3"]


def test_votes_from_before_there_were_lessons_become_lessons(team, home, tmp_path):
    answer = team.ask(QUESTION)
    team._context.storage.log.set_feedback(answer.id, None, helpful=False, doc_id=SPOOL)
    with closing(sqlite3.connect(home / "state.sqlite")) as state:
        state.executescript(
            "DROP TABLE IF EXISTS lessons; DROP TABLE IF EXISTS lesson_changes;"
            "DELETE FROM formats WHERE component = 'lessons'"
        )

    assert first(Caselore(shutil.copytree(home, tmp_path / "old")).ask(QUESTION)) == SPOOL


def test_one_setting_turns_learning_off_and_deletes_nothing(team, home):
    correct(team, SPOOL)
    off = Caselore(home, settings={"learning": {"enabled": False}})
    correct(off, SPOOL, "ben")

    assert (first(off.ask(QUESTION)), off.lessons.count()) == (COLD, 1)


@pytest.mark.parametrize(("neighbours_agree", "has_weight"), [(True, True), (False, False)])
def test_the_weight_is_chosen_on_held_out_lessons(neighbours_agree, has_weight):
    """Pairs of similar questions, which either share their article or never do."""
    random = np.random.default_rng(0)
    topics = np.repeat(unit_length(random.normal(size=(20, 64))), 2, axis=0)
    vectors = unit_length(topics + 0.07 * random.normal(size=(40, 64)))
    numbers = np.arange(40) // 2 if neighbours_agree else np.arange(40)
    blank = Lesson(id="", question="", doc_id="", helpful=True, origin="vote", taught_at="")
    lessons = []
    for n, own in enumerate(map(str, numbers)):
        rival = "other" if neighbours_agree else str(n ^ 1)
        order = (rival, own) if neighbours_agree and n % 2 else (own, rival)
        ranking = np.array([(_name(order[0]), 0.6, 0.6), (_name(order[1]), 0.4, 0.6)], _RANKING)
        lessons.append(replace(blank, doc_id=own, ranking=ranking.tobytes()))

    assert (Lessons(lessons, numbers, vectors).weight > 0) == has_weight
