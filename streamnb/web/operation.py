"""An API call: how one is declared, and what its handler is given."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from streamnb.web.access import Caller
from streamnb.web.budget import Share


@dataclass(frozen=True)
class Call:
    caller: Caller
    request: Request
    share: Share  # a handler that waits for long should do so in `share.waiting`

    def flag(self, name: str) -> bool:
        """Whether the query has `name=1`, or just `name`."""
        if not self.request.scope["query_string"]:
            return False
        return self.request.query_params.get(name, "0").lower() not in ("0", "false")


@dataclass(frozen=True)
class Operation:
    """A POST of JSON. Its route and its part of the OpenAPI description both come from this."""

    path: str
    handler: Callable[[Any, Call], Awaitable[object]]  # its docstring is the description
    body: Any  # types, as msgspec reads them
    reply: Any
    moderators_only: bool = False
    flags: tuple[str, ...] = ()  # in the query
