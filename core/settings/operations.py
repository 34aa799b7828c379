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
    keep_snapshots: int = Field(default=3, ge=2)
    max_removed_share: float = Field(default=0.5, ge=0, le=1)
    lock_wait_seconds: float = Field(default=0, ge=0)
    stale_after_hours: float = Field(default=48, gt=0)
    prefect_url: Address | None = None
    dask_scheduler: str | None = None
    dask_wait_seconds: float = Field(default=60, gt=0)
    webhook: Address | None = None


class ScheduleSettings(Section):
    cron: Cron = "0 3 * * *"
    every: Annotated[str, AfterValidator(_check_interval)] = ""  # if given, it replaces `cron`
    timezone: Annotated[str, AfterValidator(_check_zone)] = "UTC"
    prune_cron: Cron = "30 4 * * *"
    report_cron: Cron = "0 5 * * 1"
    retries: int = Field(default=3, ge=0, le=10)
    retry_seconds: float = Field(default=60, ge=0)  # doubled for each further retry
    port: int = Field(default=4200, ge=0, le=65535)  # of the local Prefect server
