"""The one way in for every API call, which keeps it within the budget from body to reply."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from streamnb.errors import StreamnbError, UnavailableError
from streamnb.web.access import Caller
from streamnb.web.budget import Share
from streamnb.web.operation import Call
from streamnb.web.refusal import RefusalError

MAX_BODY_BYTES = 4 * 2**20
HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_BODY_SECONDS = 30
_DRAIN_SECONDS = 2


class BoundedEndpoint(ABC):
    """An ASGI application. A subclass speaks a protocol."""

    @abstractmethod
    def admit(self, request: Request) -> Caller:
        """Check all that can be checked before the body is read."""

    @abstractmethod
    async def respond(self, body: bytes, call: Call) -> Response: ...

    @abstractmethod
    def refuse(self, refusal: RefusalError) -> Response: ...

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            caller = self.admit(request)
            with Share(scope["state"]["budget"]) as share:
                call = Call(caller, request, share)
                response = await self._answer(await _read_body(request, share), call)
                await _deliver(response, share, scope, receive, send)
        except ClientDisconnect:
            pass
        except StreamnbError as error:
            await _refuse_unread(self.refuse(RefusalError.of(error)), receive, send)

    async def _answer(self, body: bytes, call: Call) -> Response:
        try:
            call.share.resize(_weight(body))
            return await self.respond(body, call)
        except StreamnbError as error:
            return self.refuse(RefusalError.of(error))


async def _read_body(request: Request, share: Share) -> bytes:
    """Only what has arrived counts against the budget, so a promise of much takes nothing."""
    body, has_more = bytearray(), True
    declared = int(request.headers.get("content-length", 0))
    try:
        async with share.waiting(_BODY_SECONDS):
            while has_more and max(declared, len(body)) <= MAX_BODY_BYTES:
                part = await request.receive()
                if part["type"] == "http.disconnect":
                    raise ClientDisconnect
                body += part["body"]
                has_more = part["more_body"]
                share.resize(len(body))
        if max(declared, len(body)) > MAX_BODY_BYTES:
            raise RefusalError(413, "too_large", f"the body is longer than {MAX_BODY_BYTES} bytes")
        return bytes(body)
    except TimeoutError:
        if share.is_released:
            raise UnavailableError("the body was slow, and others needed its room") from None
        raise RefusalError(408, "too_slow", f"the body took over {_BODY_SECONDS} s") from None
    finally:
        body.clear()  # an error's traceback would keep it


def _weight(body: bytes) -> int:
    """About the most memory that answering takes, told without parsing.

    Text is copied a few times, each value becomes a Python object, and each JSON object may be a
    message, with a verdict and a part of the reply.
    """
    values = len(body) - len(body.translate(None, b",[&"))
    return 6 * len(body) + 100 * values + 1500 * body.count(b"{")


async def _deliver(
    response: Response, share: Share, scope: Scope, receive: Receive, send: Send
) -> None:
    """The work is done, so the reply is never refused. A large one counts until it is read."""
    share.resize(len(response.body), may_refuse=False)
    if not share.size:
        share.release()
        return await response(scope, receive, send)
    try:
        async with share.waiting(None):
            await _start(response, send)
            await send({"type": "http.response.body"})
    except TimeoutError:
        scope["state"]["hang_up"]()
        await send({"type": "http.response.body"})  # returns once the connection is gone


async def _refuse_unread(response: Response, receive: Receive, send: Send) -> None:
    """Answer at once, then let the upload end: to close on it would lose the client its answer."""
    await _start(response, send)
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


async def _start(response: Response, send: Send) -> None:
    """Send all of a response, but leave it open."""
    status, headers = response.status_code, response.raw_headers
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
