"""Too many connections, too many bodies, and clients that stop half way."""

import asyncio
import http.client
import json
import resource
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from starlette.routing import Route, Router

from streamnb.web import connections, server
from streamnb.web.bounded import MAX_BODY_BYTES
from streamnb.web.endpoint import Endpoint
from streamnb.web.operation import Operation
from tests.support.http import Api
from tests.support.servers import wait_until
from tests.support.site import Site

POST = b"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


@pytest.fixture(scope="module")
def limited(server, tmp_path_factory):
    """A worker's process, with a limit of 1,024 files."""
    if sys.platform != "linux":
        pytest.skip("its memory is read from /proc")
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    with Site(server.client, server.url, tmp_path_factory.mktemp("site")) as site:
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, before[1]))
        site.configure("[model]\nstarter = false")
        site.spawn_worker()
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, before[1]), before[1]))
        site.workers[0].wait_ready()
        yield site
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def post(body, headers=b""):
    return POST + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


def connect(worker):
    return socket.create_connection(("127.0.0.1", int(worker.address.rpartition(":")[2])), 60)


@contextmanager
def crowd(worker, count, sent):
    """Connections that have each sent this much, and then neither write nor read."""
    with ExitStack() as stack:
        opened = []
        for _ in range(count):
            opened.append(stack.enter_context(connect(worker)))
            with suppress(ConnectionError):
                opened[-1].sendall(sent)
        yield opened


def reply(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True


def assert_is_well(site):
    worker = site.workers[0]
    assert [worker.get(path)[0] for path in ("/healthz", "/metrics")] == [200, 200]
    assert Api(worker).post("/v1/classify", {"text": "hello"})["score"] == 0.5
    assert site.send({"text": "hello"})[0]["score"] == "0.5"
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    peak_kib = int(status.partition("VmHWM:")[2].split()[0])
    assert peak_kib * 1024 < 600e6
    assert "Traceback" not in worker.log.read_text()


@pytest.mark.parametrize(
    "sent",
    [b"", POST, post(b"{}")[:-1], post(b"{}", b"Origin: null\r\n")[:-1]],
    ids=["silent", "in the head", "in the body", "refused"],
)
def test_more_stalled_connections_than_files_shut_nobody_out(limited, sent):
    with crowd(limited.workers[0], 1100, sent):
        assert_is_well(limited)


def test_more_long_polls_than_places_shut_nobody_out_and_end_in_an_empty_page(limited):
    poll = post(b'{"wait": 60}').replace(b"/v1/classify", b"/v1/decisions")
    with crowd(limited.workers[0], 500, poll) as first:
        Api(limited.workers[0]).post("/v1/decisions", {"wait": 0.1})  # now those are waiting
        with crowd(limited.workers[0], 200, poll):
            status, body = reply(first[0])
            assert (status, json.loads(body)["decisions"]) == (200, [])
            assert_is_well(limited)


def test_unfinished_uploads_are_bounded_and_make_way(limited):
    worker = limited.workers[0]
    with crowd(worker, 300, post(b" " * MAX_BODY_BYTES)[:-1]) as uploads:
        assert_is_well(limited)
        answered = select.poll()
        for upload in uploads:
            answered.register(upload, select.POLLIN)
        assert len(answered.poll(0)) > 200
        batch = [{"text": "hello " * 100}] * 1000
        wait_until(lambda: Api(worker).request("/v1/classify", batch)[0] == 200, 10)


@pytest.mark.parametrize(
    ("count", "body"),
    [(200, [{}] * 10_000), (12, {"text": "x", "meta": [[[]]] * 690_000})],
    ids=["many messages", "many values"],
)
def test_bodies_that_swell_when_parsed_are_bounded(limited, count, body):
    with crowd(limited.workers[0], count, post(json.dumps(body).encode())) as callers:
        assert_is_well(limited)
        with ThreadPoolExecutor(count) as pool:
            statuses = {status for status, _ in pool.map(reply, callers)}
    assert statuses - {503} == ({200} if isinstance(body, list) else {413})
    assert_is_well(limited)


@pytest.fixture
def small(site, monkeypatch):
    """A worker with room for 8 connections and 1 MB, whose API can be slow or say a lot."""

    async def answer(body, call):
        await asyncio.sleep(body.get("seconds", 0))
        return "x" * body.get("bytes", 0)

    @contextmanager
    def application(worker, gate):
        endpoint = Endpoint(Operation("/", answer, dict, str), gate)
        with real_application(worker, gate) as app:
            yield Router([Route("/v1/classify", endpoint)], default=app)

    real_application = server.application
    monkeypatch.setattr(server, "application", application)
    monkeypatch.setattr(server, "_MAX_CONNECTIONS", 8)
    monkeypatch.setattr(server, "_BUDGET_BYTES", 10**6)
    return site.start_worker()


def test_a_connection_is_timed_out_unless_it_waits_for_its_answer(small, monkeypatch):
    monkeypatch.setattr(connections, "_IDLE_SECONDS", 0.3)
    with connect(small) as waiting, connect(small) as silent, connect(small) as unfinished:
        waiting.sendall(post(b'{"seconds": 1.5}'))
        unfinished.sendall(POST)
        assert is_closed(silent)
        assert is_closed(unfinished)
        assert reply(waiting)[0] == 200


def test_callers_that_wait_for_answers_are_kept_and_leave_room_for_health(small):
    with crowd(small, 6, post(b'{"seconds": 2}')) as waiting:
        wait_until(lambda: Api(small).request("/v1/classify", {})[0] == 503, 2)
        with crowd(small, 20, b""):
            assert small.get("/healthz")[0] == 200
        assert [reply(caller)[0] for caller in waiting] == [200] * 6


def test_a_reply_that_is_not_read_makes_way(small):
    large = b" " * 50_000 + b"{}"
    with connect(small) as deaf:
        deaf.sendall(post(b'{"bytes": 30000000}'))
        deaf.recv(1, socket.MSG_PEEK)
        wait_until(lambda: Api(small).request("/v1/classify", large)[0] == 200, 5)
        with pytest.raises((ConnectionError, http.client.IncompleteRead)):
            reply(deaf)


@pytest.mark.parametrize(
    "sent", [POST + b"a:\r\n" * 1000, post(b'{"seconds": 1}') + HEALTH * 1000], ids=len
)
def test_a_connection_cannot_pile_up_headers_or_requests(small, sent):
    with connect(small) as connection:
        connection.sendall(sent)
        assert reply(connection)[0] == 400


def test_an_offer_of_http_2_is_passed_over(site):
    worker, body = site.start_worker(), b'{"text": "hello", "meta": 7}'
    chunked = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    with connect(worker) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for request in (post(body, H2C), POST + H2C + chunked):
            for step in (len(request), 7):
                for start in range(0, len(request), step):
                    connection.sendall(request[start : start + step])
                status, verdict = reply(connection)
                assert (status, json.loads(verdict).get("meta")) == (200, 7)
        connection.sendall(b"CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert reply(connection)[0] == 400
