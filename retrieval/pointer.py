"""Which snapshot is live. Replacing this one file publishes, or rolls back."""

from dataclasses import asdict, dataclass
from typing import Self

from caselore.core.errors import DamagedError
from caselore.core.files import read_state, write_state
from caselore.core.home import Home


@dataclass(frozen=True)
class Pointer:
    snapshots: tuple[str, ...] = ()  # the live one, then the kept ones, newest first
    held: bool = False  # after a rollback, scheduled runs do not publish

    @property
    def live(self) -> str | None:
        return self.snapshots[0] if self.snapshots else None

    @classmethod
    def load(cls, home: Home) -> Self:
        state = read_state(home.pointer_file)
        # A pointer is written before the first snapshot arrives, so it is looked for again.
        if not state and any(home.snapshots.glob("*")) and not home.pointer_file.exists():
            raise DamagedError(f"{home.pointer_file} is missing")
        return cls(tuple(state.get("snapshots", ())), state.get("held", False))

    def save(self, home: Home) -> None:
        """Switch atomically. The caller holds the ingest lock."""
        if self.held:
            home.mark("hold")  # for the repair of a pointer that is lost
        write_state(home.pointer_file, asdict(self))
        if not self.held:
            home.unmark("hold")
