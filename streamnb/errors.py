"""Errors whose message is written for the user."""


class StreamnbError(Exception):
    """The work could not be done. A command exits with status 1."""


class InputError(StreamnbError):
    """Bad usage, settings or data. A command exits with status 2."""


class InvalidEntryError(InputError):
    """One message or label cannot be used. `reason` is a short code, fit for a metric label."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
