"""The one way in for every API call: admit the caller, read JSON, run the handler, write JSON."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from streamnb.errors import StreamnbError
from streamnb.events import decode_json
from streamnb.web.access import Caller, Gate
from streamnb.web.refusal import RefusalError

MAX_BODY_BYTES = 4 * 2**20
_BODY_SECONDS = 30
_DRAIN_SECONDS = 2
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}

_to_json = msgspec.json.Encoder().encode


@dataclass(frozen=True)
class Call:
    caller: Caller
    request: Request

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


class Endpoint:
    """An operation as an ASGI application."""

    def __init__(self, operation: Operation, gate: Gate) -> None:
        self._operation, self._gate = operation, gate
        self._decode = msgspec.json.Decoder(operation.body).decode

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            call = Call(self._admit(request), request)
            body = await _read_body(request)
        except RefusalError as refusal:
            await _refuse_unread(refusal, receive, send)
        except ClientDisconnect:
            pass
        else:
            response = await self._respond(body, call)
            await response(scope, receive, send)

    def _admit(self, request: Request) -> Caller:
        caller = self._gate.admit(request)
        if self._operation.moderators_only and not caller.is_moderator:
            raise RefusalError(403, "moderators_only", "this needs a moderator's token")
        if request.method != "POST":
            raise RefusalError(405, "bad_method", "use POST, with a JSON body")
        # No other site can send this type without asking first, and nothing here says yes.
        media_type = request.headers.get("content-type", "").partition(";")[0]
        if media_type.strip().lower() != "application/json":
            raise RefusalError(415, "not_json", "send `Content-Type: application/json`")
        return caller

    async def _respond(self, body: bytes, call: Call) -> Response:
        try:
            return json_response(await self._operation.handler(self._parse(body), call))
        except RefusalError as refusal:
            return refusal_response(refusal)
        except StreamnbError as error:
            return refusal_response(RefusalError.of(error))
        except RecursionError:
            return refusal_response(RefusalError(400, "bad_json", "the body is nested too deeply"))

    def _parse(self, body: bytes) -> Any:
        try:
            return decode_json(self._decode, body)
        except msgspec.ValidationError as error:
            raise RefusalError(422, "bad_request", str(error)) from None
        except ValueError as error:
            raise RefusalError(400, "bad_json", f"the body is not JSON: {error}") from None


def json_response(content: object) -> Response:
    return Response(_to_json(content), 200, _HEADERS, "application/json")


def refusal_response(refusal: RefusalError) -> Response:
    headers = _HEADERS | refusal.headers
    return Response(_to_json(refusal.problem), refusal.status, headers, "application/json")


async def _read_body(request: Request) -> bytes:
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    if declared <= MAX_BODY_BYTES:
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                while len(body) <= MAX_BODY_BYTES:
                    part = await request.receive()
                    if part["type"] == "http.disconnect":
                        raise ClientDisconnect
                    body += part["body"]
                    if not part["more_body"] and len(body) <= MAX_BODY_BYTES:
                        return bytes(body)
        except TimeoutError:
            raise RefusalError(408, "too_slow", f"the body took over {_BODY_SECONDS} s") from None
    raise RefusalError(413, "too_large", f"the body is longer than {MAX_BODY_BYTES} bytes")


async def _refuse_unread(refusal: RefusalError, receive: Receive, send: Send) -> None:
    """Answer at once, then let the upload end: to close on it would lose the client its answer."""
    response = refusal_response(refusal)
    await send(
        {"type": "http.response.start", "status": refusal.status, "headers": response.raw_headers}
    )
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
