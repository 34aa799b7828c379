"""Moving a case that was filed under the wrong customer, so that the two stay apart."""

from collections.abc import Collection, Iterable

from caselore.core.database import Where
from caselore.erasure.inventory import STORES
from caselore.erasure.records import erase_from_stores
from caselore.erasure.trace import trace
from caselore.memory.cases import SavedAnswer
from caselore.memory.storage import MemoryStorage
from caselore.state import references
from caselore.state.ledger import ledger_lock
from caselore.state.revisions import note_revised
from caselore.state.store import Erasure
from caselore.state.table import Table


def refile(
    storage: MemoryStorage, user: str | None, id: str, wrong: Iterable[str], right: str
) -> None:
    """Give `right` all that was said in a case, and drop what it drew from the others' memories."""
    others = {references.of_namespace(name) for name in wrong if name}
    if not (others := others - {references.of_namespace(right)}):
        return

    def renamed(names: Iterable[str]) -> list[str]:
        kept = (name for name in names if references.of_namespace(name) not in others)
        return references.distinct([*kept, right])

    key, home = references.of_conversation(user, id), storage.home
    with ledger_lock(home):
        note_revised(home, key)
        _drop_answers(storage, user, key, drawn_from=others)
        answers = storage.log.refile(user, id, renamed)
        of_case = Erasure(conversations=frozenset({key}), answers=frozenset(answers), within=id)
        for table in (store for store in STORES if isinstance(store, Table) and store.customers):
            table.refile(home, of_case, renamed)
        # Last, so that saving the case again finishes a move that was killed.
        storage.conversations.refile(key, renamed, right)


def _drop_answers(storage: MemoryStorage, user: str | None, key: str, drawn_from: set[str]) -> None:
    """Remove the answers that drew on these, and what a model wrote after reading one."""
    numbers: list[int] = []
    for saved in storage.cases.rows(SavedAnswer, user, conversation=key):
        may_repeat = numbers and saved.answer.get("llm") and saved.edit is None
        if may_repeat or drawn_from.intersection(saved.drawn_from):
            numbers.append(saved.number)
    storage.cases.spare_own_words(Where().among("number", numbers))
    storage.conversations.remove_turns(Where().among("number", numbers))
    storage.conversations.remove_turns(Where(conversation=key).overlaps("drawn_from", drawn_from))


def refile_backup(backup: MemoryStorage, today: MemoryStorage, revised: Collection[str]) -> None:
    """Move a backup's cases as they were moved since. One whose customer is not known goes."""
    now = _filed(today)
    for key, (user, id, names) in _filed(backup).items():
        if key in revised and (right := now.get(key, (user, id, []))[2]):
            kept = {*map(references.fold, right)}
            wrong = [name for name in names if references.fold(name) not in kept]
            refile(backup, user, id, wrong, right[0])
        elif key in revised:
            erase_from_stores(backup, trace(backup, Erasure(conversations=frozenset({key}))))


def _filed(storage: MemoryStorage) -> dict[str, tuple[str | None, str, list[str]]]:
    """The user, the id and the customers of each conversation, by its key."""
    cases = storage.cases.find(Where())
    rows = [(c.user, c.id, [*filter(None, [c.customer]), *c.namespaces]) for c in cases]
    rows += [(e.user, e.conversation or "", e.namespaces) for e in storage.log.find(Where())]
    filed: dict[str, tuple[str | None, str, list[str]]] = {}
    for user, id, names in rows:
        filed.setdefault(references.of_conversation(user, id), (user, id, []))[2].extend(names)
    return filed
