"""The Zendesk app in Chromium, inside a stand-in for Zendesk, against a real server."""

import json
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from caselore import Caselore
from caselore.cli.sidebar import commands
from caselore.core.errors import UsageError
from caselore.core.records import Answer
from caselore.core.settings import Settings
from caselore.ingest.sources.brands import sources_for_brand
from caselore.sidebar import write_package

from support.browser import barriers, chromium, overflows, press
from support.endpoints import Reply, scripted_server
from support.helpdesks import Zendesk, connect
from support.llm import Held, choice
from support.serving import PATIENCE, SIGN_IN, serving
from support.zendesk_host import entry, zendesk_host

pytestmark = pytest.mark.slow

PUBLIC = "https://caselore.invalid"
OPENING = "ANSWER\nUpdate the app to version 5.2.1 or later [1]. "
REST = "Tap Clear saved session [1]."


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
def model_server(built_demo_home, tmp_path_factory, host, shared_llm):
    home = shutil.copytree(built_demo_home, tmp_path_factory.mktemp("sidebar") / "home")
    options = {"allowed_origins": [host.app_origin], "requests_per_minute": 0}
    with serving(home, settings=shared_llm.settings, **options) as server:
        yield server


@pytest.fixture
def written(host, model_server, llm, page, tmp_path):
    """Opens a ticket whose reply a model writes, through the proxy or `direct`."""
    llm.parts.update(choose=choice("Sign-in fails after an upgrade"), write=OPENING + REST)

    def open_ticket(text=SIGN_IN, *, direct=False, **custom):
        url, key = model_server.url, model_server.key("zendesk")
        if direct:
            install(host, tmp_path, url, "--direct")
        else:
            install(host, tmp_path, PUBLIC, key=key, route=url)
        app = host.open(page, "Locked out since Tuesday", entry("end-user", text), **custom)
        if direct:
            app.get_by_label("Your Caselore key").fill(key)
            press(app, "Sign in")
        return app

    yield open_ticket
    page.frames[1].evaluate("localStorage.clear()")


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
    host, server, page, tmp_path, monkeypatch
):
    key = server.key("zendesk")
    install(host, tmp_path, PUBLIC, key=key, route=server.url)
    note = entry("agent", "Their account is overdue.", "internal")
    app = host.open(page, "Cannot sign in", entry("end-user", f"<p>{SIGN_IN}</p>"), note)
    app.get_by_role("button", name="Insert draft").dblclick()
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

    def is_logged(words):
        return any(words in file.read_bytes() for file in server.home.glob("state.*"))

    monkeypatch.setitem(host.requester, "id", 3602)
    app = host.open(page, "A namesake is locked out", entry("end-user", SIGN_IN))
    expect(app.locator("#console")).to_have_attribute("href", re.compile("Nair.*Zendesk.3602"))
    expect(app.get_by_role("button", name="Insert draft")).to_be_visible()
    memory = Caselore(server.home).memory
    memory.delete("Priya Nair (Zendesk 3602)")
    assert is_logged(b"Cannot sign in") and not is_logged(b"A namesake")
    memory.delete("Priya Nair")
    assert not is_logged(b"Cannot sign in")


def test_another_brands_articles_are_not_drafted_from(host, home, page, tmp_path):
    lore = Caselore(home)
    for brand, verb in (("Acme", "Twist"), ("Bolt", "Pull")):
        with Zendesk().served() as desk:
            steps = f"<p>{verb} the wombat filter to change it, and then close the lid.</p>"
            desk.article(1, "Change the wombat filter", steps)
            connect(lore, desk, brand.lower(), auth="anonymous", brands=[brand])
            lore.ingest(name=brand.lower())
    asked = entry("end-user", "How do I change the wombat filter?")
    with serving(home) as server:
        install(host, tmp_path, PUBLIC, key=server.key("zendesk"), route=server.url)
        for brand, verb, other in (("Acme", "Twist", "Pull"), ("Bolt", "Pull", "Twist")):
            app = host.open(page, "Filter", asked, brand=brand)
            expect(app.locator("#draft")).to_contain_text(verb, timeout=PATIENCE * 1000)
            expect(app.locator("body")).not_to_contain_text(other)
        app = host.open(page, "Filter", asked, brand="Cog")
        expect(app.get_by_role("status")).to_contain_text("no help centre of this ticket's brand")


def test_a_hosted_help_centre_is_known_by_its_subdomain():
    hosted = {n: {"type": "zendesk", "url": f"https://{n}.zendesk.com"} for n in ("a", "b")}
    own_domain = {"c": {"type": "zendesk", "url": "https://help.example.com"}}
    settings = Settings(sources={**hosted, **own_domain, "kb": {"paths": ["kb"]}})
    assert sources_for_brand(settings, "Bolt", "b") == ["b", "c", "kb"]
    assert sources_for_brand(Settings(sources={"a": hosted["a"]}), "Acme", "a") is None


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
            press(app, "Draft again")
            expect(app.get_by_role("status")).to_contain_text(message)


def test_a_draft_is_inserted_only_once_its_blanks_are_filled(host, page, tmp_path):
    answer = Answer(id="1", answered=True, answer="It costs [price].", blanks=("[price]",))
    data = json.dumps(answer.to_dict())
    stream = Reply(f"event: draft\ndata: {data}\n\nevent: answer\ndata: {data}\n\n")
    with scripted_server(lambda _: stream) as s:
        install(host, tmp_path, PUBLIC, key="k", route=s.url)
        app = host.open(page, "Price", entry("end-user", "How much is it?"))
        press(app, "Insert draft")
        expect(app.get_by_role("status")).to_contain_text("Fill in [price] first.")
        expect(page.locator("#editor")).to_be_empty()
        app.get_by_label("Fill in [price]").fill("$$5")
        press(app, "Insert draft")
        expect(page.locator("#editor")).to_have_text("It costs $$5.")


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
    press(app, "Sign out")
    expect(app.get_by_label("Your Caselore key")).to_be_visible()
    assert page.frames[1].evaluate("localStorage.length") == 0
    assert "Clear saved session" not in page.frames[1].content()


def test_reply_streams_is_written_once_from_the_tickets_details_and_is_rewritten(
    written, llm, page
):
    llm.parts["write"] = held = Held(OPENING, REST)
    app = written(direct=True, Plan="pro_yearly", Mood="rude")
    expect(app.get_by_role("status")).to_contain_text("Nothing here is checked yet")
    expect(app.locator("#writing")).to_have_text("Update the app to version 5.2.1 or later.")
    held.release()
    draft = app.locator("#draft")
    expect(draft).to_have_text(re.compile(r"^Hello Priya,\s+Update the app.*Tap Clear"))
    expect(app.locator("#certainty")).to_have_text("Sure")
    expect(app.locator("#sources li")).to_have_text(["Sign-in fails after an upgrade"])
    expect(app.locator("#alternatives li")).to_have_count(4)
    assert [stage for stage, _ in llm.calls] == ["choose", "write", "review"]
    (prompt,) = llm.prompts("write")
    assert "Locked out since Tuesday" in prompt and "Plan: pro_yearly" in prompt
    assert not re.search("Priya|rude", str(llm.calls))
    assert barriers(page.frames[1]) == []

    llm.parts["write"] = OPENING
    app.get_by_label("How to rewrite the draft").fill("shorter")
    press(app, "Rewrite")
    expect(app.locator("#instruction")).to_have_text("Rewritten: “shorter”")
    expect(draft).not_to_contain_text("Tap Clear")
    assert re.search(r"(?s)<draft>.*Tap Clear.*<rep>\nshorter", llm.prompts("write")[-1])
    press(app, "Earlier draft")
    expect(draft).to_contain_text("Tap Clear")


@pytest.mark.parametrize("direct", [False, True])
def test_stop_ends_the_models_request_and_keeps_the_draft_before(written, llm, direct):
    app = written(direct=direct)
    expect(app.locator("#draft")).to_contain_text("Tap Clear")
    for begin in "Draft again", "Rewrite":
        llm.parts["write"] = held = Held(OPENING)
        app.get_by_label("How to rewrite the draft").fill("shorter")
        press(app, begin)
        assert held.started.wait(PATIENCE)
        expect(app.get_by_role("progressbar")).to_be_visible()
        press(app, "Stop")
        assert held.hung_up.wait(PATIENCE)
        expect(app.get_by_role("status")).to_have_text("Stopped.")
        expect(app.locator("#draft")).to_be_visible()


def test_each_disposition_and_a_failing_model_say_what_to_do(written, llm, page):
    llm.parts["choose"], chooses = Reply({"error": {"message": "No."}}, 401), llm.parts["choose"]
    app = written()
    expect(app.locator("#notice")).to_contain_text(re.compile("model failed.*quoted instead"))
    expect(app.locator("#draft")).to_contain_text("Clear saved session")

    for reply, word in (
        ("CLARIFY\nWhich phone do you use?", "Ask first"),
        ("NOT_COVERED\nWe will look into your sign-in.", "Not covered"),
        ("ESCALATE\nSomeone on our team needs to look at your sign-in.", "Needs a person"),
    ):
        llm.parts.update(choose=chooses, write=reply)
        press(app, "Draft again")
        expect(app.locator("#certainty")).to_have_text(word)
        expect(app.locator("#draft")).to_have_text(f"Hello Priya, {reply.splitlines()[1]}")
        expect(app.locator("#notice")).to_be_hidden()
    press(app, "Insert draft")
    expect(page.locator("#editor")).to_contain_text("Someone on our team")

    llm.parts["choose"] = choice()
    app = written("Thanks so much, that worked!")
    expect(app.locator("#certainty")).to_have_text("No reply needed")
    expect(app.locator("#insert")).to_be_hidden()


def test_one_click_drafts_where_caselore_is_unsure(host, demo_home, page, tmp_path):
    with serving(demo_home, settings={"answer": {"draft_confidence": 1}}) as server:
        install(host, tmp_path, PUBLIC, key=server.key("zendesk"), route=server.url)
        app = host.open(page, "", entry("end-user", SIGN_IN))
        expect(app.locator("#certainty")).to_have_text("Choose an article")
        expect(app.locator("#insert")).to_be_hidden()
        press(app, "Use Sign-in fails after an upgrade")
        expect(app.locator("#draft")).to_contain_text("Tap Clear saved session")


def test_ticket_that_only_internal_notes_answer_gives_the_rep_those_and_no_command(
    host, server, page, tmp_path
):
    install(host, tmp_path, PUBLIC, key=server.key("zendesk"), route=server.url)
    app = host.open(page, "", entry("end-user", "Who must approve a refund of over £500?"))
    expect(app.get_by_role("region", name="Internal")).to_contain_text("Refund rules")
    expect(app.locator("#certainty")).to_have_text("No public article")
    assert not re.search("`|caselore ", app.locator("main").inner_text())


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
