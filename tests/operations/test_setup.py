"""`caselore setup`, and where the demo keeps its home."""

import json
import tomllib

import pytest
from typer.testing import CliRunner

from caselore import Caselore, CaseloreError
from caselore.cli import app
from caselore.cli import setup as guided
from caselore.cli.providers import chosen_model, what_leaves
from caselore.models.llm import endpoint_for

from support.homes import files_holding, write_files
from support.llm import scripted_llm
from support.operations import ARTICLES
from support.serving import serving

TICKETS = "id,subject,description,status,resolution\n1,Kiosk,It froze.,solved,Restart the kiosk.\n"


def caselore(*arguments, typed=None):
    return CliRunner().invoke(app, [*map(str, arguments)], input=typed, catch_exceptions=False)


@pytest.fixture
def folders(tmp_path):
    articles = write_files(tmp_path / "Help Centre", ARTICLES)
    return articles, write_files(tmp_path, {"tickets.csv": TICKETS}) / "tickets.csv"


def test_flags_take_a_team_to_its_first_answer_and_a_second_run_adds_nothing(folders, home):
    flags = ["--public", folders[0], "--internal", folders[1], "--admin", "priya", "--rep", "dana"]

    first = json.loads(caselore("setup", *flags, "--json").stdout)
    again = caselore("setup", *flags, "--rep", "lee", "--question", "How long does a refund take?")

    assert first["ingest"]["added"] == 5 and first["answer"]["answered"]
    assert {hit.doc_id: hit.audience for hit in Caselore(home).search("kiosk", k=2)} == {
        "help-centre/kiosk.md": "public",
        "tickets:ticket:1": "internal",
    }
    with serving(home) as server:
        people = [server.client(key["key"]).get("/v1/me").json() for key in first["keys"]]
    assert [(me["user"], me["role"]) for me in people] == [("priya", "admin"), ("dana", "rep")]
    assert "5 unchanged" in again.stdout and "five working days" in again.stdout
    assert again.stdout.count("cl_") == 1 and "dana has a key already" in again.stderr
    assert f"caselore serve --home {home}" in again.stdout


def test_prompts_take_a_dragged_folder_and_ask_again_after_a_mistake(folders, home, monkeypatch):
    monkeypatch.setattr(guided, "_is_interactive", lambda: True)
    dragged = str(folders[0]).replace(" ", "\\ ") + " "
    typed = ["no-such-folder", "n", dragged, "", "", "", "", "priya/x", "priya", "dana, lee"]

    done = caselore("setup", typed="\n".join(typed) + "\n")

    assert done.exit_code == 0 and "does not exist" in done.stderr
    assert [(s["name"], s["audience"]) for s in Caselore(home).sources()] == [
        ("help-centre", "internal")
    ]
    assert done.stdout.count("cl_") == 3


def test_a_mistake_is_explained_before_anything_is_stored(folders, home, kb):
    with pytest.raises(CaseloreError, match="--public or --internal"):
        caselore("setup", "--no-input")
    with pytest.raises(CaseloreError, match="A key's name"):
        caselore("setup", "--public", folders[0], "--admin", "priya", "--rep", "a/b")
    assert Caselore(home).sources() == []

    with pytest.raises(CaseloreError, match="No document could be read"):
        caselore("setup", "--internal", kb, "--admin", "priya")
    with pytest.raises(CaseloreError, match="which is not public"):
        caselore("setup", "--public", kb)
    assert "priya" not in caselore("keys", "list").stdout


@pytest.fixture
def hosted(monkeypatch):
    """OpenAI's address, in a process that fails rather than connect to it."""

    def on_this_machine(settings, *rest):
        assert settings.is_local
        return endpoint_for(settings, *rest)

    monkeypatch.setattr("caselore.models.llm.endpoint_for", on_this_machine)
    return "https://api.openai.com/v1"


def stored_model(home):
    return tomllib.loads((home / "caselore.toml").read_text()).get("llm", {})


def test_a_provider_is_named_with_what_it_gets_and_its_key_is_never_stored(
    folders, home, hosted, monkeypatch
):
    monkeypatch.setenv("CASELORE_LLM_API_KEY", "the-secret-key")
    with scripted_llm() as llm:
        flags = ["--provider", "ollama", "--llm", "m", "--llm-endpoint", f"{llm.url}/v1"]
        local = caselore("setup", "--public", folders[0], *flags, "--json")
    assert json.loads(local.stdout)["answer"]["method"] == "generated"
    assert "none off this machine" in local.stderr
    assert stored_model(home)["concurrent_requests"] == 2
    assert not files_holding(home, "the-secret-key")

    monkeypatch.delenv("CASELORE_LLM_API_KEY")
    remote = caselore("setup", "--provider", "openai", "--llm", "m", "--json")
    done = json.loads(remote.stdout)
    assert "will leave this machine for api.openai.com" in remote.stderr
    assert stored_model(home) == done["llm"] == {"model": "m", "endpoint": hosted}
    assert done["answer"]["llm"] is None  # without a key, nothing was sent
    assert done["next"][:2] == [
        "export CASELORE_LLM_API_KEY=...",
        f"caselore llm check --home {home}",
    ]

    assert json.loads(caselore("setup", "--provider", "none", "--json").stdout)["llm"] is None
    assert stored_model(home) == {}


def test_a_hosted_model_is_used_only_after_a_yes(folders, home, hosted, monkeypatch):
    monkeypatch.setattr(guided, "_is_interactive", lambda: True)
    flags = ["--public", folders[0], "--admin", "priya", "--question", "Refunds?"]

    declined = caselore("setup", *flags, typed="gpt\nOpenAI\nm\n\n\n")
    assert "Type one of" in declined.stderr and "will leave this machine" in declined.stdout
    assert stored_model(home) == {}

    caselore("setup", *flags, typed="openai\nm\ny\n")
    assert stored_model(home) == {"model": "m", "endpoint": hosted}
    assert "Which one" not in caselore("setup", *flags).stdout


def test_a_provider_alone_is_asked_for_its_model(folders, home, hosted, monkeypatch):
    monkeypatch.setattr(guided, "_is_interactive", lambda: True)
    flags = ["--public", folders[0], "--admin", "priya", "--question", "Refunds?"]

    done = caselore("setup", *flags, "--provider", "openai", typed="m\n")

    assert stored_model(home) == {"model": "m", "endpoint": hosted}
    assert "not set yet, so the first answer is quoted" in done.stderr


def test_ollamas_cloud_is_not_called_local():
    assert "will leave" in what_leaves(chosen_model("ollama", "big:120b-cloud", None))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--provider", "azure", "--llm", "m"], "need --llm-endpoint"),
        (["--provider", "openai"], "Name the model"),
        (["--llm", "m", "--llm-endpoint", "llm.example/v1"], "starts with http"),
        (["--llm", "m", "--llm-endpoint", "https://llm.example/v1?key=abc"], "never stored"),
        (["--llm", "m", "--llm-endpoint", "https://ann:abc@llm.example/v1"], "never stored"),
        (["--provider", "openai", "--llm", "sk-" + "a" * 40], "never stored"),
    ],
)
def test_a_model_that_is_named_wrongly_stores_nothing(folders, home, flags, message):
    with pytest.raises(CaseloreError, match=message):
        caselore("setup", "--public", folders[0], *flags)
    assert not home.exists()


class Reached(Exception):
    """The demo got as far as ingesting, into the home that this holds."""


@pytest.mark.parametrize("form", ["before", "after", "variable", "in use"])
def test_the_demo_uses_a_new_folder_that_is_named_but_never_a_teams_home(
    small, home, tmp_path, monkeypatch, form
):
    def ingest(lore, *_, **__):
        raise Reached(lore.home)

    new, cache = tmp_path / "new", tmp_path / "cache"
    monkeypatch.setenv("CASELORE_CACHE", str(cache))
    monkeypatch.setenv("PREFECT_API_URL", "")  # the demo sets it, and this puts it back
    monkeypatch.setattr(Caselore, "ingest", ingest)
    arguments, expected = {
        "before": (["--home", new, "demo"], new),
        "after": (["demo", "--home", new], new),
        "variable": (["demo"], cache / "demo" / "home"),
        "in use": (["demo", "--home", home], cache / "demo" / "home"),
    }[form]

    with pytest.raises(Reached) as reached:
        caselore(*arguments)

    assert reached.value.args == (expected,)
    assert small.status()["documents"] == 4
