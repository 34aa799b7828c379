"""Memory and conversations over HTTP, between two reps and an admin."""

import pytest

from caselore import Caselore
from caselore.memory.summarise import Extractive

from support.homes import files_holding
from support.serving import SIGN_IN, refusal


@pytest.fixture(scope="module")
def team(shared_server):
    return (*map(shared_server.user, ("dana", "eli")), shared_server.user("ada", role="admin"))


def texts(client, namespace, **options):
    return [m["text"] for m in client.ok("memory/list", namespace=namespace, **options)["memories"]]


def test_what_a_customer_told_one_rep_is_recalled_for_the_next(team):
    dana, eli, _ = team
    said = "We run everything on Chromebooks. How do I print the rota?"
    dana.ok("ask", question=said, conversation="first", namespaces=["acme"])
    assert dana.ok("conversations/first/end")["memories"]
    assert "first" not in dana.get("/v1/conversations").text
    answer = eli.ok("ask", question="Which laptops does this customer have?", namespaces=["acme"])
    assert any(
        hit["kind"] == "memory" and "Chromebooks" in hit["text"] for hit in answer["sources"]
    )


@pytest.mark.parametrize(
    ("meanwhile", "expected"), [("ended", (404, "not_found")), ("cut", (503, "busy"))]
)
def test_conversation_changed_while_it_is_ended_is_no_server_fault(
    server, monkeypatch, meanwhile, expected
):
    rep, other_tab, summarise = server.owner, Caselore(server.home), Extractive.summarise
    fact = rep.ok("memory/add", namespace="acme", text="We run everything on Chromebooks.")
    question = "Which laptops does this customer have?"
    rep.ok("ask", question=question, conversation="c", namespaces=["acme"])

    def interrupted(summariser, turns):
        monkeypatch.setattr(Extractive, "summarise", summarise)
        if meanwhile == "ended":
            other_tab.end_conversation("c")
        else:
            other_tab.memory.delete("acme", ids=[fact["id"]])  # and the answer that quoted it
        return summarise(summariser, turns)

    monkeypatch.setattr(Extractive, "summarise", interrupted)
    assert refusal(rep.call("conversations/c/end")) == expected
    if meanwhile == "cut":
        rep.ok("conversations/c/end")
        assert not files_holding(server.home, "Chromebooks")
    assert texts(rep, "acme", kind="episodic") == [question]


def test_private_memory_reaches_no_other_user_by_any_route(team):
    dana, *others = team
    secret = "The owner's dog is called Biscuit."
    added = dana.ok("memory/add", namespace="private", text=secret, private=True)
    for other in others:
        seen = [
            other.get("/v1/memory/namespaces").json(),
            other.ok("memory/search", namespace="private", query=secret),
            other.ok("ask", question="What is the owner's dog called?", namespaces=["private"]),
            *(other.ok(f"memory/{v}", namespace="private") for v in ("list", "export", "distill")),
        ]
        assert "Biscuit" not in str(seen) and "private" not in seen[0]["namespaces"]
        assert other.ok("memory/count", namespace="private") == {"count": 0}
        assert other.ok("memory/delete", namespace="private", ids=[added["id"]]) == {"deleted": 0}
        assert other.ok("memory/prune", namespace="private", keep=0) == {"deleted": 0}
        forged = {"id": added["id"], "user": "dana", "text": "Overwritten."}
        assert other.call("memory/import", namespace="private", memories=[forged]).is_client_error
    assert texts(dana, "private") == [secret]


def test_rep_deletes_shared_memories_one_by_one_and_only_an_admin_erases_a_customer(
    shared_server, team
):
    dana, eli, ada = team
    first = dana.ok("memory/add", namespace="zed", text="They open on Sundays.")
    dana.ok("memory/add", namespace="zed", text="Their till is called Quibble.")
    dana.ok("memory/add", namespace="zed", text="Quibble broke twice.", private=True)
    dana.ok("ask", question=f"Quibble: {SIGN_IN}", conversation="z", namespaces=["zed"])
    assert eli.ok("memory/delete", namespace="zed") == {"deleted": 0}
    assert eli.ok("memory/delete", namespace="zed", ids=[first["id"]]) == {"deleted": 1}
    for verb, extra in ("delete", {}), ("prune", {"keep": 0}), ("import", {"memories": []}):
        response = eli.call(f"memory/{verb}", namespace="zed", all_users=True, **extra)
        assert refusal(response) == (403, "forbidden")
    assert files_holding(shared_server.home, "Quibble")
    assert ada.ok("memory/delete", namespace="zed", all_users=True) == {"deleted": 2}
    assert not files_holding(shared_server.home, "Quibble")


def test_memories_are_imported_paged_exported_and_pruned(team):
    dana = team[0]
    notes = [{"text": f"Note {n}.", "created_at": f"2026-03-0{n}T00:00:00Z"} for n in range(1, 6)]
    assert dana.ok("memory/import", namespace="paged", memories=notes) == {"imported": 5}
    assert texts(dana, "paged", limit=2, offset=1) == ["Note 4.", "Note 3."]
    exported = dana.ok("memory/export", namespace="paged")["memories"]
    assert dana.ok("memory/prune", namespace="paged", keep=2) == {"deleted": 3}
    dana.ok("memory/import", namespace="paged", memories=exported)
    assert dana.ok("memory/export", namespace="paged")["memories"] == exported


def test_bad_record_is_named_and_nothing_is_imported(team):
    response = team[0].call("memory/import", namespace="bad", memories=[{"text": "Fine."}, {}])
    assert response.status_code == 422 and "2" in response.json()["error"]["message"]
    assert texts(team[0], "bad") == []


def test_recurring_episode_is_proposed_and_accepted_as_a_fact(team):
    dana = team[0]
    for conversation in "abc":
        fields = {"kind": "episodic", "conversation": conversation}
        dana.ok("memory/add", namespace="often", text="We use Sage for our payroll.", **fields)
    (proposal,) = dana.ok("memory/distill", namespace="often")["proposals"]
    dana.ok("memory/accept", namespace="often", id=proposal["id"], text="They use Sage.")
    assert texts(team[1], "often", kind="semantic") == ["They use Sage."]
