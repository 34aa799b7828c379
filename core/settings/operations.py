"""Settings for unattended ingestion."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from caselore.core.settings.section import Address, Section

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_interval(text: str) -> timedelta:
    match = re.fullmatch(r"([1-9]\d{0,4})([smhd])", text.strip())
    if not match:
        raise ValueError("give a whole number and s, m, h or d, such as 30m or 1h")
    return timedelta(seconds=int(match[1]) * _SECONDS_IN[match[2]])


def _check_interval(text: str) -> str:
    if text:
        parse_interval(text)
    return text


def _check_cron(text: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        if text and (len(text.split()) != 5 or not next(CronSim(text, datetime.now(UTC)), None)):
            raise CronSimError
    except CronSimError as error:
        raise ValueError('give the five fields of cron, such as "0 3 * * *"') from error
    return text


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError("give a time zone such as Europe/London") from error
    return name


Cron = Annotated[str, AfterValidator(_check_cron)]  # empty: never


class IngestSettings(Section):
    keep_snapshots: int = Field(
        default=3, ge=2, description="How many snapshots are kept, the live one included."
    )
    max_removed_share: float = Field(
        default=0.5, ge=0, le=1, description="The largest share of a source that a run may remove."
    )
    lock_wait_seconds: float = Field(
        default=0, ge=0, description="How long to wait for another run before giving up."
    )
    stale_after_hours: float = Field(
        default=48, gt=0, description="A source is stale when it has not synced for this long."
    )
    prefect_url: Address | None = Field(
        default=None, description="The API of your own Prefect server, ending in `/api`."
    )
    dask_scheduler: str | None = Field(
        default=None, description="A Dask scheduler to read and embed on, as `tcp://HOST:8786`."
    )
    dask_wait_seconds: float = Field(
        default=60, gt=0, description="How long to wait for the Dask scheduler, or for a worker."
    )
    webhook: Address | None = Field(
        default=None, description="Is sent a POST when a run fails, is refused or is overdue."
    )
    notify: tuple[str, ...] = Field(
        default=(),
        description="Apprise addresses that also get each alert, such as slack://... or "
        "mailto://... They hold secrets, so prefer CASELORE_INGEST__NOTIFY.",
    )


class ScheduleSettings(Section):
    cron: Cron = Field(default="0 3 * * *", description="When to sync. Empty means never.")
    every: Annotated[str, AfterValidator(_check_interval)] = Field(
        default="", description="How often to sync, such as 30m, 1h or 2d. It replaces `cron`."
    )
    timezone: Annotated[str, AfterValidator(_check_zone)] = Field(
        default="UTC", description="The time zone of the schedules."
    )
    prune_cron: Cron = Field(default="30 4 * * *", description="When to drop expired records.")
    report_cron: Cron = Field(default="0 5 * * 1", description="When to write a quality report.")
    backtest_cron: Cron = Field(
        default="", description="When to run a backtest, which may spend tokens. Empty means never."
    )
    retries: int = Field(
        default=3, ge=0, le=10, description="How often a failed scheduled run is tried again."
    )
    retry_seconds: float = Field(
        default=60, ge=0, description="The wait before the first retry. It doubles each time."
    )
    port: int = Field(
        default=4200,
        ge=0,
        le=65535,
        description="The port of the local Prefect server. 0 takes any free port.",
    )
