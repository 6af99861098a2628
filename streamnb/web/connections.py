"""uvicorn's HTTP connections, with the limits that they lack."""

import asyncio
from collections import OrderedDict
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from streamnb.web.budget import Budget

_IDLE_SECONDS = 10
_MAX_HEAD_BYTES = 64 * 1024
_MAX_HEADERS = 256
_MAX_PIPELINED = 64


class Connections:
    """Those that are open. Past the limit the idlest is closed, so a newcomer is always heard."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._idlest_first: OrderedDict[Connection, None] = OrderedDict()

    def add(self, connection: Connection) -> None:
        self._idlest_first[connection] = None
        if len(self._idlest_first) > self._limit:
            next(other for other in self._idlest_first if not other.awaits_answer).hang_up()

    def mark_active(self, connection: Connection) -> None:
        if connection in self._idlest_first:
            self._idlest_first.move_to_end(connection)

    def discard(self, connection: Connection) -> None:
        self._idlest_first.pop(connection, None)


class Connection(HttpToolsProtocol):
    """Its requests find `budget` and `hang_up` in their `state`."""

    def __init__(self, peers: Connections, budget: Budget, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.app_state = {"budget": budget, "hang_up": self.hang_up}
        self._peers = peers
        self._steps = 0  # part of a head is no step, or a trickle would hold the connection
        self._bytes_since_step = 0

    @property
    def awaits_answer(self) -> bool:
        return self._is_handling and not self.cycle.more_body

    @property
    def _is_handling(self) -> bool:
        """Whether the application has a request in hand. It times the body itself."""
        return bool(self.cycle) and not (self.cycle.response_started or self.flow.write_paused)

    def hang_up(self) -> None:
        """Unlike closing, this does not wait for the client to read what is left."""
        self._peers.discard(self)
        self.transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch(None)
        self._peers.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._peers.discard(self)
        self._watchdog.cancel()
        self.app_state = {}  # it refers back to this connection, whose buffers should go now
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._unset_keepalive_if_required()
        self._bytes_since_step += len(data)
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self.send_400_response("The request is not valid HTTP.")
            return
        if self._bytes_since_step > _MAX_HEAD_BYTES or len(self.headers or ()) > _MAX_HEADERS:
            self.send_400_response("The request's headers are too long.")
        elif len(self.pipeline) > _MAX_PIPELINED:
            self.send_400_response("Too many requests were sent ahead of their answers.")

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._step()
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._step()
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._step()
        super().on_response_complete()

    def _parse(self, data: bytes | memoryview) -> None:
        """httptools skips the body after `Upgrade`, so such a request is read again without it."""
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as offer:
                headers = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
                if len(headers) == len(self.headers):
                    raise httptools.HttpParserError("CONNECT is not served") from None
                version = self.parser.get_http_version().encode()
                line = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)
                data = b"\r\n".join([line, *headers, b"", data[offer.args[0] :]])
                self.parser = httptools.HttpRequestParser(self)

    def _step(self) -> None:
        self._steps += 1
        self._bytes_since_step = 0
        self._peers.mark_active(self)

    def _watch(self, earlier: tuple[int, int] | None) -> None:
        progress = self._steps, self.transport.get_write_buffer_size()
        if progress == earlier and not self._is_handling:
            self.hang_up()
        else:
            self._watchdog = self.loop.call_later(_IDLE_SECONDS, self._watch, progress)
