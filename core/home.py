"""Where a team's settings and data live."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from caselore.core.clock import timestamp
from caselore.core.errors import CaseloreError
from caselore.core.protections import END_LINE, has_lost_protection

Mark = Literal["hold", "state", "withdrawals", "keys"]

_EMPTY = "caselore.toml is missing or empty"
_CUT_SHORT = (
    "caselore.toml has lost its end, with a redaction rule or an internal source (if you meant "
    f"that, make `{END_LINE}` its last line)"
)


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls, given: str | os.PathLike[str] | None = None) -> Self:
        """The given folder, else CASELORE_HOME, else ./.caselore."""
        chosen = given or os.environ.get("CASELORE_HOME") or ".caselore"
        return cls(Path(chosen).expanduser().resolve())

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise CaseloreError(
                f"The home {self.path} cannot be created ({error.strerror}). "
                "Choose another folder with --home."
            ) from error

    @property
    def settings_file(self) -> Path:
        return self.path / "caselore.toml"

    @property
    def snapshots(self) -> Path:
        return self.path / "snapshots"

    @property
    def pointer_file(self) -> Path:
        """Names the live snapshot and the kept ones."""
        return self.path / "current.json"

    @property
    def withdrawn_file(self) -> Path:
        return self.path / "withdrawn.json"

    @property
    def ledger_files(self) -> tuple[Path, Path]:
        """The two copies of the record of withdrawals."""
        return self.withdrawn_file, self.path / "erasures.json"

    @property
    def state_file(self) -> Path:
        """The SQLite database of all that changes while serving."""
        return self.path / "state.sqlite"

    @property
    def losses_file(self) -> Path:
        return self.path / "losses.json"

    @property
    def reports(self) -> Path:
        return self.path / "reports"

    @property
    def cache(self) -> Path:
        """Holds only what can be computed again. Erasing anything empties it."""
        return self.path / "cache"

    @property
    def work(self) -> Path:
        """The running ingest's scratch space."""
        return self.path / "work"

    @property
    def recovery(self) -> Path:
        """Holds spare copies, and empty marks that tell a lost file from one never made."""
        return self.path / "recovery"

    @property
    def spare_settings_file(self) -> Path:
        return self.recovery / self.settings_file.name

    def settings_loss(self, text: str | None = None) -> str | None:
        """Why the spare settings hold, and not caselore.toml or this text of it, if they do."""
        text = _text_of(self.settings_file) if text is None else text
        if not text.strip():
            return _EMPTY if self.spare_settings_file.exists() else None
        return _CUT_SHORT if has_lost_protection(text, _text_of(self.spare_settings_file)) else None

    @property
    def usable_settings_file(self) -> Path:
        return self.spare_settings_file if self.settings_loss() else self.settings_file

    def has_had(self, what: Mark) -> bool:
        return (self.recovery / f"has-{what}").exists()

    def mark(self, what: Mark) -> None:
        if not self.has_had(what):
            self.recovery.mkdir(exist_ok=True)
            (self.recovery / f"has-{what}").touch()

    def unmark(self, what: Mark) -> None:
        (self.recovery / f"has-{what}").unlink(missing_ok=True)

    @property
    def damaged(self) -> Path:
        return self.path / "damaged"

    def set_aside(self, *paths: Path) -> None:
        """Move those of the files or folders that exist into a new folder under `damaged/`."""
        stamp = timestamp().replace("-", "").replace(":", "")
        folder = self.damaged / f"{stamp}-{os.urandom(3).hex()}"
        for path in filter(Path.exists, paths):
            target = folder / path.relative_to(self.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def user_cache() -> Path:
    """Where exported models are kept, for all of a user's homes."""
    if chosen := os.environ.get("CASELORE_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "caselore"
