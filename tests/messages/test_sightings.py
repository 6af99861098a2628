"""Floods, waves and authors' records, through real workers."""

import time

import numpy as np
import pytest

from streamnb.client import Client
from streamnb.counts.mirror import Mirror
from streamnb.engine.sightings import WIDTH
from streamnb.messages.judge import Judge
from streamnb.messages.sightings import SightingExchange
from tests.support.http import Api
from tests.support.servers import wait_until
from tests.support.traffic import make_rows

NOTICE = "lunch meeting at home today, the garden report and dinner with mum is late"
SPAM = "claim your casino bonus prize now, urgent crypto loan offer for the winner"


@pytest.fixture
def site(site):
    site.start_worker()
    site.teach(make_rows(200))
    return site


def copies(numbers, text=NOTICE, **fields):
    fields = {"id": "c{}", "text": text, "author": "ann"} | fields
    return [{name: value.format(n) for name, value in fields.items()} for n in numbers]


def reasons(verdicts):
    return [verdict["reason"] for verdict in verdicts]


def test_a_flood_and_a_wave_are_held_and_say_why(site):
    flood = site.send(*copies(range(200)))
    assert [verdict["action"] for verdict in flood] == ["allow"] * 4 + ["review"] * 196
    assert flood[199]["detail"].startswith("200th near copy in ")
    wave = site.send(
        *copies(range(50), "回家吃饭，周末开会 www.example.com", author="new{}", id="w{}")
    )
    assert [reason == "flood" for reason in reasons(wave)] == [False] * 9 + [True] * 41
    assert wave[11]["detail"].endswith("from 12 accounts")
    [worker] = site.workers
    wait_until(lambda: worker.metric("streamnb_verdict_reasons_total", reason="flood") == 237)


def test_greetings_clean_texts_edits_and_imports_are_no_flood(site):
    site.teach([{"text": NOTICE, "label": "ham"}])
    other = "please take the train home with the report, thanks"
    old = copies(range(20), other, id="old{}", author="importer")
    for n, message in enumerate(old):
        message["time"] = 1_600_000_000 + 3600 * n
    verdicts = site.send(
        *copies(range(20), "Thanks!", author="fan{}", id="t{}"),
        *copies(range(20), "Thanks!", author="guest", id="g{}"),
        *copies(range(20)),
        *copies(range(20), other + " {}", id="edited"),
        *old,
    )
    assert "flood" not in reasons(verdicts)


def test_a_backlog_that_drains_at_once_is_no_flood(site):
    site.workers.pop().stop()
    began = int(time.time()) - 20 * 3600
    site.client.delete(site.key("messages"))
    for n, message in enumerate(copies(range(20))):
        site.client.xadd(site.key("messages"), message, id=f"{(began + 3600 * n) * 1000}-0")
    site.start_worker()
    site.wait_settled()
    assert reasons(site.read("verdicts")) == ["model"] * 20


def test_two_workers_count_one_flood_and_a_new_one_picks_it_up(site):
    first, second = site.workers[0], site.start_worker()
    messages = copies(range(6), author="name{}", ip="192.0.2.7")
    for worker, part in ((first, messages[:2]), (second, messages[2:4])):
        entries = site.client.xlen(site.key("sightings"))
        assert reasons(Api(worker).post("/v1/classify", part)) == ["model"] * 2
        wait_until(lambda: site.client.xlen(site.key("sightings")) > entries)  # noqa: B023
    assert site.send(messages[4])[0]["detail"].startswith("5th near copy")
    while site.workers:
        site.workers.pop().stop()
    site.start_worker()
    assert site.send(messages[5])[0]["detail"].startswith("6th near copy")


def test_an_address_is_one_sender_through_the_client_and_the_stream(site):
    *earlier, fifth = copies(range(5), author="name{}", ip="192.0.2.7")
    site.send(*earlier)
    verdict = Client(site.url, namespace=site.namespace).classify(**fifth, timeout_seconds=30)
    assert verdict.detail.endswith("from this address")


def test_an_authors_record_follows_relabelling_and_revert(site):
    def reason():
        site.wait_settled()
        return site.send({"text": NOTICE + str(time.time()), "author": "bob"})[0]["reason"]

    rows = make_rows(3, prefix="bob", spam_share=1)
    site.send(*({"id": row["id"], "text": row["text"], "author": "bob"} for row in rows))
    site.label(*({"id": row["id"], "label": "spam", "by": "mia"} for row in rows))
    assert reason() == "author"
    site.label(*({"id": row["id"], "label": "ham", "by": "max"} for row in rows[:2]))
    assert reason() == "model"
    site.cli("revert", "max", "--since", "2020-01-01")
    assert reason() == "author"


def test_old_spam_labels_have_faded(site):
    rows = make_rows(5, prefix="bob", spam_share=1)
    site.teach([row | {"author": "bob", "time": int(time.time()) - 200 * 86400} for row in rows])
    assert reasons(site.send({"text": NOTICE, "author": "bob"})) == ["model"]


def test_a_stolen_accounts_spam_is_held_rather_than_blocked(site):
    site.teach([row | {"author": "ann"} for row in make_rows(25, prefix="ann", spam_share=0)])
    stolen, strangers = site.send({"text": SPAM, "author": "ann"}, {"text": SPAM, "author": "x"})
    assert (stolen["action"], stolen["reason"], strangers["action"]) == (
        "review",
        "author",
        "block",
    )


def test_erasing_an_author_removes_their_record_and_their_sightings(site):
    site.teach([row | {"author": "ann"} for row in make_rows(3, prefix="ann", spam_share=1)])
    assert reasons(site.send(*copies(range(5)))) == ["author"] * 4 + ["flood"]
    wait_until(lambda: site.client.exists(site.key("sightings")))
    site.cli("erase", "--author", "ann")
    assert site.read("sightings") == [{"forget": ""}]
    assert reasons(site.send(*copies([5]))) == ["model"]


def test_redis_keeps_a_bounded_number_of_sightings(site):
    db = site.database()
    judge = Judge(Mirror(db, db.settings.model))
    exchange = SightingExchange(judge)
    for _ in range(300):
        judge.engine.behaviour.on_sightings(np.zeros((512, WIDTH), np.uint32))
        exchange.publish()
    assert site.client.xlen(site.key("sightings")) == 32_768 // 512 + 1
