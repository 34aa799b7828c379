"""Documents that were erased or made internal. This list outranks every snapshot."""

from dataclasses import dataclass, fields
from typing import Self

from caselore.core.files import read_state, write_state
from caselore.core.home import Home


@dataclass(frozen=True)
class Withdrawals:
    erased: frozenset[str] = frozenset()
    erased_texts: frozenset[str] = frozenset()  # digests, so that renaming brings nothing back
    internal: frozenset[str] = frozenset()

    @classmethod
    def load(cls, home: Home) -> Self:
        return cls(**{k: frozenset(ids) for k, ids in read_state(home.withdrawn_file).items()})

    def save(self, home: Home) -> None:
        """Store the list. The caller holds the ingest lock."""
        lists = {field.name: sorted(getattr(self, field.name)) for field in fields(self)}
        write_state(home.withdrawn_file, lists)
