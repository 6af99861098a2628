"""Serving HTTP from a thread beside the worker's loop."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette

from streamnb.errors import StreamnbError
from streamnb.service.worker import Worker
from streamnb.web.health import health_routes


@contextmanager
def serving(worker: Worker) -> Iterator[str]:
    """Serve until the block ends. Yields the address, with the port that was bound."""
    listener = _listen(worker.settings.http.address)
    app = Starlette(routes=health_routes(worker))
    config = uvicorn.Config(
        app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        host, port = listener.getsockname()[:2]
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        server.should_exit = True
        thread.join()


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]") or "127.0.0.1", int(port)), family=family)
    except (OSError, OverflowError) as error:
        raise StreamnbError(f"cannot listen on {address}: {error}. Pass --http HOST:PORT") from None
