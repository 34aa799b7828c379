"""Who changed what through the server, and when. It holds ids, and nobody's words."""

from dataclasses import dataclass

from caselore.core.clock import timestamp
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
    number: int
    at: str
    user: str | None  # None on a server without keys
    action: str
    target: str | None
    outcome: str  # "done", "failed", or "started" if its end has not been recorded


class AuditTrail:
    def __init__(self, home: Home) -> None:
        self._database = AUDIT_TRAIL.open(home)

    def record(
        self, user: str | None, action: str, target: str | None = None, outcome: str = "done"
    ) -> int:
        """Add an entry, and return its number."""
        with self._database.transaction() as db:
            sql = "INSERT INTO audit_trail VALUES (NULL, ?, ?, ?, ?, ?)"
            return db.execute(sql, [timestamp(), user, action, target, outcome]).lastrowid or 0

    def finish(self, number: int, outcome: str) -> None:
        with self._database.transaction() as db:
            db.execute("UPDATE audit_trail SET outcome = ? WHERE number = ?", [outcome, number])

    def entries(self, *, limit: int = 50, offset: int = 0) -> list[AuditEntry]:
        """A page of entries, newest first."""
        sql = "SELECT * FROM audit_trail ORDER BY number DESC LIMIT ? OFFSET ?"
        return [AuditEntry(**row) for row in self._database.query(sql, [limit, offset])]

    def count(self) -> int:
        return int(self._database.query("SELECT count(*) FROM audit_trail")[0][0])
