"""Every route of the HTTP port."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.resources import files
from pathlib import PurePath

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from streamnb.web import decisions
from streamnb.web.access import Gate
from streamnb.web.akismet import Akismet, AkismetEndpoint
from streamnb.web.classifying import Classifying
from streamnb.web.endpoint import Endpoint, refusal_response
from streamnb.web.health import health_routes
from streamnb.web.labelling import Labelling
from streamnb.web.openapi import describe
from streamnb.web.refusal import RefusalError
from streamnb.web.reporting import Reporting
from streamnb.web.reviewing import Reviewing
from streamnb.web.threads import Batches, Threads
from streamnb.worker import direct
from streamnb.worker.loop import Worker

_STORE_THREADS = 16  # they mostly wait for decisions
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_DOCUMENT_HEADERS = {
    # Trusted Types make the browser itself refuse to turn any string into markup.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


@contextmanager
def application(worker: Worker, gate: Gate) -> Iterator[ASGIApp]:
    with (
        closing(Threads(worker, 1)) as scorer,
        closing(Threads(worker, _STORE_THREADS)) as threads,
        closing(Threads(worker, decisions.THREADS)) as readers,
    ):
        scoring = Batches(scorer, partial(direct.answer, worker))
        operations = [
            Classifying(worker, scoring, threads).operation,
            Labelling(worker, threads).operation,
            Reporting(worker, threads).operation,
            decisions.Decisions(worker, readers).operation,
            *Reviewing(worker, threads).operations,
        ]
        methods = Akismet(worker, scoring, threads).methods
        description = msgspec.json.encode(describe(operations, methods))
        endpoints: dict[str, ASGIApp] = {
            **{operation.path: Endpoint(operation, gate) for operation in operations},
            **{method.path: AkismetEndpoint(method, gate) for method in methods},
        }
        documents = Starlette(
            routes=[
                *health_routes(worker, gate),
                *_page_routes(gate),
                _document("/openapi.json", description, "application/json", gate),
            ],
            exception_handlers={404: _not_found},
        )

        async def route(scope: Scope, receive: Receive, send: Send) -> None:
            """The API's paths are fixed, and its endpoints need none of Starlette's layers."""
            await endpoints.get(scope["path"].removesuffix("/"), documents)(scope, receive, send)

        yield route


def _page_routes(gate: Gate) -> Iterator[Route]:
    for file in (files("streamnb.web") / "page").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/" if file.name == "index.html" else f"/page/{file.name}"
            yield _document(path, file.read_bytes(), media_type, gate)


def _document(path: str, content: bytes, media_type: str, gate: Gate) -> Route:
    async def serve(request: Request) -> Response:
        try:
            gate.check_open(request)
        except RefusalError as refusal:
            return refusal_response(refusal)
        return Response(content, 200, _DOCUMENT_HEADERS, media_type)

    return Route(path, serve)


async def _not_found(request: Request, error: Exception) -> Response:
    return refusal_response(RefusalError(404, "not_found", "/openapi.json lists the API's paths"))
