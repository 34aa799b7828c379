"""Fits the weights: python -m benchmarks.answers.fit DATA HOMES [--write] [--ablate].

A model's first line scores each set with weights that were fitted on the others. Thresholds are
then chosen on all the fitted sets. The tickets that are graded blind are left out altogether.
"""

import argparse
import json
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from benchmarks.answers.sets import FITTED, NEVER_FITTED, Case, load, says, trigrams
from benchmarks.public_sets import PublicSet
from caselore import Caselore
from caselore.answer.question import Asked
from caselore.answer.quoting.excerpt import Reading, select
from caselore.answer.quoting.passages import Passage
from caselore.answer.ranking.confidence import confidence_features
from caselore.answer.ranking.rank import Candidate, rank_documents, reranked
from caselore.answer.ranking.weights import weights
from caselore.retrieval.knowledge import Scope
from caselore.retrieval.query import Query

Weights = dict[str, float]
WEIGHTS_FILE = Path(__file__).parents[2] / "answer" / "ranking" / "weights.json"
PENALTY = 0.002
MASKED_EVERY = 8  # questions; hiding the right articles makes a near miss
OFF_TOPIC = 15  # questions from each other set
FAQS = ("stackfaq", "techqa-answers")  # no banking question is about these
OFF_TOPIC_DECLINED = 0.94
RIGHT_WHEN_SURE = 0.825  # with the near misses that masking adds, and so about 0.86 without


@dataclass
class Row:
    """One choice among options, or one yes or no."""

    features: dict[str, np.ndarray]
    targets: list[np.ndarray]  # each is a mask, of which some option is wanted


@dataclass
class Quoted:
    row: Row
    case: Case
    reading: Reading


class Home:
    def __init__(self, lore: Caselore, cases: list[Case]) -> None:
        self.knowledge, self.settings = lore._context.knowledge, lore._context.settings
        single = [case for case in cases if len(case.requests) < 2 and not case.is_graded]
        self.cases = single + [replace(c, text=c.reworded) for c in single if c.reworded]
        self.asked = [self.ask(case) for case in self.cases]
        self.covered = [(c, a) for c, a in zip(self.cases, self.asked, strict=True) if c.right]

    def ask(self, case: Case) -> Asked:
        return Asked(Query.prepare(case.text, self.knowledge.snapshot, str, case.history))

    def ranked(self, asked: Asked) -> list[Candidate]:
        return rank_documents(self.knowledge, asked, self.settings, Scope())

    def reranked(self, asked: Asked, candidates: list[Candidate]) -> list[Candidate]:
        search = self.settings.search.model_copy(update={"rerank": True})
        return reranked(
            self.knowledge, asked, candidates, self.settings.model_copy(update={"search": search})
        )

    def verdict(self, asked: Asked, candidates: list[Candidate], is_yes: bool) -> Row:
        features = confidence_features(self.knowledge, asked, candidates)
        return Row(
            {n: np.array([v, 0]) for n, v in features.items()}, [np.array([is_yes, not is_yes])]
        )

    def quoted(self, case: Case, asked: Asked, candidates: list[Candidate]) -> Quoted | None:
        for candidate in (c for c in candidates if c.hit.doc_id in case.right):
            reading = Reading(self.knowledge, asked, candidate.number)
            if case.is_held_by("\n".join(passage.text for passage in reading.passages)):
                row = Row(reading.features, _wanted(case, reading.passages))
                return Quoted(row, case, reading)
        return None


def _wanted(case: Case, passages: list[Passage]) -> list[np.ndarray]:
    if case.must:
        masks = [np.array([says(p.text, phrases) for p in passages]) for phrases in case.must]
        return [mask for mask in masks if mask.any()]
    held = np.array([len(trigrams(case.reference) & trigrams(p.text)) for p in passages])
    return [np.arange(len(held)) == n for n in np.flatnonzero(held >= 0.5 * held.max())[:3]]


def choice(case: Case, candidates: list[Candidate]) -> Row:
    features = {n: np.array([c.features[n] for c in candidates]) for n in candidates[0].features}
    return Row(features, [np.array([c.hit.doc_id in case.right for c in candidates])])


def logits_of(features: dict[str, np.ndarray], fitted: Weights) -> np.ndarray:
    return np.asarray(sum(weight * features[name] for name, weight in fitted.items()))


def fit(sets: Iterable[Sequence[Row]], names: Sequence[str], penalty: float = PENALTY) -> Weights:
    """Softmax regression in which every set counts alike, whatever its size."""
    usable = [[r for r in rows if r.targets and all(t.any() for t in r.targets)] for rows in sets]
    usable = [rows for rows in usable if rows]
    items = [
        (
            np.column_stack([r.features[n] for n in names]),
            t,
            1 / len(r.targets) / len(rows) / len(usable),
        )
        for rows in usable
        for r in rows
        for t in r.targets
    ]
    x, wanted = np.vstack([i[0] for i in items]), np.concatenate([i[1] for i in items])
    share, sizes = np.array([i[2] for i in items]), [len(i[1]) for i in items]
    starts, group = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(items)), sizes)

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.einsum("ij,j->i", x, w)
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[group]) + 1e-300
        every, good = np.add.reduceat(odds, starts), np.add.reduceat(odds * wanted, starts)
        slope = share[group] * odds * (1 / every[group] - wanted / good[group])
        return share @ np.log(every / good) + penalty * w @ w / 2, np.einsum(
            "i,ij->j", slope, x
        ) + penalty * w

    found = minimize(
        loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", options={"ftol": 1e-6}
    ).x
    return {name: round(float(weight), 3) for name, weight in zip(names, found, strict=True)}


def left_out(
    rows: dict[str, list[Row]], names: Sequence[str], penalty: float
) -> dict[str, Weights]:
    """For each set, the weights fitted on the others."""
    return {
        s: fit((rows[o] for o in rows if o not in (s, *NEVER_FITTED)), names, penalty) for s in rows
    }


def first_right(rows: Sequence[Row], fitted: Weights) -> float:
    return float(np.mean([r.targets[0][logits_of(r.features, fitted).argmax()] for r in rows]))


def chances(rows: Sequence[Row], fitted: Weights) -> tuple[np.ndarray, np.ndarray]:
    found = [expit(logits_of(row.features, fitted)[0]) for row in rows]
    return np.array(found), np.array([row.targets[0][0] for row in rows])


def auc(rows: Sequence[Row], fitted: Weights) -> float:
    return float(roc_auc_score(*chances(rows, fitted)[::-1]))


def excerpts(quoted: Sequence[Quoted], fitted: Weights) -> tuple[np.ndarray, ...]:
    """For each excerpt: whether it holds the point, and its length."""
    found = []
    for q in quoted:
        odds = logits_of(q.row.features, fitted)
        excerpt = select(
            q.reading, softmax(odds if "logit" in fitted else odds - q.reading.penalties)
        )
        text = "\n".join(passage.text for passage in excerpt.passages)
        holds = q.case.is_held_by(text) and not says(text, q.case.must_not)
        found.append((holds, len(text.split())))
    return tuple(np.array(found).T)


class Fitter:
    def __init__(self, data: Path, folder: Path, *, ablate: bool) -> None:
        self.data, self.folder, self.ablate = data, folder, ablate
        self.homes = {s: Home(*load(s, data, folder)) for s in (*FITTED, *NEVER_FITTED)}

    def model(
        self,
        name: str,
        rows: dict[str, list[Row]],
        score: Callable[[str, Weights], float],
        penalty: float = PENALTY,
    ) -> dict[str, Weights]:
        """Fit one model, print its held-out score, and return each set's held-out weights."""
        names = list(weights()[name])

        def report(label: str, kept: Sequence[str]) -> dict[str, Weights]:
            held_out = left_out(rows, kept, penalty)
            scores = {s: score(s, fitted) for s, fitted in held_out.items()}
            each = "  ".join(f"{s[:9]} {value:.3f}" for s, value in scores.items())
            print(f"{label:<28}{np.mean(list(scores.values())):.3f}  {each}", flush=True)
            return held_out

        held_out = report(name, names)
        for dropped in names if self.ablate else ():
            if dropped not in ("bias", "logit"):
                report(f"  without {dropped}", [n for n in names if n != dropped])
        weights()[name] = fit((rows[s] for s in rows if s not in NEVER_FITTED), names, penalty)
        return held_out

    def articles(self) -> None:
        rows = {
            s: [choice(c, home.ranked(a)) for c, a in home.covered]
            for s, home in self.homes.items()
        }
        first = self.model("article", rows, lambda s, fitted: first_right(rows[s], fitted))
        print(
            " " * 28 + "  ".join(f"{first_right(own, {'search': 1}):.3f}" for own in rows.values()),
            "search alone",
        )
        for s, home in self.homes.items():
            rows[s] = [choice(c, home.reranked(a, home.ranked(a))) for c, a in home.covered]
            for row in rows[s]:
                row.features["logit"] = logits_of(row.features, first[s])
                row.features.setdefault("rerank", np.zeros_like(row.features["logit"]))
        self.model("reranked", rows, lambda s, fitted: first_right(rows[s], fitted))

    def topic(self) -> None:
        """A set's own covered questions, against those of the other sets and of a bank."""
        banking = [
            Case(query["text"], []) for query in PublicSet(self.data / "banking77").queries()
        ]
        homes, rows = self.homes | {s: self._faq(s) for s in FAQS}, {}
        for key, home in homes.items():
            foreign = [
                case
                for other, its in self.homes.items()
                for case in random.Random(0).sample(its.cases, OFF_TOPIC)
                if other != key and case.right and not case.history
            ]
            own = [(asked, True) for _, asked in home.covered[:100]]
            others = [
                (home.ask(case), False) for case in (banking[::3] if key in FAQS else foreign)
            ]
            rows[key] = [home.verdict(a, home.ranked(a), is_own) for a, is_own in own + others]
        self.model("topic", rows, lambda s, fitted: auc(rows[s], fitted), penalty=PENALTY / 6)
        found = {s: chances(own, weights()["topic"]) for s, own in rows.items()}
        least = max(np.quantile(p[~own], OFF_TOPIC_DECLINED) for p, own in map(found.get, FAQS))
        weights()["thresholds"]["topic"] = round(float(least), 3)
        for s, (p, own) in found.items():
            declined = (np.mean(p[some] < least) for some in (own, ~own))
            print("  {}: declines {:.0%} of its own, {:.0%} of others".format(s, *declined))

    def _faq(self, name: str) -> Home:
        source = PublicSet(self.data / name)
        queries = random.Random(1).sample(source.labelled_queries(), 100)
        return Home(source.ingested(self.folder), [Case(q["text"], [{name}]) for q in queries])

    def certainty(self) -> None:
        rows: dict[str, list[Row]] = {s: [] for s in self.homes}
        for key, home in self.homes.items():
            for n, (case, asked) in enumerate(zip(home.cases, home.asked, strict=True)):
                ranked = home.ranked(asked)
                masked = [c for c in ranked if c.hit.doc_id not in case.right]
                for found in [ranked, masked] if n % MASKED_EVERY == 0 and case.right else [ranked]:
                    rows[key].append(home.verdict(asked, found, found[0].hit.doc_id in case.right))
        held_out = self.model("right", rows, lambda s, fitted: auc(rows[s], fitted))
        found = {s: chances(rows[s], held_out[s]) for s in rows}
        least = next(
            t
            for t in np.arange(0.5, 1, 0.01)
            if np.mean([ok[p >= t].mean() for s, (p, ok) in found.items() if s in FITTED])
            >= RIGHT_WHEN_SURE
        )
        weights()["thresholds"]["sure"] = round(float(least), 2)
        for s, (p, ok) in found.items():
            print(f"  {s}: sure of {np.mean(p >= least):.0%}, right in {ok[p >= least].mean():.0%}")

    def excerpts(self) -> None:
        quoted = {}
        for key, home in self.homes.items():
            pairs = zip(home.cases, home.asked, strict=True)
            found = (home.quoted(c, a, home.ranked(a)) for c, a in pairs if c.must or c.reference)
            if own := [q for q in found if q]:
                quoted[key] = own
        rows = {s: [q.row for q in own] for s, own in quoted.items()}
        first = self.model("passage", rows, lambda s, w: excerpts(quoted[s], w)[0].mean())
        for s, own in quoted.items():
            for q in own:
                odds = logits_of(q.row.features, first[s]) - q.reading.penalties
                q.row.features = q.reading.reread(odds.astype(np.float32))
        held_out = self.model("reread", rows, lambda s, w: excerpts(quoted[s], w)[0].mean())
        for s, own in quoted.items():
            held, words = excerpts(own, held_out[s])
            share, median = held.mean(), np.median(words)
            print(f"  {s}: {share:.0%} of {len(own)} hold the point, in {median:.0f} words")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("homes", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--ablate", action="store_true")
    given = parser.parse_args()
    fitter = Fitter(given.data, given.homes, ablate=given.ablate)
    for stage in (fitter.articles, fitter.topic, fitter.certainty, fitter.excerpts):
        stage()
    if given.write:
        WEIGHTS_FILE.write_text(json.dumps(weights(), indent=2) + "\n")


if __name__ == "__main__":
    main()
