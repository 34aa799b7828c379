"""The fitted numbers of answering. `python -m benchmarks.answers.fit` writes weights.json."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from caselore.core.vectors import Floats

Features = Mapping[str, ArrayLike]


@cache
def weights() -> dict[str, dict[str, float]]:
    """Each model's weight for each of its features."""
    return dict(json.loads(files(__package__).joinpath("weights.json").read_bytes()))


def logits(model: str, features: Features) -> Floats:
    weighted = (weight * np.asarray(features[name]) for name, weight in weights()[model].items())
    return np.asarray(sum(weighted), np.float32)


def softmax(values: Floats) -> Floats:
    odds = np.exp(values - values.max())
    return np.asarray(odds / odds.sum(), np.float32)


def chance(model: str, features: Features) -> float:
    """A logistic model's probability."""
    return float(1 / (1 + np.exp(-np.clip(logits(model, features), -30, 30))))
