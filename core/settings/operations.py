"""Settings for unattended ingestion."""

from pydantic import Field

from caselore.core.settings.section import Address, Section


class IngestSettings(Section):
    keep_snapshots: int = Field(default=3, ge=2)
    max_removed_share: float = Field(default=0.5, ge=0, le=1)
    lock_wait_seconds: float = Field(default=0, ge=0)
    stale_after_hours: float = Field(default=48, gt=0)
    prefect_url: Address | None = None
    dask_scheduler: str | None = None
    webhook: Address | None = None


class ScheduleSettings(Section):
    pass
