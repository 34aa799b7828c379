"""The geometry of the report's line charts. The template draws them as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 640, 260
LEFT, RIGHT, TOP, BOTTOM = 44, 604, 12, 216
_MOST_LABELS = 10


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str
    value: float


@dataclass(frozen=True)
class Chart:
    lines: dict[str, list[Point]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, float]]


def line_chart(labels: Sequence[str], series: Mapping[str, Sequence[float | None]]) -> Chart:
    """Scores between 0 and 1, on an axis that starts just under the lowest."""
    known = [value for values in series.values() for value in values if value is not None]
    top = min(10, math.floor(max(known) * 10) + 1)
    bottom = max(0, min(math.floor(min(known) * 10), top - 2))

    def x(place: int) -> float:
        return round(LEFT + 12 + (RIGHT - LEFT - 12) * place / max(len(labels) - 1, 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value * 10 - bottom) / (top - bottom), 1)

    lines = {
        name: [Point(x(n), y(v), labels[n], v) for n, v in enumerate(values) if v is not None]
        for name, values in series.items()
    }
    every = math.ceil(len(labels) / _MOST_LABELS)
    return Chart(
        lines,
        x_ticks=[(x(place), labels[place]) for place in range(0, len(labels), every)],
        y_ticks=[(y(tenth / 10), tenth / 10) for tenth in range(bottom, top + 1)],
    )
