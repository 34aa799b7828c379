"""Each access rule, shown by trying to break it."""

import re
import shutil
import socket
import uuid

import pytest

from caselore import Caselore
from caselore.core.home import Home
from caselore.core.settings.serving import LogSettings
from caselore.state.query_log import QueryLog

from support.homes import files_holding, run, run_json, run_process
from support.serving import PATIENCE, REFUNDS_NOTE, SIGN_IN, refusal, serving, serving_process

pytestmark = pytest.mark.slow

PUBLIC_ROUTES = {"/v1/search", "/v1/ask", "/v1/feedback", "/v1/document", "/v1/me"}


def guarded_operations(server):
    """Taken from the schema, so that a new route is tried too."""
    paths = server.anyone.get("/openapi.json").json()["paths"]
    found = [(method, re.sub(r"{.*}", "x", path)) for path in paths for method in paths[path]]
    assert len(found) > 20
    unkeyed = ("/healthz", "/readyz", "/hooks/x")
    return [(method, path) for method, path in found if path not in unkeyed]


def test_keys_are_created_listed_and_revoked_under_a_running_server(server):
    key = run_json("keys", "create", "dana")["key"]
    dana = server.client(key)
    assert dana.get("/v1/me").json() == {"user": "dana", "role": "rep", "public_only": False}
    listed = run("keys", "list").stdout
    assert "dana" in listed and key not in listed
    assert not files_holding(server.home, key[-30:])
    assert run_json("keys", "revoke", "dana") == {"revoked": 1}
    assert refusal(dana.call("search", query="a")) == (401, "unauthorized")
    assert "keys list" in run("keys", "revoke", "dana", code=1).stderr


def test_revoking_the_last_key_leaves_the_server_closed_after_a_restart(server):
    server.key("dana")
    server.keys.revoke("dana")
    assert server.anyone.call("search", query="a").status_code == 401
    with serving(server.home) as restarted:
        assert restarted.anyone.call("search", query="a").status_code == 401


def test_one_of_a_users_keys_is_revoked_by_its_id(server):
    (old, record), new = server.keys.create("dana"), server.user("dana")
    server.client(old).ok("ask", question=SIGN_IN, conversation="c")
    server.keys.revoke(record.id)
    assert server.client(old).get("/v1/me").status_code == 401
    assert new.get("/v1/conversations/c").json()["turns"][0]["text"] == SIGN_IN


def test_revocation_is_seen_after_the_database_file_is_swapped(server, tmp_path):
    dana = server.user("dana")
    assert dana.get("/v1/me").status_code == 200
    server.keys.revoke("dana")
    server.keys.close()
    copy = shutil.copytree(server.home, tmp_path / "copy")
    for file in server.home.glob("state.sqlite*"):
        file.unlink()
    assert server.anyone.get("/v1/me").status_code == 401
    for file in sorted(copy.glob("state.sqlite*"), reverse=True):
        file.rename(server.home / file.name)
    eli = server.user("eli")
    assert (dana.get("/v1/me").status_code, eli.get("/v1/me").status_code) == (401, 200)


@pytest.mark.parametrize("arguments", [["public:dana"], [" "], ["w", "--public", "--role=admin"]])
def test_senseless_key_is_not_created(home, arguments):
    run("keys", "create", *arguments, code=2)
    assert not home.exists()


def test_every_route_needs_a_key_once_one_exists(shared_server):
    key = shared_server.key("dana")
    for method, path in guarded_operations(shared_server):
        assert refusal(shared_server.anyone.request(method, path)) == (401, "unauthorized"), path
    for wrong in (f"Bearer {key[:-1]}", f"Basic {key}", key, "Bearer", b"Bearer \xff"):
        response = shared_server.anyone.get("/v1/me", headers={"Authorization": wrong})
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    for path in ("/", "/healthz", "/readyz", "/console/main.js"):
        assert shared_server.anyone.get(path).status_code == 200


def test_other_address_is_refused_until_a_key_exists(home):
    done = run_process("serve", "--host", "0.0.0.0", "--port", "0", code=1, timeout=PATIENCE)
    assert "caselore keys create" in done.stderr


def test_exposed_server_stays_closed_even_if_its_keys_are_lost(demo_home):
    with serving(demo_home, exposed=True) as server:
        assert server.anyone.call("search", query="a").status_code == 401


def test_port_in_use_is_explained(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("serve", "--port", taken.getsockname()[1], code=1)
    assert "another --port" in done.stderr


def test_without_keys_only_the_printed_token_exports_erases_and_does_chores(demo_home):
    chores = {
        "memory/export": {"namespace": "acme"},
        "memory/export-customer": {"namespace": "acme"},
        "memory/import": {"namespace": "acme", "memories": []},
        "memory/prune": {"namespace": "acme", "keep": 0},
        "memory/delete": {"namespace": "acme"},
        "memory/erase-customer": {"namespace": "acme"},
        "admin/keys": {"name": "ada", "role": "admin"},
    }
    with serving_process(demo_home) as server:
        token = re.search(rf"{server.url}/\?token=(\S+)", server.process.stderr.readline())[1]
        owner = server.client(token)
        assert server.anyone.ok("ask", question=SIGN_IN)["answered"]
        assert server.anyone.delete("/v1/lessons/any").status_code == 403
        for route, body in chores.items():
            for other in server.anyone, server.client(token[:-1]):
                refused = other.call(route, **body)
                assert refusal(refused) == (403, "forbidden") and "token" in refused.text
            owner.ok(route, **body)
        assert owner.get("/v1/me").status_code == 401  # the first key ends it


def test_without_keys_another_account_asks_but_lists_nobodys_words(server):
    other, said = server.anyone, f"Dibbler says {SIGN_IN}"
    other.ok("memory/add", namespace="Dibbler Ltd", text="Dibbler pays by invoice.")
    asked = other.ok("ask", question=said, conversation="7", namespaces=["Dibbler Ltd"])
    other.ok("feedback", answer_id=asked["id"], helpful=True)
    reads = {
        ("POST", "cases/list"): {},
        ("GET", "conversations"): None,
        ("GET", "memory/namespaces"): None,
        ("POST", "memory/list"): {"namespace": "Dibbler Ltd"},
        ("GET", "lessons"): None,
    }
    for (method, route), body in reads.items():
        assert refusal(other.request(method, f"/v1/{route}", json=body)) == (403, "forbidden")
        assert "Dibbler" in server.owner.request(method, f"/v1/{route}", json=body).text, route

    assert "Dibbler" in other.get("/v1/conversations/7").text
    assert other.ok("memory/search", namespace="Dibbler Ltd", query="invoice")["hits"]
    assert other.ok("conversations/7/end")["memories"]

    case, own = {"id": "zendesk-8"}, {"id": str(uuid.uuid4())}
    assert server.owner.call("cases/ask", **case, question=said).status_code == 200
    for method, route, body in (
        *(("POST", f"cases/{verb}", case) for verb in ("open", "delete")),
        ("POST", "cases/end", case | {"customer": "mine"}),
        ("POST", "conversations/zendesk-8/end", {"namespace": "mine"}),
        *((method, "conversations/zendesk-8", None) for method in ("GET", "DELETE")),
    ):
        assert refusal(other.request(method, f"/v1/{route}", json=body)) == (403, "forbidden")
    assert server.owner.ok("cases/open", **case)["turns"][0]["question"] == said
    assert other.call("cases/ask", id="zendesk-9", question=SIGN_IN).status_code == 200
    other.ok("cases/save", **own, typed=said)
    assert other.ok("cases/open", **own)["typed"] == said


def test_server_without_keys_refuses_other_sites_and_proxies(demo_home):
    with serving(demo_home, allowed_origins=["https://shop.example"]) as server:

        def status(**headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            return server.anyone.post(
                "/v1/search", json={"query": "a"}, headers=headers
            ).status_code

        for host in ("rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example"):
            assert status(host=host) == 403
        for origin in ("https://shop.example", "null", "http://127.0.0.1:1"):
            assert status(origin=origin) == 403
        assert status(sec_fetch_site="cross-site") == status(x_forwarded_for="127.0.0.1") == 403
        assert status(origin=server.url, sec_fetch_site="same-origin") == 200
        assert status(host="localhost:8765") == status(host="[::1]:8765") == 200


def test_only_listed_sites_may_call_with_a_key_or_frame_the_console(demo_home):
    shop, desk = "https://shop.example", "https://desk.example"
    with serving(demo_home, allowed_origins=[shop], frame_origins=[desk]) as server:
        assert desk not in server.anyone.get("/").headers["content-security-policy"]
        widget = server.user("widget", public_only=True)
        asking = {"Access-Control-Request-Method": "POST"}
        asking["Access-Control-Request-Headers"] = "authorization, content-type"
        for origin, granted in (shop, shop), (desk, None):
            preflight = server.anyone.options("/v1/ask", headers={"Origin": origin, **asking})
            for response in preflight, widget.get("/v1/me", headers={"Origin": origin}):
                assert response.headers.get("access-control-allow-origin") == granted
        assert server.anyone.get("/").headers["content-security-policy"].endswith(desk)


def test_rate_is_limited_for_each_key_and_not_without_keys(demo_home):
    with serving(demo_home, requests_per_minute=2) as server:
        assert {server.anyone.get("/v1/me").status_code for _ in range(5)} == {200}
        dana, eli = server.user("dana"), server.user("eli")
        responses = [dana.get("/v1/me") for _ in range(3)]
        assert [response.status_code for response in responses] == [200, 200, 429]
        assert 0 < int(responses[-1].headers["retry-after"]) <= 30
        assert eli.get("/v1/me").status_code == 200


def test_rep_sees_freshness_but_not_the_admins_views(shared_server):
    rep, admin = shared_server.user("dana"), shared_server.user("ada", role="admin")
    for path in ("/v1/gaps", "/v1/reports", "/v1/reports/x"):
        assert refusal(rep.get(path)) == (403, "forbidden")
    assert rep.get("/v1/status").json()["sources"][0] == {"name": "help", "stale": False}
    assert admin.get("/v1/status").json()["sources"][0]["failed"] == []


def test_nobody_reads_continues_or_rates_another_users_conversation(shared_server):
    dana = shared_server.user("dana")
    answer = dana.ok("ask", question=f"Marmalade Cafe says {SIGN_IN}", conversation="case/1")
    for other in shared_server.user("eli"), shared_server.user("ada", role="admin"):
        assert other.get("/v1/conversations/case/1").status_code == 404
        assert other.delete("/v1/conversations/case/1").status_code == 404
        assert other.call("conversations/case/1/end", namespace="n").status_code == 404
        assert other.call("feedback", answer_id=answer["id"], helpful=False).status_code == 404
        assert (
            other.call("ask", question="a", conversation="case/1", user="dana").status_code == 422
        )
        own = other.ok("ask", question="What does Marmalade say?", conversation="case/1")
        assert "Marmalade Cafe" not in str(own) + other.get("/v1/conversations/case/1").text
    assert len(dana.get("/v1/conversations/case/1").json()["turns"]) == 2


def test_public_key_is_refused_by_every_route_that_is_not_for_customers(shared_server):
    widget = shared_server.user("widget", public_only=True)
    for method, path in guarded_operations(shared_server):
        assert (widget.request(method, path).status_code == 403) == (path not in PUBLIC_ROUTES)
    for extra in {"conversation": "c"}, {"namespaces": ["acme"]}, {"filter": {"updated": "2026"}}:
        assert refusal(widget.call("ask", question=SIGN_IN, **extra)) == (403, "forbidden")


def test_nothing_internal_reaches_a_public_key(shared_server):
    widget = shared_server.user("widget", public_only=True)
    note = Caselore(shared_server.home).document(REFUNDS_NOTE)[0]
    assert (
        shared_server.user("dana").ok("search", query=note.text)["hits"][0]["title"] == note.title
    )
    replies = []
    for wanted in {}, {"audience": "internal"}, {"kind": "ticket"}, {"doc_id": REFUNDS_NOTE}:
        replies.append(widget.call("search", query=note.text, k=100, filter=wanted))
        for extra in {}, {"stream": True}, {"reply": True}:
            replies.append(widget.call("ask", question=note.text, filter=wanted, **extra))
    assert {response.status_code for response in replies} == {200}
    seen = "".join(response.text for response in replies)
    assert '"audience":"public"' in seen
    for secret in '"internal"', "help/internal", ":ticket:", note.title, "datasets/demo":
        assert secret not in seen


def test_public_key_cannot_tell_an_internal_document_from_a_missing_one(shared_server):
    widget = shared_server.user("widget", public_only=True)
    answer = widget.ok("ask", question=SIGN_IN)

    def probe(doc_id):
        vote = widget.call("feedback", answer_id=answer["id"], helpful=True, doc_id=doc_id)
        read = widget.get("/v1/document", params={"doc_id": doc_id})
        return vote.status_code, read.status_code, vote.text, read.text

    assert probe(REFUNDS_NOTE) == probe("help/none.md") and probe(REFUNDS_NOTE)[:2] == (404, 404)


def test_public_key_is_not_the_rep_of_its_name_and_its_votes_are_marked(shared_server):
    rep, widget = shared_server.user("sam"), shared_server.user("sam", public_only=True)
    reps, own = (client.ok("ask", question=SIGN_IN)["id"] for client in (rep, widget))
    assert widget.call("feedback", answer_id=reps, helpful=False).status_code == 404
    widget.ok("feedback", answer_id=own, helpful=True)
    assert QueryLog(Home(shared_server.home), LogSettings()).get(own, "public:sam").outsider


def test_outsiders_do_not_learn_where_the_home_is(home):
    with serving(home, ready=False) as server:
        rep, widget = server.user("dana"), server.user("widget", public_only=True)
        assert str(home) in rep.call("search", query="a").text
        assert str(home) not in widget.call("search", query="a").text + widget.get("/readyz").text
