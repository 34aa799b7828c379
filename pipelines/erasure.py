"""Making every store obey the erasures and the redaction rules. A killed attempt is taken up again."""

import shutil

from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.rewriting import rewrite_snapshots
from caselore.pipelines.ledger import Ledger
from caselore.pipelines.records import reword_records
from caselore.retrieval.withdrawals import Withdrawals


def apply_erasures(home: Home, settings: Settings) -> None:
    """The caller holds the ingest lock."""
    ledger = Ledger.load(home)
    erased = ledger.unfinished.ids
    if erased:
        ledger.withdrawals(Withdrawals.load(home)).save(home)
    masked = rewrite_snapshots(home, settings, Withdrawals.load(home))
    if masked is not None:
        reword_records(home, Redactor(settings.redaction).redact)
    if erased or masked:
        shutil.rmtree(home.cache, ignore_errors=not home.cache.exists())
    if erased:
        ledger.marked(finished=True).save(home)
