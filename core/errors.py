"""Errors meant for people: each says what failed and what to do."""


class CaseloreError(Exception):
    """A failure that the user can act on. `code` is stable; the message is for people."""

    code = "error"
    exit_code = 1


class UsageError(CaseloreError):
    """An argument that makes no sense."""

    code = "invalid_request"
    exit_code = 2


class NotFoundError(CaseloreError):
    """Something that does not exist, or that the caller may not know about."""

    code = "not_found"


class NoSnapshotError(CaseloreError):
    """Nothing has been ingested yet."""

    code = "no_snapshot"


class NewerFormatError(CaseloreError):
    """A store written by a later release."""

    code = "newer_format"

    def __init__(self, what: object, found: int, known: int) -> None:
        super().__init__(
            f"{what} is in format {found}, but this Caselore knows formats up to {known}. "
            "Upgrade Caselore; nothing was changed."
        )


class DamagedError(CaseloreError):
    """A file of the home that is missing or cannot be read."""

    code = "damaged"

    def __init__(self, what: str) -> None:
        super().__init__(f"{what}. Run `caselore repair`.")


class UnconfirmedError(CaseloreError):
    """Work that must wait until the engineer has confirmed the withdrawals that were lost."""

    code = "unconfirmed"


class ModelError(CaseloreError):
    """A model that cannot be loaded, or an endpoint that does not answer."""

    code = "model_unavailable"


class NotRewrittenError(ModelError):
    """The model answered, but its rewriting of a draft was unfinished or failed the checks."""

    code = "not_rewritten"


class BusyError(CaseloreError):
    """Other work on the home is in the way; a later try can succeed."""

    code = "busy"


class RefusedError(CaseloreError):
    """A safeguard kept a new snapshot from being published."""

    code = "refused"
    exit_code = 4


class UnreadableError(CaseloreError):
    """A file that yields no documents. The message gives the cause and the remedy."""

    code = "unreadable"


class UnreachableError(CaseloreError):
    """A source that could not be listed in full. Its documents are kept."""

    code = "source_unreachable"
