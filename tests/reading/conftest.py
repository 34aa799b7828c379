import pytest

from caselore.core.redaction import Redactor
from caselore.core.settings.reading import ReadingSettings
from caselore.core.settings.redaction import RedactionSettings
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers import ocr, read_file
from caselore.ingest.readers.job import FileJob
from caselore.ingest.stage import redact_reading

from support.homes import write_files
from support.sites import Folder


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


@pytest.fixture
def make_job():
    def make(name, content, *, limits=None, **source):
        return FileJob(
            source_name="kb",
            relative_path=name,
            origin=f"/kb/{name}",
            data=content.encode() if isinstance(content, str) else content,
            source=SourceSettings(**source),
            limits=ReadingSettings(**limits or {}),
        )

    return make


@pytest.fixture
def read(make_job):
    """A file's reading as it is stored, which is after redaction."""
    redactor = Redactor(RedactionSettings())
    return lambda *args, **kwargs: redact_reading(read_file(make_job(*args, **kwargs)), redactor)


@pytest.fixture
def read_one(read):
    """The one document of a file that must read without a failure."""

    def only(*args, **kwargs):
        reading = read(*args, **kwargs)
        assert reading.failed == ()
        (document,) = reading.documents
        return document

    return only


@pytest.fixture
def refusal(read):
    """The reason why a file yields nothing."""

    def reason(name, *args, **kwargs):
        reading = read(name, *args, **kwargs)
        assert reading.documents == ()
        (problem,) = reading.failed
        assert problem.source == f"/kb/{name}"
        return problem.reason

    return reason


@pytest.fixture
def site(tmp_path):
    def make(files, root="", **options):
        folder = Folder(write_files(tmp_path / "kb", files) / root, tmp_path / "home", **options)
        folder.sync()
        return folder

    return make
