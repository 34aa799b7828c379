import json

import pytest

from caselore import Caselore, CaseloreError
from caselore.memory.statements import asks_for_memory, statements_of
from caselore.models.chat import result_of
from caselore.models.endpoint_encoder import estimate_tokens

from support.endpoints import Reply, chat_stream, scripted_server
from support.homes import DEMO
from support.memories import CHROMEBOOKS, LAPTOPS, recalled, texts

PRINTING = "How do I print the rota?"
ANA = {"conversation": "1", "user": "ana"}


def opened(home, llm=None, **memory):
    model = {"model": "m", "endpoint": llm.url} if llm else {}
    return Caselore(home, settings={"memory": memory, "llm": model})


def brought(lore, question=LAPTOPS):
    """The window, summary and memories that the conversation gives its next question."""
    exchange = lore._context.conversations.exchange(question, "ana", "1", ())
    return *result_of(exchange.window_and_summary()), exchange.memories()


@pytest.mark.slow
def test_a_fact_is_recalled_after_fifty_later_turns_and_a_restart(lore, demo_home):
    lore.ask(CHROMEBOOKS, **ANA)
    for line in (DEMO / "questions.jsonl").read_text().splitlines()[:50]:
        lore.ask(json.loads(line)["text"], **ANA)

    restarted = Caselore(demo_home)
    window, summary, _ = brought(restarted)
    assert CHROMEBOOKS not in texts(window)
    assert 500 < sum(estimate_tokens(turn.text) for turn in window) <= 1000
    assert 100 < estimate_tokens(summary) <= 250
    answer = restarted.ask(LAPTOPS, **ANA)
    assert recalled(answer)[0] == CHROMEBOOKS
    assert CHROMEBOOKS in answer.answer


def test_a_second_rep_recalls_what_the_customer_told_the_first(lore):
    lore.ask(f"{CHROMEBOOKS}. {PRINTING}", namespaces=["acme"], **ANA)
    assert recalled(lore.ask(LAPTOPS, user="ben", namespaces=["acme"])) == []
    lore.end_conversation("1", user="ana")

    answer = lore.ask(LAPTOPS, conversation="2", user="ben", namespaces=["team", "acme"])
    assert recalled(answer) == [f"{CHROMEBOOKS}."]
    assert CHROMEBOOKS in answer.answer
    assert recalled(lore.ask(LAPTOPS, user="ben", namespaces=["globex"])) == []
    assert recalled(lore.ask("How big a refund can I give?", namespaces=["acme"])) == []


def test_another_users_own_memory_or_conversation_is_never_recalled(lore):
    lore.ask(CHROMEBOOKS, namespaces=["acme"], **ANA)
    with pytest.raises(CaseloreError, match="No open conversation"):
        lore.end_conversation("1", user="ben")
    assert recalled(lore.ask(LAPTOPS, conversation="1", user="ben")) == []
    assert [len(lore.conversations(user=user)) for user in ("ana", "ben", None)] == [1, 1, 0]

    lore.end_conversation("1", user="ana", private=True)
    for user, expected in (("ben", []), (None, []), ("ana", [CHROMEBOOKS])):
        assert recalled(lore.ask(LAPTOPS, user=user, namespaces=["acme"])) == expected


def test_sharing_a_conversation_leaves_out_answers_that_quote_the_users_own_records(lore):
    lore.memory.add("acme", CHROMEBOOKS, user="ana")
    assert CHROMEBOOKS in lore.ask(LAPTOPS, namespaces=["acme"], **ANA).answer
    lore.end_conversation("1", user="ana")
    (shared,) = lore.memory.list("acme", user="ben")
    assert (shared.text, texts(shared.said)) == (LAPTOPS, [LAPTOPS])


def test_customers_and_outsiders_get_no_memory(lore):
    lore.memory.add("acme", CHROMEBOOKS)
    for kind in ({"reply": True}, {"public_only": True, "conversation": "1"}):
        answer = lore.ask(LAPTOPS, namespaces=["acme"], **kind)
        assert "Chromebooks" not in json.dumps(answer.to_dict())
    assert lore.conversations() == []


def test_an_earlier_complaint_is_not_quoted_as_its_own_solution(lore):
    complaint = "Staff can't sign in since the upgrade."
    lore.ask(complaint, namespaces=["acme"], **ANA)
    answers = [lore.ask("They still cannot sign in after upgrading", **ANA)]
    lore.end_conversation("1", user="ana")
    answers.append(lore.ask("Why does sign-in fail after an upgrade?", namespaces=["acme"]))
    for answer in answers:
        assert complaint in recalled(answer)
        assert answer.sources[answer.sentences[0].citations[0] - 1].kind != "memory"


def test_a_follow_up_is_searched_with_the_stored_turns(lore):
    lore.ask("My iPhone never gets notifications", **ANA)
    assert "notifications-android" in lore.ask("and on Android?", **ANA).sources[0].doc_id


@pytest.mark.parametrize("strategy", ["window", "summary", "recall"])
def test_each_strategy_works_alone(demo_home, strategy):
    lore = opened(demo_home, strategies=[strategy])
    lore.ask(CHROMEBOOKS, **ANA)
    parts = dict(zip(("window", "summary", "recall"), brought(lore), strict=True))
    assert CHROMEBOOKS in str(parts.pop(strategy))
    assert not any(parts.values())


def test_recall_of_turns_follows_the_mode_and_the_minimum_score(lore, demo_home):
    lore.ask(CHROMEBOOKS, **ANA)
    assert brought(opened(demo_home, mode="bm25"))[2] == ()
    assert texts(brought(opened(demo_home, mode="bm25"), "Any Chromebook?")[2]) == [CHROMEBOOKS]
    assert texts(brought(opened(demo_home, mode="vector"))[2]) == [CHROMEBOOKS]
    assert brought(opened(demo_home, min_score=0.95))[2] == ()


def test_one_huge_turn_is_cut_to_the_window(demo_home):
    lore = opened(demo_home, window_tokens=100)
    lore.ask(PRINTING + " It comes out cropped." * 200, **ANA)
    window, *_ = brought(lore)
    assert [turn.role for turn in window] == ["user", "assistant"]
    assert window[0].text.startswith(PRINTING)
    assert sum(estimate_tokens(turn.text) for turn in window) <= 100


def test_a_memory_gains_weight_when_it_is_cited_and_when_it_helps(lore):
    def weights():
        return [round(record.weight, 1) for record in lore.memory.export("acme")]

    lore.memory.add("acme", CHROMEBOOKS)
    lore.memory.add("acme", "Invoices go to Priya")
    answer = lore.ask(LAPTOPS, user="ana", namespaces=["acme"])
    assert weights() == [1.5, 1]
    for _ in range(2):
        lore.feedback(answer.id, helpful=True, user="ana")
    assert weights() == [2.5, 1]
    lore.feedback(answer.id, helpful=False, user="ana")
    assert weights() == [0.5, 1]


def test_ending_keeps_the_redacted_words_beside_the_summary(lore):
    lore.ask(f"{CHROMEBOOKS}. Can you mail pat@example.com?", namespaces=["acme"], **ANA)
    said = lore.conversation("1", user="ana").turns
    quote, summary = lore.end_conversation("1", user="ana")
    assert said[0].text == f"{CHROMEBOOKS}. Can you mail [EMAIL]?"
    assert (quote.text, summary.said) == (f"{CHROMEBOOKS}.", said)
    assert lore.conversations(user="ana") == []


def test_ending_never_guesses_between_namespaces(lore):
    lore.ask(CHROMEBOOKS, namespaces=["team", "acme"], **ANA)
    with pytest.raises(CaseloreError, match="team, acme"):
        lore.end_conversation("1", user="ana")
    lore.end_conversation("1", user="ana", namespace="acme")
    assert list(lore.memory.namespaces()) == ["acme"]


def test_passthrough_keeps_every_turn_but_old_answers_are_not_recalled(demo_home):
    lore = opened(demo_home, summariser="passthrough")
    answer = lore.ask(PRINTING, namespaces=["acme"], **ANA)
    said = lore.conversation("1", user="ana").turns
    assert texts(lore.end_conversation("1", user="ana")) == texts(said)
    assert lore.ask(PRINTING, namespaces=["acme"]).sources == answer.sources


def test_a_teams_own_summariser_is_used_and_its_result_redacted(demo_home):
    lore = opened(demo_home, summariser="support.memories:CountingSummariser")
    lore.ask(PRINTING, namespaces=["acme"], **ANA)
    lore.end_conversation("1", user="ana")
    assert texts(lore.memory.search("acme", "counted", mode="bm25")) == [
        "2 turns; write to [EMAIL]"
    ]


def test_a_models_summary_is_stored_without_what_it_invented(lore, demo_home):
    lore.ask(f"{CHROMEBOOKS}. {PRINTING}", namespaces=["acme"], **ANA)
    written = {
        "summary": "The customer asked to print the rota. They were refunded 300 pounds.",
        "facts": ["The customer runs on Chromebooks.", "The customer owns a yacht.", 7],
        "topics": ["printing"],
        "entities": ["Chromebooks", "Brazil"],
    }
    with scripted_server(lambda _: chat_stream(["```json\n", json.dumps(written), "```"])) as llm:
        _, fact, summary = opened(demo_home, llm).end_conversation("1", user="ana")
    assert (fact.kind, fact.text) == ("semantic", written["facts"][0])
    assert texts(fact.said) == [f"{CHROMEBOOKS}."]
    assert summary.text == "The customer asked to print the rota."
    assert summary.metadata == {
        "role": "summary",
        "topics": ["printing"],
        "entities": ["Chromebooks"],
    }


def test_the_model_writes_the_rolling_summary_once_for_the_turns_that_left(lore, demo_home):
    for question in (CHROMEBOOKS, PRINTING):
        lore.ask(question, **ANA)
    with scripted_server(lambda _: chat_stream(["They run on Chromebooks."])) as llm:
        for _ in range(2):
            window, summary, _ = brought(opened(demo_home, llm, window_tokens=40))
    assert (window[0].text, summary) == (PRINTING, "They run on Chromebooks.")
    (request,) = llm.posts()
    assert CHROMEBOOKS in request.body.decode()


@pytest.mark.parametrize(
    "reply",
    [
        lambda: Reply("no", 400),
        lambda: chat_stream(['{"zzz']),
        lambda: chat_stream(["New turns:\nuser: We print everything."]),
    ],
)
def test_summaries_are_extractive_when_the_model_fails(lore, demo_home, reply):
    for question in (CHROMEBOOKS, PRINTING):
        lore.ask(question, namespaces=["acme"], **ANA)
    with scripted_server(lambda _: reply()) as llm:
        failing = opened(demo_home, llm, window_tokens=40)
        assert brought(failing)[1] == CHROMEBOOKS
        assert failing.end_conversation("1", user="ana")[0].text == CHROMEBOOKS


@pytest.mark.parametrize(
    ("text", "statements"),
    [
        ("Hi Sam,\n\nWe have two shops. How do I add one?\n\nThanks,\nPat", ["We have two shops."]),
        ("We bought a Sunmi. It runs Android 7.", ["We bought a Sunmi. It runs Android 7."]),
        ("Does it work on our Chromebooks?", ["Does it work on our Chromebooks?"]),
        ("how do i export payroll", []),
        ("OK, thanks a lot!", []),
    ],
)
def test_statements_are_told_from_questions_and_courtesies(text, statements):
    assert statements_of(text) == statements


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which plan is this customer on?", True),
        ("what did they say about the till", True),
        ("How many sites do they have?", True),
        ("Do they have to approve every shift?", False),
        ("How do I export this customer's rota?", False),
        ("Why is the customer locked out?", False),
        ("They said it broke. What does FW-3102 mean?", False),
    ],
)
def test_questions_about_the_customer_are_told_from_questions_about_the_product(question, expected):
    assert asks_for_memory(question) is expected
