"""Making every store obey the erasures and the redaction rules, also after a killed attempt."""

import shutil

from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.eval import upkeep as reports
from caselore.ingest.rewriting import rewrite_snapshots
from caselore.memory import upkeep as memory
from caselore.pipelines.ledger import Ledger
from caselore.pipelines.records import reword_records
from caselore.retrieval.withdrawals import Withdrawals


def apply_erasures(home: Home, settings: Settings) -> None:
    """The caller holds the ingest lock."""
    ledger = Ledger.load(home)
    if unfinished := ledger.unfinished.ids:
        ledger.withdrawals(Withdrawals.load(home)).save(home)
    if rewrite_snapshots(home, settings, Withdrawals.load(home)):
        reword_records(home, Redactor(settings.redaction).redact)
    memory.redact_again(home, settings)
    reports.redact_again(home, settings)
    if unfinished:
        memory.forget_documents(home, settings, unfinished)
        reports.forget_documents(home, unfinished)
        sources = {entry.source_name for entry in ledger.unfinished.entries.values()}
        reword_records(home, lambda _: "Run `caselore ingest` to see why.", sources)
        if home.cache.exists():
            shutil.rmtree(home.cache)
        ledger.marked(finished=True).save(home)
