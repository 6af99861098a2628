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


class UnavailableError(StreamnbError):
    """Redis did not answer, or refused for now. A write in flight may or may not have happened."""


class RefusedError(UnavailableError):
    """Redis refused in a way that waiting will not mend, such as a wrong password."""


class FullError(UnavailableError):
    """Redis has reached its memory limit."""


class ConflictError(StreamnbError):
    """Another process changed the model first. Nothing was written."""


class MismatchError(StreamnbError):
    """The stored model was counted under other settings, or by another release."""
