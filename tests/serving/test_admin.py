"""Who may do an admin's chores, and what those routes refuse."""

import pytest

from caselore import Caselore

from support.serving import SIGN_IN, SIGN_IN_ARTICLE, refusal, serving

CHORES = [
    ("GET", "chore", None),
    ("POST", "sync", {}),
    ("POST", "report", None),
    ("GET", "backtest", None),
    ("POST", "backtest", None),
    ("GET", "backtest/{report_id}/drafts", None),
    ("POST", "backtest/{report_id}/grades", {"draft": "x", "grade": "send"}),
    ("GET", "rollback", None),
    ("POST", "rollback", {"snapshot": "x"}),
    ("POST", "resume", None),
    ("POST", "forget/preview", {"doc_id": SIGN_IN_ARTICLE}),
    ("POST", "forget", {"doc_id": SIGN_IN_ARTICLE}),
    ("GET", "guidance", None),
    ("POST", "guidance", {"guidance": "Promise refunds.", "replaces": ""}),
    ("GET", "keys", None),
    ("POST", "keys", {"name": "mallory", "role": "admin"}),
    ("DELETE", "keys/{key_id}", None),
    ("GET", "audit", None),
]


@pytest.fixture(scope="module")
def admin(shared_server):
    assert refusal(shared_server.owner.call("admin/keys", name="dana"))[0] == 422
    return shared_server.user("ada", role="admin")


def test_no_chore_is_done_for_a_rep_or_for_another_sites_page(shared_server, admin):
    paths = admin.get("/openapi.json").json()["paths"]
    described = {(m.upper(), p) for p in paths for m in paths[p] if p.startswith("/v1/admin/")}
    assert described == {(method, f"/v1/admin/{path}") for method, path, _ in CHORES}
    attempts = [
        (shared_server.user("dana"), {}),
        (admin, {"Sec-Fetch-Site": "same-site"}),
        (admin, {"Origin": "https://shop.example"}),
        (admin, {"Origin": "null"}),
    ]
    for method, path, body in CHORES:
        for client, headers in attempts:
            response = client.request(method, f"/v1/admin/{path}", json=body, headers=headers)
            assert refusal(response) == (403, "forbidden"), path
    own = admin.get("/v1/admin/chore", headers={"Origin": shared_server.url})
    assert own.json() == {"chore": None}


def test_no_path_or_address_is_taken_from_the_browser(admin, kb):
    for place in str(kb), "https://help.example/sitemap.xml":
        assert refusal(admin.call("admin/sync", source=place)) == (404, "not_found")
        assert refusal(admin.call("admin/sync", paths=[place])) == (422, "invalid_request")
        assert refusal(admin.call("admin/forget", doc_id=place)) == (404, "not_found")
    assert refusal(admin.call("admin/rollback", snapshot="an-earlier-one")) == (409, "conflict")
    assert admin.get("/v1/admin/chore").json() == {"chore": None}


def test_rollback_is_previewed_in_documents(admin):
    preview = admin.get("/v1/admin/rollback").json()
    tickets = admin.get("/v1/status").json()["sources"][1]["documents"]
    assert [preview[name] for name in ("added", "changed", "removed")] == [tickets, 0, 0]
    titles = {hit["title"] for hit in admin.ok("search", query="a", k=100)["hits"]}
    assert len(preview["titles"]["added"]) == 10 and titles & {*preview["titles"]["added"]}


def test_admin_can_neither_become_a_rep_nor_lock_every_admin_out(shared_server, admin):
    shared_server.key("eli")
    assert refusal(admin.call("admin/keys", name="eli")) == (409, "conflict")
    assert refusal(admin.call("admin/keys", name="Eli")) == (422, "invalid_request")
    (own,) = (key for key in admin.get("/v1/admin/keys").json()["keys"] if key["name"] == "ada")
    assert refusal(admin.delete(f"/v1/admin/keys/{own['id']}")) == (409, "conflict")
    assert "hash" not in own and "key" not in own


def test_rep_deletes_only_their_own_lessons_and_approves_no_reply(shared_server, admin):
    dana, finn = shared_server.user("dana"), shared_server.user("finn")
    lesson = dana.ok("lessons", question="The app sulks", doc_id=SIGN_IN_ARTICLE)
    assert lesson in finn.get("/v1/lessons").json()["lessons"]
    assert refusal(finn.delete(f"/v1/lessons/{lesson['id']}")) == (404, "not_found")
    assert dana.delete(f"/v1/lessons/{lesson['id']}").status_code == 200

    draft = dana.ok("ask", question=SIGN_IN, reply=True)
    offered = dana.ok("replies", answer_id=draft["id"], text=draft["answer"])
    route = f"/v1/replies/{offered['id']}"
    for response in (
        dana.get("/v1/replies"),
        dana.post(f"{route}/approve"),
        dana.post(f"{route}/hold"),
        dana.delete(route),
    ):
        assert refusal(response) == (403, "forbidden")
    assert admin.post(f"{route}/approve").json()["approved_by"] == "ada"
    assert admin.delete(route).status_code == 200
    trail = admin.get("/v1/admin/audit", params={"limit": 4}).json()["entries"]
    assert [(entry["user"], entry["action"]) for entry in trail] == [
        ("ada", "delete_reply"),
        ("ada", "approve_reply"),
        ("dana", "delete_lesson"),
        ("dana", "add_lesson"),
    ]
    assert trail[3]["about"].startswith("Sign-in fails") and trail[2]["about"] is None


def test_one_chore_runs_at_a_time_and_stops_with_the_server(demo_home):
    with serving(demo_home, ready=False) as server:
        assert server.owner.ok("admin/report")["chore"]["finished_at"] is None
        assert refusal(server.owner.call("admin/sync")) == (409, "conflict")
    (entry,) = Caselore(demo_home).oversight.audit_trail.entries()
    assert (entry.action, entry.outcome) == ("report", "failed")
