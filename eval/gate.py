"""The quality gate: a new snapshot must find what the live one finds."""

from pathlib import Path

from caselore.core.errors import RefusedError
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.retrieval.pointer import Pointer


class GateRefusedError(RefusedError):
    """The message names the questions that broke. `summary` holds none of the team's text."""

    def __init__(self, summary: str, details: str = "") -> None:
        super().__init__(f"{summary}\n{details}".strip())
        self.summary = summary


def check_gate(
    home: Home, settings: Settings, folder: Path, *, override: bool, removals_meant: bool = False
) -> None:
    """Refuse the written, unpublished snapshot in `folder` if recall has fallen too far."""
    quality = settings.quality
    if override or not (quality.gate and quality.dataset) or Pointer.load(home).live is None:
        return
    from caselore.eval.regression import find_regression

    if regression := find_regression(home, settings, folder, removals_meant=removals_meant):
        raise GateRefusedError(regression.summary, regression.details)
