"""POST /v1/classify and /v1/labels."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from streamnb.events import MAX_TEXT_BYTES
from streamnb.labels.ledger import read_records
from streamnb.messages.lookup import read_messages
from streamnb.web.bounded import MAX_BODY_BYTES
from tests.support.http import Api
from tests.support.servers import RedisServer, wait_until
from tests.support.site import Site
from tests.support.traffic import as_messages, make_rows


@pytest.fixture(scope="module")
def trained(server, tmp_path_factory):
    """A worker for the tests that leave its model alone."""
    with Site(server.client, server.url, tmp_path_factory.mktemp("http")) as site:
        site.start_worker()
        site.teach(make_rows(300))
        yield site


@pytest.fixture
def api(trained):
    return Api(trained.workers[0])


def connect(api):
    address = urlsplit(api.address)
    return socket.create_connection((address.hostname, address.port), timeout=10)


def test_a_path_may_end_in_a_slash(api):
    assert api.post("/v1/classify/", {"id": "slash", "text": "hello"})["id"] == "slash"


def test_verdicts_are_the_streams_own_and_in_order(trained, api):
    messages = as_messages(make_rows(1200, prefix="same"))
    over_http, streamed = api.post("/v1/classify", messages), trained.send(*messages)
    for name in ("id", "label", "action", "reason", "model"):
        assert [verdict[name] for verdict in over_http] == [verdict[name] for verdict in streamed]
    assert [v["score"] for v in over_http] == pytest.approx([float(v["score"]) for v in streamed])
    assert {verdict["action"] for verdict in over_http} >= {"allow", "block"}


def test_each_entry_of_a_long_list_holds_its_own_message(trained, api):
    messages = as_messages(make_rows(1600, prefix="kept"))
    for message in messages[::3] + messages[500:1100]:
        message.pop("id", None)
    verdicts = api.post("/v1/classify", messages)
    assert ["entry" in verdict for verdict in verdicts] == ["id" in m for m in messages]
    places = [("direct", verdict["entry"]) for verdict in verdicts if verdict["id"]]
    kept = [(message.id, message.text) for message in read_messages(trained.database(), places)]
    assert kept == [(m["id"], m["text"]) for m in messages if "id" in m]


def test_concurrent_callers_each_get_their_own_verdict(api):
    messages = as_messages(make_rows(120, prefix="many"))
    for message in messages[::2]:
        del message["id"]
    with ThreadPoolExecutor(12) as pool:
        singly = list(pool.map(lambda message: api.post("/v1/classify", message), messages))
    together = api.post("/v1/classify", messages)
    assert [verdict["id"] for verdict in singly] == [message.get("id") for message in messages]
    assert [v["score"] for v in singly] == pytest.approx([v["score"] for v in together])


def test_evidence_comes_on_request_and_meta_is_echoed(api):
    message = {"text": "claim your casino prize 中奖", "meta": {"thread": 7}}
    assert "evidence" not in api.post("/v1/classify", message)
    verdict = api.post("/v1/classify?explain=1", message)
    assert verdict["meta"] == {"thread": 7}
    assert any(piece["odds"] > 1 and piece["span"] for piece in verdict["evidence"])
    plain, explained = api.post("/v1/classify", [message, message | {"explain": True}])
    assert "evidence" not in plain
    assert explained["evidence"] == verdict["evidence"]


def test_a_bad_message_in_a_list_spoils_no_other(api):
    rows = [{"id": 1}, {"id": 2, "text": "lunch"}, {"text": "x", "attrs": {"nested": {}}}]
    empty, good, nested = api.post("/v1/classify", rows)
    assert (empty["id"], empty["action"], empty["reason"]) == ("1", "review", "invalid")
    assert "flat" in nested["error"]
    assert good["reason"] == "model"
    assert api.post("/v1/classify", []) == []


@pytest.mark.parametrize(
    "body",
    [
        b'{"text": "cut \\ud83d"}',
        b'{"text": "cut \xf0\x9f"}',
        '\ufeff{"text": "cut \ufffd"}'.encode(),
    ],
)
def test_broken_text_is_repaired_and_scored(api, body):
    assert api.post("/v1/classify", body) == api.post("/v1/classify", {"text": "cut \ufffd"})


REFUSED = {
    "no body": ("/v1/classify", b"", 400, "bad_json"),
    "cut short": ("/v1/classify", b'{"text": ', 400, "bad_json"),
    "deep": ("/v1/classify", b'{"meta":' + b"[" * 100_000, 400, "bad_json"),
    "a string": ("/v1/classify", "hello", 422, "bad_request"),
    "wrong type": ("/v1/classify", {"text": 5}, 422, "bad_request"),
    "empty": ("/v1/classify", {}, 422, "empty"),
    "attrs a list": ("/v1/classify", {"attrs": [1]}, 422, "bad_attrs"),
    "long text": ("/v1/classify", {"text": "x" * (MAX_TEXT_BYTES + 1)}, 413, "too_large"),
    "long list": ("/v1/classify", [{"text": "x"}] * 10_001, 413, "too_large"),
    "much to explain": ("/v1/classify?explain", [{"text": "x"}] * 101, 413, "too_large"),
    "long body": ("/v1/classify", b" " * (3 * MAX_BODY_BYTES), 413, "too_large"),
    "GET": ("/v1/classify", None, 405, "bad_method"),
    "no such path": ("/v1/nothing", {}, 404, "not_found"),
    "no id": ("/v1/labels", {"label": "spam"}, 422, "no_id"),
    "no such class": ("/v1/labels", {"id": "a", "label": "eggs"}, 422, "unknown_class"),
    "no such message": ("/v1/labels", {"id": "never", "label": "spam"}, 422, "message_gone"),
    "many labels": ("/v1/labels", [{"id": "a", "label": "ham"}] * 1001, 413, "too_large"),
    "bad undo": ("/v1/review/undo", {"undo": "1-1\n"}, 422, "bad_request"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_request_gets_a_clear_refusal(api, case):
    path, body, status, error = REFUSED[case]
    assert api.refusal(path, body) == (status, error)


def test_a_large_body_is_refused_before_it_ends(api):
    head = "POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    unsized = f"Transfer-Encoding: chunked\r\n\r\nffffff\r\n{' ' * (MAX_BODY_BYTES + 1)}"
    for rest in ("Content-Length: 9999999999\r\n\r\n", unsized):
        with connect(api) as connection:
            connection.sendall((head + rest).encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_endless_headers_are_refused(api):
    with connect(api) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 70_000)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_openapi_describes_what_is_served(api):
    text = api.request("/openapi.json")[2].decode()
    document = json.loads(text)
    schemas = document["components"]["schemas"]
    assert {"/v1/classify", "/v1/labels", "/v1/decisions"} <= document["paths"].keys()
    assert "/1.1/comment-check" in document["paths"]
    for reference in text.split('"#/components/schemas/')[1:]:
        assert reference.partition('"')[0] in schemas
    verdict = api.post("/v1/classify?explain=1", {"text": "hello", "meta": 1})
    described = schemas["VerdictOut"]
    assert set(described["required"]) <= verdict.keys() <= described["properties"].keys()
    assert "probs" in described["required"]
    assert described["properties"]["probs"]["type"] == "object"


def test_a_message_with_an_id_can_be_labelled_later_and_counts_for_accuracy(site):
    worker = site.start_worker()
    api = Api(worker)
    messages = [{"text": "no id"}, {"id": 7, "text": "win a prize", "attrs": {"links": 2}}]
    verdict = api.post("/v1/classify", messages)[1]
    decision = api.post("/v1/labels", {"id": 7, "label": "SPAM", "by": "mei"})
    assert (
        decision.items() >= {"id": "7", "label": "spam", "by": "mei", "result": "learned"}.items()
    )
    act = read_records(site.database(), ["7"])["7"].current
    assert (act.text, act.attrs, act.issued.score) == (
        "win a prize",
        {"links": 2},
        verdict["score"],
    )
    assert worker.metric("streamnb_accuracy_sample_size", sample="all") == 1
    assert worker.metric("streamnb_messages_total", action=verdict["action"]) == 2
    assert site.read("verdicts") == []


def test_a_list_of_labels_is_checked_whole_and_decided_in_order(site):
    site.configure('[streams]\nlabel_fields = { id = "post", label = "verdict" }')
    api = Api(site.start_worker())
    spam = {"id": "a", "text": "hello", "label": "spam"}
    assert api.refusal("/v1/labels", [spam, {"id": "b"}]) == (422, "unknown_class")
    assert site.read("labels") == []
    labels = [
        spam,
        {"id": "a", "label": "ham"},
        {"id": "a", "forget": True},
        {"id": "b", "forget": 1},
    ]
    results = [decision["result"] for decision in api.post("/v1/labels", labels)]
    assert results == ["learned", "relabelled", "forgotten", "rejected"]
    assert site.read("labels")[0]["post"] == "a"


def test_a_label_that_waits_for_its_message_is_reported_as_queued(site, monkeypatch):
    monkeypatch.setattr("streamnb.review.moderation._PATIENCE_SECONDS", 0.1)
    api = Api(site.start_worker())
    assert api.post("/v1/labels", {"id": "a", "label": "spam", "wait": True})["result"] == "queued"
    api.post("/v1/classify", {"id": "a", "text": "late"})
    wait_until(lambda: site.ledger() == {"a": "spam"})


def test_health_answers_while_redis_hangs_and_the_api_comes_back_with_it(tmp_path):
    with RedisServer(tmp_path) as redis, Site(redis.client, redis.url, tmp_path) as site:
        worker = site.start_worker()
        api, message = Api(worker), {"text": "hello"}
        api.post("/v1/classify", message)
        redis.process.send_signal(signal.SIGSTOP)
        with ThreadPoolExecutor(1) as pool:
            stuck = pool.submit(api.request, "/v1/classify", message)
            assert all(worker.get("/healthz")[0] == 200 for _ in range(30))
            assert not stuck.done()
            redis.kill()
            assert stuck.result()[0] == 503
        assert api.refusal("/v1/labels", message | {"label": "ham"}) == (503, "unavailable")
        redis.start()
        wait_until(lambda: api.request("/v1/classify", message)[0] == 200)
