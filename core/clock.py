"""Timestamps in the one form that is stored: ISO 8601 in UTC, which sorts as text."""

from datetime import UTC, datetime, timedelta


def timestamp(moment: datetime | None = None) -> str:
    """Format a moment, or now. A moment without a zone is taken as UTC."""
    moment = moment or datetime.now(UTC)
    if moment.tzinfo:
        moment = moment.astimezone(UTC)
    return moment.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def instant() -> str:
    """Now, to the microsecond, where it matters which of two decisions came last."""
    return datetime.now(UTC).replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"


def days_ago(days: float) -> str:
    return timestamp(datetime.now(UTC) - timedelta(days=min(days, 36_500)))
