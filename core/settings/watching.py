"""Following caselore.toml while a process runs, though an editor may be halfway through a save."""

import logging
import time
import tomllib
from typing import Any

from caselore.core.errors import CaseloreError
from caselore.core.files import file_version
from caselore.core.home import Home
from caselore.core.settings import Overrides, parse_settings, read_settings

SETTLE_SECONDS = 10
_log = logging.getLogger(__name__)


class WatchedSettings:
    """`settled` are the last whole and valid settings. `latest` may be from a file cut short."""

    def __init__(self, home: Home, overrides: Overrides) -> None:
        self._home, self._overrides = home, overrides
        self._version = file_version(home.settings_file)
        self.fault = ""
        if home.has_lost_settings:
            self._warn_of_loss()
        self._text = read_settings(file := home.usable_settings_file)
        self.settled = self.latest = parse_settings(self._text, file, overrides)

    def look_again(self, *, force: bool = False) -> None:
        file = self._home.settings_file
        if (version := file_version(file)) == self._version and not force:
            return
        self._version = version
        try:
            text = read_settings(file)
            if self._text.strip() and not text.strip():
                self._warn_of_loss()
                return
            self.latest, self.fault = parse_settings(text, file, self._overrides), ""
        except CaseloreError as error:
            self.fault = str(error)
            _log.warning("%s Questions are answered with the earlier settings.", error)
            return
        if version and self._may_be_half_written(text, saved_at=version[1] / 1e9):
            self._version = ()
        else:
            self.settled, self._text = self.latest, text

    def _may_be_half_written(self, text: str, *, saved_at: float) -> bool:
        """Whether the file has just lost its end, and not by one of Caselore's own commands."""
        if abs(time.time() - saved_at) >= SETTLE_SECONDS:
            return False
        spare = self._home.spare_settings_file
        if spare.is_file() and spare.read_text("utf-8-sig", "replace") == text:
            return False
        is_its_start = self._text.startswith(text) and text.strip() != self._text.strip()
        return is_its_start or _lacks_last_key(tomllib.loads(text), tomllib.loads(self._text))

    def _warn_of_loss(self) -> None:
        _log.warning(
            "%s is missing or empty, so the earlier settings hold. `caselore repair` returns them.",
            self._home.settings_file,
        )


def _lacks_last_key(now: Any, before: Any) -> bool:
    if not (isinstance(before, dict) and isinstance(now, dict) and before):
        return False
    last = next(reversed(before))
    return last not in now or _lacks_last_key(now[last], before[last])
