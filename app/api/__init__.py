"""The one object behind every front door."""

from caselore.api.asking import Asking
from caselore.api.ingesting import Ingesting
from caselore.api.measuring import Measuring
from caselore.api.operating import Operating
from caselore.api.searching import Searching


class Caselore(Searching, Asking, Ingesting, Operating, Measuring):
    """A team's knowledge, kept in one home folder. It is safe to share between threads.

    `home` defaults to CASELORE_HOME, else ./.caselore. `settings` overrides caselore.toml and
    the environment, table by table: `Caselore(settings={"search": {"rerank": True}})`.
    """
