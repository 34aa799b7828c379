import pytest

from caselore import Caselore, CaseloreError, RefusedError
from caselore.core.documents import Block, Document, Problem, Reading
from caselore.core.errors import UsageError
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.sources.protocol import Fetched, Gone, Source

from support.homes import files_holding
from support.operations import passages, stored_text

ADDRESS = "jo@customer.example"


class Careless(Source):
    """A team's own source, which knows nothing of redaction."""

    class Options(SourceSettings):
        articles: int = 1

    default_audience = "public"

    def changes(self, known, cursor):
        kinds = ["ticket"] * 3 + ["article"] * self.options.articles
        for number, kind in enumerate(kinds):
            blocks = (Block("paragraph", f"Write to {ADDRESS if kind == 'ticket' else 'us'}."),)
            document = Document(
                doc_id=f"{self.name}:{number}", source="", title=kind, blocks=blocks, kind=kind
            )
            warnings = (Problem("row", f"{ADDRESS} has no date."),)
            yield Fetched(str(number), "1", Reading(documents=(document,), warnings=warnings))
        yield Reading(failed=(Problem("row", f"{ADDRESS} is no status."),))
        yield from map(Gone, known.keys() - set(map(str, range(len(kinds)))))


@pytest.fixture
def careless(monkeypatch):
    monkeypatch.setattr("support.homes.Careless", Careless, raising=False)
    return "support.homes:Careless"


def test_a_teams_own_source_is_redacted_and_guarded_like_any_other(home, careless):
    lore = Caselore(home)
    lore.add_source("own", "https://example.com", type=careless)
    assert lore.ingest().failed[0].reason == "[EMAIL] is no status."
    found = passages(home)
    assert (found["own:0"].text, found["own:0"].audience) == ("Write to [EMAIL].", "internal")
    assert found["own:3"].audience == "public"
    assert not files_holding(home, ADDRESS)
    assert ADDRESS not in stored_text(home)
    with pytest.raises(RefusedError, match="1 of the 1 articles"):
        Caselore(home, settings={"sources": {"own": {"articles": 0}}}).ingest()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"type": "zendsk"}, "use .*zendesk.* or module:Class"),
        ({"type": "no_such_module:Kind"}, "cannot be loaded"),
        ({"audiance": "internal"}, "Unknown setting sources.new.audiance; use one of: type"),
        ({"auth": "password"}, "sources.new.auth is wrong"),
        ({"auth": "token"}, "needs a url that starts with https"),
    ],
)
def test_wrong_settings_are_named_and_not_stored(home, settings, message):
    with pytest.raises(CaseloreError, match=message):
        Caselore(home).add_source("new", "http://example.com", **settings)
    assert Caselore(home).sources() == []


def test_misspelt_key_stops_a_run_of_any_source(home, tmp_path):
    home.mkdir(exist_ok=True)
    (home / "caselore.toml").write_text('[sources.a]\naudiance = "internal"\n[sources.b]\n')
    with pytest.raises(CaseloreError, match=r"sources\.a\.audiance"):
        Caselore(home).ingest(name="b")


def test_type_is_told_from_the_address_and_only_a_helpdesk_lists_its_keys(home, tmp_path):
    lore = Caselore(home)
    (tmp_path / "kb").mkdir()
    places = {
        "zendesk": "https://acme.zendesk.com/",
        "sitemap": "https://acme.zendesk.com.example.com",
        "files": tmp_path / "kb",
    }
    for kind, where in places.items():
        added = lore.add_source(kind, where)
        assert (added["type"], added["where"]) == (kind, str(where))
        assert ("tickets_per_run" in added) == (kind == "zendesk")
    with pytest.raises(UsageError, match="There is a source named files"):
        lore.add_source("files", tmp_path / "kb")


def test_warnings_about_an_erased_document_do_not_come_back_with_a_reread(home, careless):
    lore = Caselore(home)
    lore.add_source("own", "https://example.com", type=careless)
    assert len(lore.ingest().warnings) == 4
    lore.forget("own:0")
    assert len(lore.ingest(reread=True).warnings) == 3
