"""Looking after a home."""

from typing import Any

from caselore.api.base import Base


class Operating(Base):
    def status(self) -> dict[str, Any]:
        """What is live and how each source's last run went, as `caselore status --json` prints."""
        from caselore.core.settings import load_settings
        from caselore.pipelines.status import status_of

        # Read afresh: sources come and go while a server keeps this object.
        settings = load_settings(self._home.settings_file, self._overrides)
        return status_of(self._home, settings, self._live)
