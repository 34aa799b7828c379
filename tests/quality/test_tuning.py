import pytest

from caselore import Caselore, CaseloreError
from caselore.eval.bench import Bench
from caselore.eval.tune import rerank_candidates, scored

from support.homes import run, write_lines
from support.quality import QUESTIONS, parts_manual, small_home

pytestmark = pytest.mark.slow


@pytest.fixture
def manual(home, tmp_path):
    """Questions on a parts manual, in a home that leans on vectors."""
    corpus, questions = parts_manual()
    Caselore(home).ingest(write_lines(tmp_path / "manual.jsonl", corpus))
    with (home / "caselore.toml").open("a") as file:
        file.write("\n# Our own choices\n[search]\nvector_weight = 0.9  # chosen by Ann\n")
    return write_lines(tmp_path / "questions.jsonl", questions)


def test_tuning_finds_that_keywords_win_and_apply_keeps_comments(manual, home):
    lore, before = Caselore(home), (home / "caselore.toml").read_text()
    advice = lore.tune(manual, rerank=False)
    assert advice.recommended
    assert advice.gain.low > 0.06
    assert (home / "caselore.toml").read_text() == before
    assert "Written to caselore.toml" in run("tune", manual, "--no-rerank", "--apply").stdout
    after = (home / "caselore.toml").read_text()
    assert "# Our own choices" in after
    assert "# chosen by Ann" in after
    again = Caselore(home).tune(manual, rerank=False)
    assert again.baseline == pytest.approx(advice.baseline + advice.gain.mean, abs=0.02)
    assert not again.recommended


def test_apply_says_when_a_variable_hides_what_it_wrote(manual, home, monkeypatch):
    monkeypatch.setenv("CASELORE_SEARCH__VECTOR_WEIGHT", "1")
    notes = Caselore(home).tune(manual, rerank=False, apply=True).notes
    assert any("overrides search.vector_weight" in note for note in notes)


def test_a_gain_within_the_noise_changes_no_search_setting(lore):
    tuning = lore.tune(QUESTIONS, rerank=False, apply=True)
    assert tuning.gain.low <= 0
    assert "[search]" not in (lore.home / "caselore.toml").read_text()


def test_the_reranker_for_short_questions_is_scored_as_search_would_run_it(lore):
    questions = lore.labels(QUESTIONS).answerable[8:24]
    search = lore._context.settings.search.model_copy(update={"rerank_depth": 3})
    settings = lore._context.settings.model_copy(update={"search": search})
    bench = Bench(lore._context.knowledge, str)
    candidates = list(rerank_candidates(bench, questions, settings))
    assert len({candidate.scores.tobytes() for candidate in candidates}) > 2
    for candidate in candidates:
        really = scored(bench, questions, candidate.settings, "")
        assert candidate.scores.tolist() == really.scores.tolist()


def test_another_chunk_size_is_tried_aside_without_reading_the_sources(home, kb, tmp_path):
    long = {
        "long.md": "# Care\n\n" + " ".join(f"Step {n} is to wipe shelf {n}." for n in range(30))
    }
    lore = small_home(home, kb, long)
    (kb / "long.md").unlink()
    questions = write_lines(tmp_path / "q.jsonl", [{"text": "shelf", "relevant": ["Care"]}])
    live, plain = lore.status(), lore.tune(questions, rerank=False)
    tuning = lore.tune(questions, rerank=False, chunk_tokens=[48])
    assert tuning.candidates == 2 * plain.candidates
    assert "too few questions" in tuning.verdict[1]
    (trial,) = (home / "cache" / "trials").iterdir()
    assert Caselore(trial).status()["chunks"] > live["chunks"]
    assert lore.status()["snapshot"] == live["snapshot"]


@pytest.mark.parametrize(
    ("options", "message"), [({"error_rate": 5}, "between 0 and 1"), ({"chunk_tokens": [4]}, "32")]
)
def test_senseless_options_are_refused(home, options, message):
    with pytest.raises(CaseloreError, match=message):
        Caselore(home).tune(**options)
