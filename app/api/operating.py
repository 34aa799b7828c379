"""Looking after a home."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caselore.api.base import Base
from caselore.core.records import Filter
from caselore.core.settings import Settings, load_settings

if TYPE_CHECKING:
    from caselore.pipelines.forgetting import Forgotten


class Operating(Base):
    def status(self, *, alert: bool = False) -> dict[str, Any]:
        """What is live and how each source's last run went, as `caselore status --json` prints.

        With `alert`, a stale source is reported to the webhook.
        """
        from caselore.pipelines.alerts import alert_if_overdue
        from caselore.pipelines.status import status_of

        settings = self._settings_now()
        status = status_of(self._home, settings, self._live)
        if alert:
            alert_if_overdue(self._home, settings, status)
        return status

    def schedule(self, *, announce: Callable[[str], None] = print) -> None:
        """Serve the schedule until interrupted. Runs read caselore.toml and the environment."""
        from caselore.pipelines.schedule import serve_schedule

        serve_schedule(self._home, self._settings_now(), announce)

    def rollback(self) -> str:
        """Return to the previous snapshot, whose id this gives, and hold scheduled publishing."""
        from caselore.pipelines.rollback import roll_back

        return roll_back(self._home, self._settings_now())

    def resume(self) -> bool:
        """Let scheduled runs publish again after a rollback. False if they were not held."""
        from caselore.pipelines.rollback import resume

        return resume(self._home, self._settings_now())

    def forget(
        self,
        *doc_ids: str,
        filter: Filter | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> "Forgotten":
        """Erase documents from every file of the home, and keep them out of later syncs."""
        from caselore.pipelines.forgetting import forget

        settings = self._settings_now()
        return forget(self._home, settings, doc_ids, filter, force=force, dry_run=dry_run)

    def forgotten(self) -> dict[str, str]:
        """When each erased document was erased, by doc_id."""
        from caselore.pipelines.ledger import Ledger

        return {i: e.erased_at for i, e in sorted(Ledger.load(self._home).entries.items())}

    def unforget(self, *doc_ids: str) -> None:
        """Let erased documents back in with the next sync of their source."""
        from caselore.pipelines.forgetting import lift

        lift(self._home, self._settings_now(), doc_ids)

    def backup(self, file: str | os.PathLike[str]) -> Path:
        """Write the whole home to a new zip file. It may be served meanwhile."""
        from caselore.pipelines.backup import back_up

        path = Path(file).expanduser().resolve()
        back_up(self._home, self._settings_now(), path)
        return path

    def restore(self, file: str | os.PathLike[str]) -> None:
        """Replace the home by a backup. What was erased or made internal since stays so."""
        from caselore.pipelines.restore import restore

        restore(self._home, self._settings_now(), Path(file).expanduser())
        self._reload_settings()

    def _settings_now(self) -> Settings:
        """Sources and redaction rules change while a server keeps this object."""
        return load_settings(self._home.settings_file, self._overrides)
