"""Caselore answers support questions from a help centre and past tickets.

The names in `__all__` are the public Python API. Every sub-package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from caselore.core.privacy import switch_off_telemetry

if TYPE_CHECKING:
    from caselore.api import Caselore
    from caselore.core.errors import CaseloreError, RefusedError
    from caselore.core.records import Answer, Hit

__all__ = ["Answer", "Caselore", "CaseloreError", "Hit", "RefusedError"]

_MODULES = {
    "Answer": "caselore.core.records",
    "Caselore": "caselore.api",
    "CaseloreError": "caselore.core.errors",
    "Hit": "caselore.core.records",
    "RefusedError": "caselore.core.errors",
}

# This file runs before every sub-package, so also before any library that reads these switches.
switch_off_telemetry()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'caselore' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
