"""How a run's steps are carried out: directly, or as the tasks of a recorded flow."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from caselore.core.errors import CaseloreError
from caselore.core.settings import Settings

Result = TypeVar("Result")


class RunStep(Protocol):
    """A step takes no arguments, so none of the team's text becomes a recorded parameter."""

    def __call__(self, name: str, work: Callable[[], Result]) -> Result: ...


def run_directly(name: str, work: Callable[[], Result]) -> Result:
    return work()


def wants_flow(settings: Settings) -> bool:
    """Whether a Prefect server is configured, so that every run is to be recorded there."""
    return configured_server(settings) is not None


def configured_server(settings: Settings) -> str | None:
    """The address of the team's Prefect API, found without loading Prefect."""
    if address := settings.ingest.prefect_url or os.environ.get("PREFECT_API_URL"):
        return address
    if "PREFECT_API_URL" in os.environ:  # set to nothing, which overrides a profile
        return None
    folder = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    file = Path(os.environ.get("PREFECT_PROFILES_PATH") or folder / "profiles.toml")
    try:
        stored = tomllib.loads(file.expanduser().read_text(encoding="utf-8"))
    except (OSError, ValueError, RuntimeError):  # Prefect, too, carries on without its profiles
        return None
    active = os.environ.get("PREFECT_PROFILE") or stored.get("active")
    return stored.get("profiles", {}).get(active, {}).get("PREFECT_API_URL") or None


def text_free(error: BaseException) -> str:
    """What may be said of an error to another system: its message can quote the team's text."""
    if summary := getattr(error, "summary", None):
        return str(summary)
    kind = error.code if isinstance(error, CaseloreError) else type(error).__name__
    return f"The run stopped ({kind}). The reason is in its output and in `caselore status`."
