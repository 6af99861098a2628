"""Serving an operation: admit the caller, read JSON, run the handler, write JSON."""

from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from streamnb.events import decode_json
from streamnb.web.access import Caller, Gate
from streamnb.web.bounded import HEADERS, BoundedEndpoint
from streamnb.web.operation import Call, Operation
from streamnb.web.refusal import RefusalError

_to_json = msgspec.json.Encoder().encode


class Endpoint(BoundedEndpoint):
    def __init__(self, operation: Operation, gate: Gate) -> None:
        self._operation, self._gate = operation, gate
        self._decode = msgspec.json.Decoder(operation.body).decode

    def admit(self, request: Request) -> Caller:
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

    async def respond(self, body: bytes, call: Call) -> Response:
        try:
            reply = await self._operation.handler(self._parse(body), call)
            return Response(_to_json(reply), 200, HEADERS, "application/json")
        except RecursionError:
            raise RefusalError(400, "bad_json", "the body is nested too deeply") from None

    def refuse(self, refusal: RefusalError) -> Response:
        return refusal_response(refusal)

    def _parse(self, body: bytes) -> Any:
        try:
            return decode_json(self._decode, body)
        except msgspec.ValidationError as error:
            raise RefusalError(422, "bad_request", str(error)) from None
        except ValueError as error:
            raise RefusalError(400, "bad_json", f"the body is not JSON: {error}") from None


def refusal_response(refusal: RefusalError) -> Response:
    headers = HEADERS | refusal.headers
    return Response(_to_json(refusal.problem), refusal.status, headers, "application/json")
