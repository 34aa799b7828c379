"""What tuning found. `Tuning.to_dict` is the public, stable form."""

from dataclasses import dataclass
from typing import Any

from caselore.datasets.labelled.questions import Unmatched
from caselore.eval.results import Record
from caselore.eval.statistics import Interval

Changes = dict[str, Any]  # by a setting's name, such as "search.rerank"; None unsets it


@dataclass(frozen=True)
class Outcomes:
    """What comes of a threshold for declining."""

    answered: float  # the share of the answerable questions
    error_rate: float  # the share of the answers that lack a right source


@dataclass(frozen=True, kw_only=True)
class Calibration:
    target: float
    threshold: float | None  # None: keep the one in use
    before: Outcomes
    after: Outcomes | None  # on questions that the threshold was not chosen on
    verdict: str


@dataclass(frozen=True, kw_only=True)
class Tuning(Record):
    dataset: str
    questions: int
    candidates: int
    baseline: float  # nDCG@10 of the settings in use
    gain: Interval  # on questions that the settings were not chosen on
    p_value: float
    best: Changes  # the best search settings found, whether or not they are recommended
    recommended: bool
    calibration: Calibration
    changes: Changes  # all that `apply` writes
    verdict: list[str]
    unmatched: list[Unmatched]
    left_out: int
    notes: list[str]
    applied: bool = False
