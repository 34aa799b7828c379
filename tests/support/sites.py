"""A folder of a site's pages, synced as an ingest would."""

from pathlib import Path

from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.ingest.readers import read_file
from caselore.ingest.readers.job import FileJob
from caselore.ingest.sources.files import FileSource
from caselore.ingest.sources.protocol import Fetched, Gone

BASE = "https://h.example/docs"


class Folder:
    """A source that is synced as an ingest would, without chunks or vectors."""

    def __init__(self, root, home, **options):
        self.root, self._home, self.options = root, Home(home), {"base_url": BASE, **options}
        self._known, self.readings = {}, {}
        home.mkdir(exist_ok=True)

    def sync(self):
        """The names of the files that were read."""
        settings = Settings(sources={"kb": {"paths": [str(self.root)], **self.options}})
        read = set()
        for change in FileSource("kb", self._home, settings).changes(dict(self._known), {}):
            if isinstance(change, Gone):
                del self._known[change.item]
            elif isinstance(change, Fetched):
                self._known[change.item] = change.fingerprint
                read.add(name := str(Path(change.item).relative_to(self.root)))
                content = change.content
                self.readings[name] = (
                    read_file(content) if isinstance(content, FileJob) else content
                )
            elif change.failed:
                self.readings[str(Path(change.failed[0].source).relative_to(self.root))] = change
        return read

    def __getitem__(self, name):
        (document,) = self.readings[name].documents
        return document

    def links(self, name):
        return [link.url.removeprefix(BASE) for block in self[name].blocks for link in block.links]

    def addresses(self):
        """Each article's address under the base, with a mark if it is internal."""
        return {
            name: (document.url or "none").removeprefix(BASE)
            + (" internal" if document.audience == "internal" else "")
            for name, reading in self.readings.items()
            for document in reading.documents
        }

    def warnings(self, name):
        return [problem.reason for problem in self.readings[name].warnings]
