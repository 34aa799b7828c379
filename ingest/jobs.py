"""A file to read, described so that a worker needs no access to the source folder."""

from dataclasses import dataclass, field

from caselore.core.settings.reading import ReadingSettings, RedactionSettings
from caselore.core.settings.sources import SourceSettings


@dataclass(frozen=True, kw_only=True)
class FileJob:
    source_name: str
    relative_path: str  # with forward slashes; its suffix chooses the reader
    origin: str  # the file's full path or address, for `Document.source` and for problems
    data: bytes = field(repr=False)
    source: SourceSettings = field(default_factory=SourceSettings)
    limits: ReadingSettings = field(default_factory=ReadingSettings)
    redaction: RedactionSettings = field(default_factory=RedactionSettings)

    @property
    def doc_id(self) -> str:
        return f"{self.source_name}/{self.relative_path}"
