"""Bringing knowledge in."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from caselore.api.base import Base
from caselore.core.errors import UsageError
from caselore.core.progress import Progress, no_progress
from caselore.core.records import Audience

if TYPE_CHECKING:
    from caselore.pipelines.outcome import IngestResult


class Ingesting(Base):
    def ingest(
        self,
        *paths: str | os.PathLike[str],
        name: str | None = None,
        audience: Audience | None = None,
        kind: Literal["article", "ticket"] | None = None,
        base_url: str | None = None,
        tags: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        encoding: str | None = None,
        model: str | None = None,
        reread: bool = False,
        allow_removals: bool = False,
        skip_gate: bool = False,
        scheduled: bool = False,
        prefect: bool = False,
        progress: Progress = no_progress,
    ) -> "IngestResult":
        """Remember and sync the given paths; else sync the named source; else sync them all."""
        from caselore.ingest.sources.registry import remember_paths
        from caselore.pipelines.ingestion import IngestRequest
        from caselore.pipelines.supervision import sync

        options = {
            "audience": audience,
            "kind": kind,
            "base_url": base_url,
            "tags": list(tags) or None,
            "include": list(include) or None,
            "exclude": list(exclude) or None,
            "columns": dict(columns) if columns else None,
            "date_order": date_order,
            "encoding": encoding,
        }
        if model:
            self._choose_model(model)
        self._reload_settings()
        names: tuple[str, ...] | None = (name,) if name else None
        if paths:
            known, given = self._settings.sources, [Path(path) for path in paths]
            names = tuple(remember_paths(self._home, known, given, name, options))
            self._reload_settings()
        elif any(options.values()):
            raise UsageError("Give the path that these options are for, or edit caselore.toml.")
        request = IngestRequest(
            sources=names,
            reread=reread,
            allow_removals=allow_removals,
            skip_gate=skip_gate,
            scheduled=scheduled,
        )
        return sync(self._home, self._settings, request, prefect=prefect, progress=progress)

    def sources(self) -> list[dict[str, Any]]:
        """Each source's name and settings. `secrets` names the variables that it signs in with."""
        self._reload_settings()
        return [
            {"name": name, **source.model_dump(mode="json"), "secrets": source.secrets}
            for name, source in self._settings.sources.items()
        ]

    def add_source(
        self, name: str, where: str | os.PathLike[str], **settings: Any
    ) -> dict[str, Any]:
        """Remember a path or an address, with the keys of a `[sources.NAME]` table."""
        from caselore.ingest.sources.registry import add_source

        self._reload_settings()
        add_source(self._home, self._settings.sources, name, os.fspath(where), settings)
        return next(source for source in self.sources() if source["name"] == name)

    def remove_source(self, name: str) -> int:
        """Drop a source, and publish a snapshot without it. Returns how many documents went."""
        from caselore.pipelines.supervision import drop_source

        self._reload_settings()
        removed = drop_source(self._home, self._settings, name)
        self._reload_settings()
        return removed

    def _choose_model(self, model: str) -> None:
        """Remember the model, or the next scheduled run would embed everything back."""
        from caselore.core.settings.editing import edit_settings
        from caselore.models.encoder import load_encoder, portable

        embedding = portable(self._settings.embedding.model_copy(update={"model": model}))
        load_encoder(embedding)
        edit_settings(self._home, {("embedding", "model"): embedding.model})
        own = self._overrides.get("embedding", {})
        self._overrides["embedding"] = {**own, "model": embedding.model}
