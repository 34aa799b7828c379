import pytest

from caselore.core.home import Home
from caselore.core.settings import load_settings
from caselore.pipelines.status import alert

from support.endpoints import Reply, scripted_server


@pytest.fixture
def server():
    with scripted_server(
        lambda request: Reply(status=403 if "closed" in request.path else 200)
    ) as s:
        yield s


def tell(home, **ingest):
    settings = load_settings(home / "none.toml", {"ingest": ingest})
    return alert(Home(home), settings, "failed", "help is *unreachable*.", ["help"])


def test_teams_workflow_is_sent_a_card(home, server):
    assert tell(home, webhook=f"{server.url}/workflows/a1/triggers/manual/paths/invoke?sig=s")
    (attachment,) = server.requests[0].json["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["body"][0]["inlines"][0]["text"].endswith("help is *unreachable*.")


def test_each_apprise_address_is_told_beside_the_webhook(home, server, caplog):
    service = server.url.replace("http", "json")
    addresses = ["nonsense://s3cr3t", f"{service}/closed-s3cr3t", f"{service}/pager"]
    assert tell(home, webhook=f"{server.url}/hook", notify=addresses)
    bodies = {request.path: request.json for request in server.requests}
    assert bodies["/pager"]["message"] == bodies["/hook"]["text"]
    assert [message[:9] for message in caplog.messages] == ["Address 1", "Address 2"]
    assert "s3cr3t" not in caplog.text
    assert not tell(home, notify=addresses[:2])
