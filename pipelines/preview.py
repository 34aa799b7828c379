"""One file as an ingest would read it. Nothing is stored."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UsageError
from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.read import read_files
from caselore.ingest.readers.sites.addresses import is_page
from caselore.ingest.readers.sites.generators import configurations_among
from caselore.ingest.sources.files import FileSource
from caselore.ingest.sources.registry import default_name, source_options
from caselore.ingest.stage import redact_reading

_FOLDERS_SEARCHED = 5  # above a page, for the top of its site


@dataclass(frozen=True, kw_only=True)
class Preview:
    """The documents are redacted, and have the audience that they would be published with."""

    source_name: str | None  # the remembered source whose settings were used
    documents: tuple[Document, ...]
    failed: tuple[Problem, ...]
    skipped: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    notes: tuple[Problem, ...]

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        for shown, document in zip(fields["documents"], self.documents, strict=True):
            del shown["people"]
            shown["text"] = document.text
        return {k: list(v) if isinstance(v, tuple) else v for k, v in fields.items()}


def preview(
    home: Home, settings: Settings, file: Path, folder: Path | None, options: Mapping[str, Any]
) -> Preview:
    """The reading of a file with its source's settings, if it has one, and `options` over them."""
    file = file.expanduser()
    if not file.is_file():
        cause = "is a folder" if file.is_dir() else "does not exist"
        raise UsageError(f"{file} {cause}. Name one file to preview.")
    file = file.parent.resolve() / file.name
    name, root = _source_of(file, home, settings)
    if folder:
        root = folder.expanduser().resolve()
        if not file.is_relative_to(root):
            raise UsageError(f"{file} is not in {root}. Name a folder that holds it.")
    root = root or _top_of_site(file)
    table = settings.sources[name].model_dump(exclude_unset=True) if name else {}
    table |= {key: value for key, value in options.items() if value is not None}
    label = name or default_name(root)
    source = source_options(label, table | {"paths": [str(root)]})
    files = FileSource(label, home, settings.model_copy(update={"sources": {label: source}}))
    job = files.job_for(root, file)
    (reading,) = [job] if isinstance(job, Reading) else [read for _, read in read_files([job])]
    reading = redact_reading(reading, Redactor(settings.redaction))

    def labelled(document: Document) -> Document:
        said = (document.audience, source.audience)
        is_public = document.kind == "article" and "public" in said and "internal" not in said
        return replace(document, audience="public" if is_public else "internal")

    return Preview(
        source_name=name,
        documents=tuple(map(labelled, reading.documents)),
        failed=reading.failed,
        skipped=reading.skipped,
        warnings=reading.warnings,
        notes=reading.notes,
    )


def _source_of(file: Path, home: Home, settings: Settings) -> tuple[str | None, Path | None]:
    """The remembered source that holds a file, and its folder."""
    for name, source in settings.sources.items():
        for path in source.paths if source.type == "files" else ():
            if file.is_relative_to(root := (home.path / Path(path).expanduser()).resolve()):
                return name, root
    return None, None


def _top_of_site(file: Path) -> Path:
    """The folder that a page of no source most likely belongs to; any other file stands alone."""
    if not is_page(file.name):
        return file
    for folder in file.parents[:_FOLDERS_SEARCHED]:
        try:
            names = {entry.name for entry in folder.iterdir()}
        except OSError:
            break
        if configurations_among(names) or "_includes" in names:
            return folder
    return file.parent
