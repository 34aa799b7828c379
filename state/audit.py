"""Who changed what through the server, and when. It holds ids, and nobody's words."""

from dataclasses import dataclass

from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.core.home import Home
from caselore.state.table import Table

_MIGRATIONS = [
    [
        """CREATE TABLE audit_trail (
            number INTEGER PRIMARY KEY, at TEXT NOT NULL, user TEXT, action TEXT NOT NULL,
            target TEXT, outcome TEXT NOT NULL
        )"""
    ]
]
AUDIT_TRAIL = Table(
    name="audit_trail",
    migrations=_MIGRATIONS,
    key="number",
    users=("user",),
    time="at",
    keep_rows=True,
    survives_restore=True,
)


@dataclass(frozen=True, kw_only=True)
class AuditEntry:
    number: int | None = None  # given by the table
    at: str
    user: str | None  # None on a server without keys
    action: str
    target: str | None
    outcome: str  # "done", "failed", or "started" if its end has not been recorded


class AuditTrail:
    def __init__(self, home: Home) -> None:
        self._rows = AUDIT_TRAIL.rows(home, AuditEntry)

    def record(
        self, user: str | None, action: str, target: str | None = None, outcome: str = "done"
    ) -> int:
        """Add an entry, and return its number."""
        entry = AuditEntry(at=timestamp(), user=user, action=action, target=target, outcome=outcome)
        return self._rows.add(entry)

    def finish(self, number: int, outcome: str) -> None:
        self._rows.change(Where(number=number), outcome=outcome)

    def entries(self, *, limit: int = 50, offset: int = 0) -> list[AuditEntry]:
        """A page of entries, newest first."""
        return self._rows.find(Where(), order="number DESC", limit=limit, offset=offset)

    def count(self) -> int:
        return int(self._rows.query("SELECT count(*) FROM audit_trail")[0][0])
