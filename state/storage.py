"""A home's query log, and the redaction that stands in front of all stored words."""

from functools import cached_property
from typing import TYPE_CHECKING

from caselore.core.database import Database
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.core.text import valid_text
from caselore.state.query_log import QueryLog

if TYPE_CHECKING:
    from caselore.core.redaction import Redactor

# Every set of rules that stored text was redacted with. A server may go on writing under old
# rules after new ones were applied, so one fingerprint would not be enough.
_MIGRATIONS = [["CREATE TABLE redaction_rules (fingerprint TEXT PRIMARY KEY)"]]


class Storage:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home, self.settings = home, settings
        self.log = QueryLog(home, settings.log)
        self._database = Database(home.state_file, "redaction_rules", _MIGRATIONS)

    def redact(self, text: str) -> str:
        return self._redactor.redact(valid_text(text))

    def redact_secrets(self, text: str) -> str:
        """For what a person typed, and is given back: only secrets and cards are masked."""
        return self._redactor.only("secret", "card").redact(valid_text(text))

    @property
    def fingerprint(self) -> str:
        """The digest of the redaction rules."""
        return self._redactor.fingerprint

    def note_rules(self, *, only: bool = False) -> None:
        """Call before storing any text, so that a later change of rules is noticed.

        `only` says that all stored text has now been redacted with the present rules.
        """
        if only or self.fingerprint not in self._rules_used():
            with self._database.transaction() as db:
                db.execute("DELETE FROM redaction_rules WHERE ?", [only])
                db.execute("REPLACE INTO redaction_rules VALUES (?)", [self.fingerprint])

    def has_other_rules(self) -> bool:
        return self._rules_used() != {self.fingerprint}

    def scrub(self) -> None:
        self._database.scrub()

    @cached_property
    def _redactor(self) -> "Redactor":
        from caselore.core.redaction import Redactor

        return Redactor(self.settings.redaction)

    def _rules_used(self) -> set[str]:
        return {row[0] for row in self._database.query("SELECT fingerprint FROM redaction_rules")}
