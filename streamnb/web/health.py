"""What is served on any address, with no token: metrics and health."""

import time

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from streamnb.service.metrics import NamespaceCollector
from streamnb.service.worker import Worker

_STUCK_SECONDS = 120


def health_routes(worker: Worker) -> list[Route]:
    registry = worker.counters.registry
    registry.register(NamespaceCollector(worker.judge))

    def metrics(request: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def healthz(request: Request) -> Response:
        is_stuck = time.monotonic() - worker.last_beat > _STUCK_SECONDS
        return PlainTextResponse("stuck\n", 503) if is_stuck else PlainTextResponse("ok\n")

    async def readyz(request: Request) -> Response:
        unready = worker.unready
        return PlainTextResponse(f"{unready or 'ready'}\n", 503 if unready else 200)

    return [Route("/metrics", metrics), Route("/healthz", healthz), Route("/readyz", readyz)]
