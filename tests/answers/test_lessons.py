"""Learning from votes, solved tickets and the lead's word."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from caselore import Caselore, CaseloreError
from caselore.core.vectors import unit_length
from caselore.eval.labels.mine import mine_labels
from caselore.learning.matching import _RANKING, Lessons, _name
from caselore.learning.store import Lesson
from caselore.learning.wording import conflict
from caselore.retrieval.catalogue import catalogue_of

from support.homes import files_holding, run, run_json, write_files, write_lines
from support.llm import scripted_llm

SITE = "https://help.example.com/"
QUESTION = "The printer is frozen and nothing comes out"
SPOOL, COLD, VAULT = "help/spool.md", "help/cold.md", "help/vault.md"
LABELS, DELIVERY = "help/labels.md", "How long does delivery of label rolls take?"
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


def test_a_known_name_is_in_no_log_entry_or_lesson_and_its_ticket_is_still_taught(team):
    ticket = "Hello Zsofi,\n\nImre's printer is frozen when I hold it\n\nCheers Imre\nQuillfeather"
    asking = {"customer_name": "Imre Quillfeather Hold", "namespaces": ["acme"]}
    correct(team, SPOOL, question=ticket, **asking)
    team.lessons.confirm((lesson := team.lessons.list()[0]).id)
    again = team.ask(ticket, reply=True, **asking)

    assert lesson.question == "[NAME]'s printer is frozen when I hold it"
    assert files_holding(team.home, "Quillfeather") == files_holding(team.home, "Zsofi") == []
    assert (first(again), again.certainty) == (SPOOL, "sure")
    assert team.memory.erase("acme").stores == {"query_log": 2, "lessons": 1}


def test_one_correction_helps_a_colleague_but_is_sure_only_once_confirmed(team):
    ticket = f"Hello,\n\n{QUESTION} (order 884213).\n\nRegards,\nImre Quillfeather"
    wrong = team.ask(ticket, user="ana")
    run("feedback", wrong.id, "--not-helpful", "--doc", SPOOL, "--user", "ana")
    again = QUESTION + " (order 190457)."
    draft, outside = team.ask(again, reply=True), team.ask(again, public_only=True)
    run("lessons", "confirm", draft.lesson.id)
    team.withdraw_feedback(wrong.id, user="ana")

    assert (first(wrong), first(draft), draft.certainty) == (COLD, SPOOL, "check")
    assert (draft.lesson.origin, draft.lesson.user, outside.answered) == (
        "correction",
        "ana",
        False,
    )
    assert team.ask(again, public_only=True).certainty == "sure"
    assert "Quillfeather" not in json.dumps(run_json("lessons"))
    with pytest.raises(CaseloreError, match="lead has confirmed"):
        team.lessons.delete([draft.lesson.id], user="ana")


def test_two_colleagues_confirm_a_lesson_and_one_who_repeats_it_does_not(team):
    for _ in range(2):
        correct(team, SPOOL, "ana")
    alone = team.ask(QUESTION)
    correct(team, SPOOL, "ben")

    assert (alone.certainty, team.ask(QUESTION).certainty) == ("check", "sure")


def test_the_leads_lesson_outranks_earlier_and_later_votes(team):
    for user in ("ana", "ben"):
        voted = correct(team, COLD, user)
    team.lessons.add(QUESTION, SPOOL, user="lead", answer_id=voted.id)
    team.feedback(voted.id, helpful=True, user="ben")
    correct(team, COLD, "cy")
    team.lessons.add(QUESTION, COLD, user="dee", as_lead=False)

    for question in (QUESTION, "The printer is frozen, and nothing at all comes out"):
        assert first(team.ask(question)) == SPOOL


@pytest.mark.parametrize("ruling", ["deleted", "overruled"])
def test_what_the_lead_overrules_leaves_the_gaps_and_the_labels(team, ruling):
    correct(team, LABELS)
    if ruling == "deleted":
        team.lessons.delete([lesson.id for lesson in team.lessons.list()])
    else:
        team.lessons.add(QUESTION, SPOOL)
    context = team._context
    mined = mine_labels(
        context.home, context.settings, context.knowledge, catalogue_of(context.knowledge)
    )

    assert team.gaps().not_found == []
    assert [[*q.relevant] for q in mined.questions] == ([] if ruling == "deleted" else [[SPOOL]])


@pytest.mark.parametrize("name", ["Clear the job queue", f"{SITE}spool", "spool.md"])
def test_an_article_is_named_by_its_title_address_or_path(team, name):
    team.feedback(team.ask(QUESTION).id, helpful=False, doc_id=name)
    run("lessons", "add", "It beeps all day", name)

    assert [lesson.doc_id for lesson in team.lessons.list()] == [SPOOL, SPOOL]
    assert [x.question for x in team.lessons.list(query="BEEPS queue")] == ["It beeps all day"]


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


@pytest.mark.parametrize(
    ("wrong", "remedy"),
    [
        (None, "undone"),
        (None, "dismissed"),
        (None, "mended"),
        ("part", "outvoted"),
        ("wording", "mended"),
    ],
)
def test_a_complaint_lowers_certainty_and_moves_nothing_until_it_is_met(team, kb, wrong, remedy):
    answer = team.ask(DELIVERY)
    team.feedback(answer.id, helpful=False, wrong=wrong)
    doubted, outside = team.ask(DELIVERY, reply=True), team.ask(DELIVERY, public_only=True)
    assert team.oversight.rejected()["rejected"][0]["wrong"] == wrong
    if remedy == "undone":
        team.withdraw_feedback(answer.id)
    elif remedy == "dismissed":
        team.oversight.review(answer.id)
    elif remedy == "mended":
        write_files(kb, {"labels.md": ARTICLES["labels.md"].replace("two", "three")})
        team.ingest()
    else:
        for user in ("ana", "ben"):
            correct(team, LABELS, user, DELIVERY)

    assert (first(doubted), doubted.certainty, doubted.notice.code) == (
        LABELS,
        "check",
        "voted_down",
    )
    assert (answer.certainty, outside.answered, team.ask(DELIVERY).certainty) == (
        "sure",
        False,
        "sure",
    )


def test_a_vote_against_the_article_sets_it_back_and_credits_no_other(team):
    run("feedback", team.ask(QUESTION).id, "--wrong", "article")
    after = team.ask(QUESTION)

    assert first(after) != COLD and after.certainty != "sure" and after.lesson is None
    assert COLD in [hit.doc_id for hit in (*after.sources, *after.alternatives)]


def test_not_covered_declines_the_question_until_an_article_is_written(team, kb):
    team.feedback(team.ask(QUESTION).id, helpful=False, wrong="not_covered")
    declined = team.ask(QUESTION, reply=True)
    with scripted_llm() as llm:
        unwritten = Caselore(team.home, settings=llm.settings).ask(QUESTION)
    (topic,) = team.gaps().topics
    write_files(
        kb, {"new.md": f"# {QUESTION}\n\nIf nothing comes out of a frozen printer, unplug it."}
    )
    team.ingest()

    assert (declined.disposition, declined.sources[0].doc_id) == ("not_covered", COLD)
    assert (unwritten.answered, llm.calls, topic.title) == (False, [], QUESTION)
    assert first(team.ask(QUESTION)) == "help/new.md"


def test_a_rep_teaches_the_section_that_answers(team, kb):
    more = "\n\n## Warm it up\n\nUse a heater if frozen.\n\n## Warranty\n\nWe swap drums."
    write_files(kb, {"cold.md": ARTICLES["cold.md"] + more})
    team.ingest()
    answer = team.ask(QUESTION, reply=True)
    with pytest.raises(CaseloreError, match="Warm it up; Warranty"):
        team.feedback(answer.id, helpful=False, section="Returns")
    run("feedback", answer.id, "--section", "warranty")
    taught = team.ask(QUESTION, reply=True).answer

    assert ("drum" in answer.answer, "drum" in taught, "heater" in taught) == (False, True, False)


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


def test_a_rollback_brings_back_the_lessons_of_tickets_and_ends_a_replys_hold(team, kb, tmp_path):
    ticket = {
        "id": 1,
        "subject": QUESTION,
        "status": "solved",
        "resolution": f"See {SITE}spool now.",
    }
    team.ingest(write_lines(tmp_path / "tickets.jsonl", [ticket]), name="desk")
    team.replies.add("It beeps", "Hold the button.", doc_ids=[SPOOL])
    (kb / "spool.md").unlink()
    team.ingest(allow_removals=True, skip_gate=True)
    assert (team.lessons.count(), team.replies.list()[0].status) == (0, "held")
    team.rollback()

    assert (first(team.ask(QUESTION)), team.replies.list()[0].status) == (SPOOL, "approved")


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


def test_not_covered_does_not_reach_the_opposite_question_or_put_it_in_the_gap(team, kb):
    write_files(kb, {"returns.md": "# Return label rolls\n\nYou can return unopened rolls."})
    team.ingest()
    opened, sealed = (f"Can I return my {x} label rolls?" for x in ("opened", "unopened"))
    team.feedback(team.ask(opened).id, helpful=False, wrong="not_covered")

    assert (first(team.ask(opened)), first(team.ask(sealed))) == (None, "help/returns.md")
    assert [example.text for topic in team.gaps().topics for example in topic.examples] == [opened]
    assert conflict("My rolls were delivered", "My rolls weren't delivered")
    assert not conflict("My rolls are unopened", "My rolls were not opened")


def test_a_lesson_in_other_words_leaves_a_sure_article_that_the_request_names(team, kb):
    plans = {
        "cancel.md": "# Cancel your plan\n\nChoose Cancel plan. Repairs end with the paid month.",
        "pause.md": "# Pause your plan\n\nChoose Pause. You pay nothing for up to three months.",
    }
    write_files(kb, plans)
    team.ingest()
    asking = "Can I {} my repairs while the shop is shut?".format
    assert team.ask(asking("cancel")).certainty == "sure"
    for user in ("ana", "ben"):
        correct(team, "help/pause.md", user, asking("suspend"))
    named = team.ask(asking("cancel"))

    assert (first(named), named.certainty) == ("help/cancel.md", "sure")
    assert first(team.ask(asking("halt"))) == "help/pause.md"
    team.lessons.add(asking("cancel"), "help/pause.md")
    assert first(team.ask(asking("cancel"))) == "help/pause.md"
