"""Looking after a home."""

from typing import Any

from caselore.api.base import Base
from caselore.retrieval.knowledge import Scope


class Operating(Base):
    def status(self) -> dict[str, Any]:
        """What is live, as `caselore status --json` prints it."""
        knowledge = self._live.current()
        snapshot, present = knowledge.snapshot, knowledge.allowed_documents(Scope())
        return {
            "snapshot": snapshot.id,
            "documents": int(present.sum()),
            "chunks": int(present[snapshot.owners].sum()),
            "embedding_model": snapshot.manifest.recipe.embedding.model,
        }
