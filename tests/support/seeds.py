import pytest


def seeds(numbers, always=1):
    """A property test's seeds. `make test` runs the first few, and `make test-release` the rest."""
    rest = (pytest.param(number, marks=pytest.mark.release) for number in numbers[always:])
    return [*numbers[:always], *rest]
