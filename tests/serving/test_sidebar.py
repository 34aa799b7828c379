"""The Zendesk app in Chromium, inside a stand-in for Zendesk, against a real server."""

import json
import shutil
import zipfile

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from caselore import Caselore
from caselore.cli.sidebar import commands
from caselore.core.errors import UsageError
from caselore.core.records import Answer
from caselore.sidebar import write_package

from support.browser import chromium, overflows
from support.endpoints import Reply, scripted_server
from support.serving import SIGN_IN, serving
from support.zendesk_host import entry, zendesk_host

pytestmark = pytest.mark.slow

PUBLIC = "https://caselore.invalid"


@pytest.fixture(scope="module")
def host():
    with zendesk_host() as host:
        yield host


@pytest.fixture(scope="module")
def server(built_demo_home, tmp_path_factory, host):
    home = shutil.copytree(built_demo_home, tmp_path_factory.mktemp("sidebar") / "home")
    with serving(home, allowed_origins=[host.app_origin]) as server:
        yield server


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


def install(host, folder, url, *flags, key=None, route=None):
    package = folder / "app.zip"
    result = CliRunner().invoke(commands, [url, "--output", str(package), "--json", *flags])
    assert json.loads(result.stdout) == {"package": str(package)}
    host.install(package, key)
    host.routes, host.forwarded = {"caselore.invalid": route} if route else {}, []


def sent(host, route):
    return [json.loads(body) for path, body in host.forwarded if path == f"/v1/{route}"]


def test_draft_reaches_the_editor_with_one_click_and_no_key_reaches_the_browser(
    host, server, page, tmp_path
):
    key = server.key("zendesk")
    install(host, tmp_path, PUBLIC, key=key, route=server.url)
    note = entry("agent", "Their account is overdue.", "internal")
    app = host.open(page, "Cannot sign in", entry("end-user", f"<p>{SIGN_IN}</p>"), note)
    app.get_by_role("button", name="Insert draft").click()
    expect(app.get_by_role("status")).to_contain_text("in the editor")
    draft = app.locator("#draft").inner_text()
    assert len(draft) > 100
    assert page.locator("#editor").inner_text().split() == draft.split()
    assert app.locator("#sources a").first.get_attribute("href") in draft
    expect(app.get_by_role("region", name="Internal")).to_be_visible()
    assert not overflows(page.frames[1])
    (asked,) = sent(host, "ask")
    assert (asked["subject"], asked["question"]) == ("Cannot sign in", SIGN_IN)
    assert "overdue" not in repr(host.forwarded)
    assert not any(key.encode() in data for data in host.files.values())
    assert key not in page.content() + page.frames[1].content()

    app.locator("#alternatives button").first.click()
    expect(app.locator("#certainty")).to_have_text("Your choice")
    app.get_by_role("button", name="Insert draft").click()
    expect(app.locator("#helpful")).to_have_attribute("aria-pressed", "true")
    assert sent(host, "feedback")[0]["doc_id"] == sent(host, "ask")[1]["doc_id"]

    def is_logged():
        return any(b"Cannot sign in" in file.read_bytes() for file in server.home.glob("state.*"))

    assert is_logged()
    Caselore(server.home).memory.delete("Priya Nair")
    assert not is_logged()


def test_answered_ticket_is_drafted_only_when_the_customer_writes_again(
    host, server, page, tmp_path
):
    install(host, tmp_path, PUBLIC, key=server.key("zendesk"), route=server.url)
    app = host.open(page, "Help", entry("end-user", SIGN_IN), entry("agent", "Clear the cache."))
    expect(app.get_by_role("status")).to_have_text("The customer is not waiting for a reply.")
    assert host.forwarded == []
    page.evaluate("add", entry("end-user", "What is the boiling point of liquid nitrogen?"))
    expect(app.get_by_role("link", name="Open in the console")).to_be_visible()
    (asked,) = sent(host, "ask")
    assert [turn["role"] for turn in asked["thread"]] == ["user", "assistant"]
    assert asked["question"] == "What is the boiling point of liquid nitrogen?"


def test_text_stays_text_and_failures_say_what_to_do(host, page, tmp_path):
    markup = "<img src=x onerror=document.title=1> {{ticket.id}} {% if %}"
    hit = {"doc_id": "a", "title": markup, "url": "javascript:1", "audience": "public"}
    answer = Answer(id="1", answered=True, answer=f"{markup}\n\nSee {PUBLIC}/a.").to_dict()
    data = json.dumps(answer | {"sources": [hit], "sentences": [{"citations": [1]}]})
    replies = [
        Reply(f"event: draft\ndata: {data}\n\nevent: answer\ndata: {data}\n\n"),
        Reply({"error": {"message": markup}}, 422),
        Reply({"error": {"message": "Unknown key."}}, 401),
    ]
    with scripted_server(lambda _: replies.pop(0)) as s:
        install(host, tmp_path, PUBLIC, key="k", route=s.url)
        app = host.open(page, "{{setting.key}}", entry("end-user", "Help"))
        app.get_by_role("button", name="Insert draft").click()
        expect(page.locator("#editor a")).to_have_attribute("href", f"{PUBLIC}/a")
        expect(page.locator("#editor p").first).to_have_text(markup.replace(" {", " { "))
        assert (page.locator("img").count(), app.locator("img, #sources a").count()) == (0, 0)
        assert sent(host, "ask")[0]["subject"] == "{{setting.key}}"
        assert not any("{{" in body for _, body in host.forwarded)
        for message in (markup, "refused the app's key", "did not answer at"):
            host.routes = host.routes if replies else {}
            app.get_by_role("button", name="Draft a reply").click()
            expect(app.get_by_role("status")).to_contain_text(message)


def test_direct_app_asks_each_rep_for_their_own_key_once(host, server, page, tmp_path):
    install(host, tmp_path, server.url, "--direct")
    app = host.open(page, "Cannot sign in", entry("end-user", SIGN_IN))
    for key, shown in (("wrong", "unknown or was revoked"), (server.key("ana"), "Insert draft")):
        app.get_by_label("Your Caselore key").fill(key)
        app.get_by_role("button", name="Sign in").click()
        expect(app.get_by_text(shown)).to_be_visible()
    page.reload()
    expect(app.get_by_text("Insert draft")).to_be_visible()
    assert (host.forwarded, "parameters" in host.manifest) == ([], False)


def test_package_has_what_zendesk_requires(tmp_path):
    write_package(f"{PUBLIC}/lore/", tmp_path / "app.zip")
    with zipfile.ZipFile(tmp_path / "app.zip") as package:
        manifest = json.loads(package.read("manifest.json"))
        texts = json.loads(package.read(f"translations/{manifest['defaultLocale']}.json"))["app"]
        assert f'"{PUBLIC}/lore"' in package.read("assets/settings.js").decode()
    assert (manifest["frameworkVersion"], manifest["private"]) == ("2.0", True)
    assert {"name", "email"} <= manifest["author"].keys()
    assert (texts["name"], list(texts["parameters"])) == ("Caselore", ["key"])


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("caselore.invalid", "full address"),
        ("https://caselore.invalid:port", "full address"),
        ("http://caselore.invalid", "must start with https"),
        ("http://localhost:8765", "--direct"),
        ("https://sam:key@caselore.invalid", "leave secrets out"),
    ],
)
def test_address_that_cannot_work_is_refused(tmp_path, url, advice):
    with pytest.raises(UsageError, match=advice):
        write_package(url, tmp_path / "app.zip")
    assert list(tmp_path.iterdir()) == []
