"""The speed ratios as a bar chart on a logarithmic scale."""

import html
import math
from collections.abc import Sequence

from benchmarks.speed.measuring import Figure

_LEFT, _PER_DECADE, _ROW = 450, 130, 24


def draw_chart(figures: Sequence[Figure]) -> str:
    timed = [f for f in figures if f.baseline is not None and f.unit in ("s", "ms")]
    height = _ROW * len(timed) + 64

    def across(ratio: float) -> float:
        return round(_LEFT + _PER_DECADE * math.log10(ratio), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 {height}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="880" height="{height}" fill="white"/>',
        '<text x="12" y="22" font-weight="bold">Times as fast as the baseline '
        "(log scale; a black mark is the target)</text>",
    ]
    for number, figure in enumerate(timed):
        top, end = 44 + _ROW * number, across(figure.ratio)
        colour = "#2f7d6d" if figure.ratio >= (figure.target or 1) else "#c9772b"
        mark = across(figure.target or 1)
        parts += [
            f'<text x="12" y="{top + 12}">{html.escape(figure.name)}</text>',
            f'<rect x="{min(end, _LEFT)}" y="{top}" width="{abs(end - _LEFT):.1f}" height="15" '
            f'fill="{colour}"/>',
            f'<text x="{max(end, mark) + 8}" y="{top + 12}">{figure.ratio:.3g}×</text>',
        ]
        if figure.target:
            parts.append(f'<rect x="{mark - 1}" y="{top - 3}" width="2" height="21"/>')
    return "\n".join([*parts, "</svg>\n"])
