"""Folders and single files as a source."""

import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from caselore.core.clock import timestamp
from caselore.core.documents import Problem, Reading
from caselore.core.errors import UnreachableError
from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.jobs import FileJob
from caselore.ingest.readers import READER_VERSION, is_supported
from caselore.ingest.sources.changes import Change, Fetched, Gone
from caselore.ingest.sources.memo import Memo, short_digest
from caselore.ingest.sources.walk import Found, Unlisted, printable, walk

_READ_OPTIONS = {"kind", "base_url", "columns", "date_order", "encoding"}


class FileSource:
    """A file is read again only if its bytes, or the settings that shape its reading, changed."""

    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        self._name, self._home, self._settings = name, home, settings
        self._source = settings.sources[name]
        options = (
            READER_VERSION,
            self._source.model_dump(include=_READ_OPTIONS),
            settings.reading.model_dump(),
            Redactor(settings.redaction).fingerprint,
        )
        self._options = short_digest(repr(options).encode())
        self._memo = Memo(home, name)

    def changes(self, known: Mapping[str, str], cursor: Mapping[str, Any]) -> Iterator[Change]:
        roots = [self._home.path / Path(path).expanduser() for path in self._source.paths]
        if not any(root.exists() for root in roots):
            raise UnreachableError(
                f"{', '.join(map(str, roots)) or 'Its path'} does not exist. Mount it, or give "
                f"the new place with `caselore ingest PATH --name {self._name}`."
            )
        seen, unlisted = set(), []
        for root in roots:
            for entry in walk(root, self._home, self._source):
                if isinstance(entry, Unlisted):
                    unlisted.append(entry.path + os.sep)
                    yield Reading(failed=(Problem(entry.path, entry.reason),))
                elif isinstance(entry, Problem):
                    yield Reading(skipped=(entry,))
                elif not is_supported(entry.relative_path):
                    yield Reading(skipped=(Problem(entry.item, _unsupported(entry)),))
                elif entry.item not in seen:
                    seen.add(entry.item)
                    yield from self._compare(entry, known.get(entry.item))
        for item in known.keys() - seen:
            if not (item + os.sep).startswith(tuple(unlisted)):
                yield Gone(item)
        self._memo.save(seen)

    def _compare(self, file: Found, known: str | None) -> Iterator[Change]:
        try:
            status = os.stat(file.path)  # noqa: PTH116 - Path objects would double an unchanged run
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            memo = self._memo.hints.get(file.item)
            if memo and memo[:-1] == stamp and known == f"{memo[-1]}:{self._options}":
                return
            limit = self._settings.reading.max_file_mb
            if status.st_size > limit * 2**20:
                reason = f"It is larger than {limit} MB. Split it, or raise reading.max_file_mb."
                yield Reading(failed=(Problem(file.item, reason),))
                return
            data = Path(file.path).read_bytes()
        except OSError as error:
            reason = f"It cannot be opened ({error.strerror}). Check its permissions."
            yield Reading(failed=(Problem(file.item, reason),))
            return
        digest = short_digest(data)
        self._memo.hints[file.item] = [*stamp, digest]
        if known != (fingerprint := f"{digest}:{self._options}"):
            job = FileJob(
                source_name=self._name,
                relative_path=printable(file.relative_path),
                origin=file.item,
                data=data,
                source=self._source,
                limits=self._settings.reading,
                redaction=self._settings.redaction,
            )
            modified_at = timestamp(datetime.fromtimestamp(status.st_mtime, UTC))
            yield Fetched(file.item, fingerprint, job, modified_at)


def _unsupported(file: Found) -> str:
    suffix = Path(file.item).suffix.lower()
    remedy = {".doc": ".docx", ".xls": ".xlsx", ".ppt": ".pptx", ".msg": ".eml"}.get(suffix)
    advice = f" Save it as {remedy}." if remedy else " Unpack it first." if suffix == ".zip" else ""
    return f"Files of type {suffix or '(none)'} are not read.{advice}"
