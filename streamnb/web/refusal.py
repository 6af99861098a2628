"""Saying no to a request."""

from typing import Self

import msgspec

from streamnb.errors import InputError, InvalidEntryError, StreamnbError


class Problem(msgspec.Struct):
    """The body of every 4xx and 503. `error` is a code for programs, `detail` is for people."""

    error: str
    detail: str


class RefusalError(StreamnbError):
    def __init__(self, status: int, error: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.problem = status, Problem(error, detail)

    @classmethod
    def of(cls, error: StreamnbError) -> Self:
        if isinstance(error, cls):
            return error
        if isinstance(error, InvalidEntryError):
            return cls(_STATUS_BY_REASON.get(error.reason, 422), error.reason, str(error))
        if isinstance(error, InputError):
            return cls(422, "bad_request", str(error))
        return cls(503, "unavailable", str(error))

    @property
    def headers(self) -> dict[str, str]:
        return _HEADERS_BY_STATUS.get(self.status, {})


_STATUS_BY_REASON = {"too_large": 413, "cannot_undo": 409, "changed": 409}
_HEADERS_BY_STATUS = {
    401: {"www-authenticate": "Bearer"},
    405: {"allow": "POST"},
    503: {"retry-after": "1"},
}
