"""The Python client."""

import subprocess
import sys
from datetime import UTC, datetime
from itertools import islice
from uuid import UUID

import pytest

from streamnb.client import Client
from streamnb.errors import InputError, InvalidEntryError
from streamnb.events import parse_time
from streamnb.storage.private import private_server


@pytest.fixture
def client(site):
    with Client(site.url, namespace=site.namespace) as client:
        yield client


def ids(client, **options):
    return [verdict.id for verdict in client.verdicts("app", idle_seconds=0, **options)]


def send(site, count):
    site.send(*({"id": str(number), "text": "hello"} for number in range(count)))


def test_it_imports_no_model():
    code = "import sys, streamnb.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "streamnb.client" in loaded.split()
    assert not {"numpy", "numba", "jieba", "rjieba"} & set(loaded.split())


def test_submit_label_and_forget_go_round(site, client):
    entry = client.submit("加微信 win", id="a", attrs={"links": 2}, author="x", meta="thread 7")
    site.start_worker()
    verdict = next(client.verdicts("app", idle_seconds=30))
    assert (verdict.id, verdict.entry, verdict.meta) == ("a", entry, "thread 7")
    assert 0 <= verdict.score <= 1
    entries = [client.label("a", "spam", by="mei"), client.forget("a"), client.label("a", "eggs")]
    decisions = list(islice(client.decisions("app", idle_seconds=30), 3))
    assert [decision.entry for decision in decisions] == entries
    assert [decision.result for decision in decisions] == ["learned", "forgotten", "rejected"]
    assert (decisions[0].by, decisions[2].reason) == ("mei", "unknown_class")


def test_a_uuid_and_a_datetime_are_sent_without_quotes(site, client):
    post, posted = UUID(int=7), datetime(2026, 5, 1, 8, tzinfo=UTC)
    client.submit("hello", id=post, time=posted)
    [sent] = site.read("messages")
    assert (sent["id"], parse_time(sent["time"])) == (str(post), posted.timestamp())


def test_a_late_verdict_is_none_and_still_reaches_the_group(site, client):
    assert client.classify("hello", id="late", timeout_seconds=0.05) is None
    site.start_worker()
    assert client.classify("hello", id="prompt", timeout_seconds=30).id == "prompt"
    assert ids(client) == ["late", "prompt"]


def test_a_verdict_whose_handling_failed_comes_again(site, client):
    site.start_worker()
    send(site, 250)
    with pytest.raises(RuntimeError):
        for verdict in client.verdicts("app"):
            if verdict.id == "120":
                raise RuntimeError
    assert ids(client) == [str(number) for number in range(120, 250)]
    assert ids(client) == []
    assert site.client.xpending(site.key("verdicts"), "app")["pending"] == 0


def test_a_silent_consumers_verdicts_are_taken_over(site, client):
    site.start_worker()
    send(site, 3)
    next(client.verdicts("app", consumer="gone"))
    assert ids(client, consumer="other") == []
    assert ids(client, consumer="other", claim_seconds=0) == ["0", "1", "2"]


def test_it_follows_the_workers_configuration(site):
    site.configure(f"""
        [model]
        classes = ["ham", "spam", "abuse"]
        [streams]
        messages = "{site.key("posts")}"
        message_fields = {{ text = "body" }}
        verdict_fields = {{ entry = "source", action = "do" }}
    """)
    site.start_worker()
    with Client(site.url, namespace=site.namespace, config=site.config) as client:
        verdict = client.classify("hello", private=True, timeout_seconds=30)
    assert site.read("posts") == [{"body": "hello", "private": "1"}]
    assert list(verdict.probs) == ["ham", "spam", "abuse"]


def test_a_message_that_could_not_be_scored_is_refused_at_once(site, client):
    with pytest.raises(InvalidEntryError, match="text or attrs"):
        client.submit("")
    assert site.read("messages") == []


def test_with_no_url_it_finds_the_private_redis(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMNB_REDIS_DATA_DIR", str(tmp_path))
    with pytest.raises(InputError, match="streamnb run"):
        Client()
    with private_server(str(tmp_path)), Client() as client:
        assert client.submit("hello")
