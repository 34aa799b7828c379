"""How a run's steps are carried out: directly, or as the tasks of a recorded flow."""

from collections.abc import Callable
from typing import Protocol, TypeVar

Result = TypeVar("Result")


class RunStep(Protocol):
    """A step takes no arguments, so none of the team's text becomes a recorded parameter."""

    def __call__(self, name: str, work: Callable[[], Result]) -> Result: ...


def run_directly(name: str, work: Callable[[], Result]) -> Result:
    return work()
