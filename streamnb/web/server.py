"""Serving HTTP from a thread beside the worker's loop."""

import errno
import logging
import resource
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import uvicorn

from streamnb.errors import StreamnbError
from streamnb.logs import report
from streamnb.web.access import Gate
from streamnb.web.app import application
from streamnb.web.budget import Budget
from streamnb.web.connections import Connection, Connections
from streamnb.worker.loop import Worker

_MAX_CONNECTIONS = 2048
_BUDGET_BYTES = 128 * 2**20  # freed memory is not all reused, so the peak may be twice this
_BACKLOG = 2048


@contextmanager
def serving(worker: Worker) -> Iterator[str]:
    """Serve until the block ends. Yields the address, with the port that was bound."""
    listener = _listen(worker.settings.http.address, worker.sources.names("http", "address"))
    host, port = listener.getsockname()[:2]
    gate = Gate(worker.settings.http, host)
    if gate.is_shut:
        report("serving only metrics and health: the API and the review page need [http] tokens")
    with listener, application(worker, gate) as app:
        config = uvicorn.Config(
            app,
            http=_limited_connections(),
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            server.should_exit = True
            thread.join()


def _limited_connections() -> Any:
    """A quarter of the files stay the worker's own, and of the connections, free for health."""
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = _MAX_CONNECTIONS
    if files != resource.RLIM_INFINITY:
        limit = min(limit, files * 3 // 4)
    return partial(Connection, Connections(limit), Budget(limit * 3 // 4, _BUDGET_BYTES))


def _listen(address: str, was_named: bool) -> socket.socket:
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host.strip("[]") or "127.0.0.1", int(port)), family=family, backlog=_BACKLOG
        )
    except OSError as error:
        if not was_named and error.errno == errno.EADDRINUSE:
            report("the default port is busy; taking a free one", logging.WARNING, busy=address)
            return _listen(f"{host}:0", was_named=True)
        raise StreamnbError(f"cannot listen on {address}: {error}. Pass --http HOST:PORT") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers' ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
