"""A source's changes, applied without the cost of a snapshot."""

from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.ingest.sources.protocol import Cursor, Fetched, Gone
from caselore.ingest.sources.registry import open_source


class Synced:
    """A source's documents, kept from run to run as a home would, but not embedded."""

    def __init__(self, desk, **options):
        self.settings = Settings(sources={"desk": {**desk.settings, **options}})
        self.known, self.cursor, self.readings = {}, {}, {}
        Home.find().create()
        self.run()

    def run(self):
        self.fetched = []
        source = open_source("desk", Home.find(), self.settings)
        for change in list(source.changes(dict(self.known), self.cursor)):
            if isinstance(change, Fetched):
                self.known[change.item] = change.fingerprint
                self.readings[change.item] = change.content
                self.fetched.append(change.item)
            elif isinstance(change, Gone):
                del self.known[change.item], self.readings[change.item]
            elif isinstance(change, Cursor):
                self.cursor, self.has_more = change.value, change.has_more

    def __getitem__(self, item):
        (document,) = self.readings[item].documents
        return document

    @property
    def audiences(self):
        return {item: d.audience for item, r in self.readings.items() for d in r.documents}
