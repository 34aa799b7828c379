import json
import shutil

import pytest

from caselore import Caselore, CaseloreError, RefusedError

from support.homes import DEMO, run
from support.quality import QUESTIONS, editable_demo

pytestmark = pytest.mark.slow

KEY_ARTICLES = ("payroll/export.md", "clock/geofence.md", "rota/swap-shifts.md")


@pytest.fixture(scope="module")
def synced(built_demo_home, tmp_path_factory):
    """A moved source is read again in full, so the tests share one move."""
    place = tmp_path_factory.mktemp("gate")
    editable_demo(shutil.copytree(built_demo_home, place / "home"), place)
    Caselore(place / "home").ingest()
    return place


@pytest.fixture
def articles(synced, home):
    shutil.copytree(synced / "home", home)
    shutil.rmtree(synced / "articles")
    return shutil.copytree(DEMO / "articles", synced / "articles")


def gated(home, dataset="mined", **more):
    return Caselore(home, settings={"quality": {"dataset": str(dataset), **more}})


def garble(articles):
    for name in KEY_ARTICLES:
        text = (articles / name).read_text()
        (articles / name).write_text(text.encode("ascii", "ignore").hex(" ", 4)[:600])


def test_garbled_articles_are_kept_out_with_exit_4_until_the_flag_is_given(
    articles, home, monkeypatch
):
    monkeypatch.setenv("CASELORE_QUALITY__DATASET", str(QUESTIONS))
    lore = Caselore(home)
    live = lore.status()["snapshot"]
    garble(articles)
    message = run("ingest", code=4).stderr
    assert "q011: “FW-5101” wants help/payroll/export.md" in message
    assert "--skip-gate" in message
    assert lore.status()["snapshot"] == live
    assert lore.ingest(skip_gate=True).published


def test_mined_labels_guard_too_and_the_summary_holds_no_question(articles, home):
    garble(articles)
    with pytest.raises(RefusedError, match="tickets:ticket:") as refusal:
        gated(home).ingest()
    assert "would fall" in refusal.value.summary
    assert "ticket" not in refusal.value.summary
    assert gated(home, gate_tolerance=0.9).ingest().published


def test_renaming_and_editing_articles_passes(articles, home):
    for name in KEY_ARTICLES:
        (articles / name).rename(articles / name.replace("/", "-"))
    with (articles / "payroll-export.md").open("a") as file:
        file.write("\nExports are kept for a year.\n")
    assert gated(home, QUESTIONS).ingest().published


@pytest.mark.parametrize("confirmed_by", ["waiting", "flag"])
def test_a_removed_article_is_queried_but_does_not_jam_the_gate(articles, home, confirmed_by):
    lore = gated(home, QUESTIONS)
    (articles / KEY_ARTICLES[0]).unlink()
    with pytest.raises(RefusedError, match=r"export\.md \(removed\)"):
        lore.ingest()
    if confirmed_by == "waiting":
        state = json.loads((home / "gate.json").read_text())
        state["missing_since"] = dict.fromkeys(state["missing_since"], "2020-01-01T00:00:00Z")
        (home / "gate.json").write_text(json.dumps(state))
    assert lore.ingest(allow_removals=confirmed_by == "flag").published
    (articles / "new.md").write_text("# Opening hours\n\nSupport answers from nine to five.")
    assert lore.ingest().published


def test_a_labelled_set_that_has_gone_stops_the_ingest(articles, home):
    garble(articles)
    with pytest.raises(CaseloreError, match=r"correct quality\.dataset"):
        gated(home, "gone.csv").ingest()
