"""Counting tokens, and the daily limit."""

import pytest

from caselore import Caselore
from caselore.core.home import Home
from caselore.core.records import LlmUsage
from caselore.models.chat import blocking
from caselore.pipelines.ask import AskRequest
from caselore.state import tokens
from caselore.state.tokens import TokenCounts

from support.commands import command, command_json
from support.providers import Provider, served, tokens_of
from support.serving import SIGN_IN

LIMIT = 1_000_000


@pytest.fixture
def llm():
    with served(Provider()) as server:
        yield server


def spend(home, count):
    """As another process would."""
    TokenCounts(Home(home)).add("judge", LlmUsage(1, count, 0))


def test_usage_counts_what_the_endpoint_counted_by_purpose(demo_home, llm):
    lore = Caselore(demo_home, settings={"llm": llm.llm})
    answer = lore.ask(SIGN_IN, conversation="c", namespaces=["acme"])
    lore.end_conversation("c")

    counted = command_json("usage")["llm"]

    assert counted["calls"] == len(llm.chats()) == 4
    assert counted["prompt_tokens"] == sum(map(tokens_of, llm.chats()))
    answers, summaries = counted["by_purpose"]
    assert answers == {"purpose": "answers", **answer.to_dict()["llm"]}
    assert (summaries["purpose"], summaries["calls"]) == ("summaries", 1)
    assert counted["today"] == counted["prompt_tokens"] + counted["completion_tokens"]
    assert f"Tokens:    {counted['today']:,}" in command("usage")


def test_the_last_tenth_is_kept_for_reps_and_past_the_limit_answers_are_quoted(
    demo_home, llm, monkeypatch
):
    lore = Caselore(demo_home, settings={"llm": llm.llm | {"daily_tokens": LIMIT}})

    def answers():
        askers = ({"public_only": True}, {"front_door": "helpdesk"}, {})
        return [[*blocking(lore.answer_events(AskRequest(text=SIGN_IN, **a)))][-1] for a in askers]

    spend(demo_home, LIMIT * 8 // 10)
    assert [answer.method for answer in answers()] == ["generated"] * 3

    spend(demo_home, LIMIT // 10)
    public, note, rep = answers()
    assert (public.llm.calls, note.method, rep.method) == (0, "quoted", "generated")
    assert "kept for reps" in note.notice.message and "tokens" not in public.notice.message

    spend(demo_home, LIMIT // 10)
    sent = len(llm.chats())
    *_, rep = answers()
    assert (rep.method, rep.notice.code) == ("quoted", "llm_daily_limit")
    assert len(llm.chats()) == sent

    monkeypatch.setattr(tokens, "timestamp", lambda: "2999-01-01T00:00:00Z")
    assert [answer.method for answer in answers()] == ["generated"] * 3
    assert len(lore.usage().llm.by_day) == 2


def test_a_restore_does_not_give_back_what_was_spent(lore, tmp_path):
    spend(lore.home, 100)
    backup = lore.backup(tmp_path / "backup.zip")
    spend(lore.home, 50)

    lore.restore(backup)

    assert lore.usage().llm.today == 150
