"""How well the verifier's score agrees with people's ratings of faithfulness.

    python benchmarks/faithfulness.py SAMPLES.jsonl

Each line holds `question`, `contexts`, `response` and `faithfulness` (1 to 4), as in MTRAG.
"""

import argparse
import hashlib
import json
from pathlib import Path
from statistics import mean

from scipy.stats import mannwhitneyu

from caselore.answer.verify.sentences import verify
from caselore.core.records import Hit
from caselore.core.settings.answering import AnswerSettings
from caselore.models.cross_encoder import load_cross_encoder


def is_held_out(sample_id: str) -> bool:
    """The rules for lead-ins, conditions and numbers were written without reading these."""
    return hashlib.sha256(sample_id.split("<::>")[0].encode()).digest()[0] % 2 == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--held-out", action="store_true", help="only the held-out conversations")
    given = parser.parse_args()
    rows = [json.loads(line) for line in given.samples.read_bytes().splitlines()]
    rows = [row for row in rows if is_held_out(row["_id"]) or not given.held_out]
    for label, model in (("wording alone", None), ("with NLI", AnswerSettings().verifier)):
        good, bad = [], []
        for row in rows:
            if 2 < row["faithfulness"] < 4:
                continue
            sources = [
                Hit(doc_id=c["_id"], chunk_id="", title=c.get("title") or "", text=c["text"])
                for c in row["contexts"]
            ]
            nli = load_cross_encoder(model) if model else None
            verdict = verify(row["response"], row["question"], sources, nli)
            (good if row["faithfulness"] == 4 else bad).append(verdict)
        wins = mannwhitneyu([v.score for v in good], [v.score for v in bad]).statistic
        print(
            f"{label}: AUC {wins / len(good) / len(bad):.3f}; accepted "
            f"{mean(v.holds for v in good):.0%} of {len(good)} answers rated 4 and "
            f"{mean(v.holds for v in bad):.0%} of {len(bad)} rated 2 or less; "
            f"restored a condition in {mean(v.restored > 0 for v in good if v.holds):.0%} of the "
            "accepted"
        )


if __name__ == "__main__":
    main()
