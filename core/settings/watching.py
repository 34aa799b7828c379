"""Following caselore.toml while a process runs, though an editor may be halfway through a save."""

import logging
import time
import tomllib
from contextlib import suppress

from caselore.core.errors import CaseloreError, DamagedError
from caselore.core.files import file_version
from caselore.core.home import Home
from caselore.core.protections import lacks_end, protections
from caselore.core.settings import Overrides, parse_settings, read_settings

SETTLE_SECONDS = 10
_log = logging.getLogger(__name__)


class WatchedSettings:
    """`settled` are the last whole and valid settings. `latest` may be from a file cut short."""

    def __init__(self, home: Home, overrides: Overrides) -> None:
        self._home, self._overrides = home, overrides
        self._version = file_version(home.settings_file)
        self.fault = ""
        self._text = read_settings(file := home.usable_settings_file)
        self.settled = self.latest = parse_settings(self._text, file, overrides)
        if file == home.settings_file:
            self._keep_protections()
        else:
            self.look_again(force=True)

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
            self.latest = parse_settings(text, file, self._overrides)
            if loss := self._home.settings_loss(text):
                self._version = ()  # a command that has changed it may be about to renew the spare
                raise DamagedError(loss)
        except CaseloreError as error:
            if str(error) != self.fault:
                _log.warning("%s Questions are answered with the earlier settings.", error)
            self.fault = str(error)
            return
        self.fault = ""
        if version and self._may_be_half_written(text, saved_at=version[1] / 1e9):
            self._version = ()
        else:
            self.settled, self._text = self.latest, text
            self._keep_protections()

    def _may_be_half_written(self, text: str, *, saved_at: float) -> bool:
        """Whether the file has just lost its end, and not by one of Caselore's own commands."""
        if abs(time.time() - saved_at) >= SETTLE_SECONDS:
            return False
        spare = self._home.spare_settings_file
        if spare.is_file() and spare.read_text("utf-8-sig", "replace") == text:
            return False
        return lacks_end(text, self._text)

    def _keep_protections(self) -> None:
        """Have the spare know of a protection that was typed in since the last ingest."""
        home, text = self._home, self._text
        with suppress(OSError, CaseloreError, tomllib.TOMLDecodeError):  # the home may be read-only
            has_changed = protections(text) != protections(read_settings(home.spare_settings_file))
            if has_changed and read_settings(home.settings_file) == text:
                from caselore.core.settings.editing import keep_spare

                keep_spare(home, text)

    def _warn_of_loss(self) -> None:
        _log.warning(
            "%s is missing or empty, so the earlier settings hold. `caselore repair` returns them.",
            self._home.settings_file,
        )
