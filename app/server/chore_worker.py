"""Does one of Admin's chores in a process of its own, and reports as JSON lines.

Standard input holds {"home", "name", "options"}. Each line of output holds "progress", and the
last one "result" or "error".
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from caselore.api import Caselore
from caselore.core.errors import CaseloreError
from caselore.core.garbage import collect_less_often
from caselore.core.progress import Progress

_NICENESS = 10  # so that reps' questions get the processor first


def _sync(
    lore: Caselore, progress: Progress, source: str | None, allow_removals: bool, resume: bool
) -> dict[str, Any]:
    result = lore.ingest(name=source, allow_removals=allow_removals, progress=progress)
    if resume:
        lore.resume()
    return result.figures()


def _report(lore: Caselore, progress: Progress) -> dict[str, Any]:
    lore.evaluate(progress=progress)
    return {"report": lore.reports()[0].id}


def _backtest(lore: Caselore, progress: Progress) -> dict[str, Any]:
    return {"report": lore.backtest(progress=progress).id}


def _rollback(lore: Caselore, _: Progress) -> dict[str, Any]:
    return {"snapshot": lore.rollback()}


def _forget(lore: Caselore, _: Progress, doc_id: str) -> dict[str, Any]:
    return lore.forget(doc_id).to_dict()


_CHORES: dict[str, Callable[..., dict[str, Any]]] = {
    "sync": _sync,
    "report": _report,
    "backtest": _backtest,
    "rollback": _rollback,
    "forget": _forget,
}


def main() -> None:
    os.nice(_NICENESS)
    # Libraries print, and so do the processes that an ingest starts.
    with os.fdopen(os.dup(1), "w") as server:
        os.dup2(2, 1)

        def tell(**message: Any) -> None:
            print(json.dumps(message), file=server, flush=True)

        def progress(stage: str, done: int, total: int | None) -> None:
            tell(progress={"stage": stage, "done": done, "total": total})

        order = json.load(sys.stdin)
        try:
            chore = _CHORES[order["name"]]
            tell(result=chore(Caselore(order["home"]), progress, **order["options"]))
        except CaseloreError as error:
            # The quality gate's whole message quotes questions, and its summary does not.
            message = getattr(error, "summary", None) or str(error)
            documents = getattr(error, "documents", ())
            tell(error={"code": error.code, "message": message, "documents": documents})


if __name__ == "__main__":
    collect_less_often()
    main()
