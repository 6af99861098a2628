"""A stored model is refitted by whoever should, and that never holds up or hides anything."""

import threading
import weakref

import pytest

from streamnb.counts.head import read_head
from streamnb.counts.mirror import Mirror
from streamnb.counts.stage import staging
from streamnb.errors import MismatchError, UnavailableError
from streamnb.labels import refit as refitting
from streamnb.labels.refit import open_namespace
from streamnb.storage.lease import LEDGER, STAGE, holding
from streamnb.worker import background
from tests.support.servers import wait_until
from tests.support.site import WorkerThread
from tests.support.traffic import make_rows


def store_head(site, **fields):
    head = read_head(site.database())
    for name, value in fields.items():
        setattr(head, name, value)
    values = head.successor().as_write()[2]
    site.client.hset(site.key("state"), items=values)


def test_another_releases_counts_are_refitted_once_no_worker_uses_them(site):
    worker = site.start_worker()
    site.teach(make_rows(30))
    db = site.database()
    with holding(db, STAGE):
        worker.stop()
    site.workers.clear()
    store_head(site, fingerprint="another release's")
    site.client.zadd(site.key("workers"), {"of that release": 2**50})
    with pytest.raises(MismatchError, match="stop its workers"):
        open_namespace(Mirror(db, db.settings.model))

    site.client.unlink(site.key("workers"))
    open_namespace(mirror := Mirror(db, db.settings.model))
    assert sum(mirror.classifier.label_counts.values()) == 30
    site.assert_counts_equal_ledger()


def test_a_worker_stops_while_its_refit_waits_for_the_ledger(site, monkeypatch):
    worker, db, waiting = site.start_worker(), site.database(), threading.Event()
    stage_fit = refitting._stage_fit
    monkeypatch.setattr(refitting, "_stage_fit", lambda *given: waiting.set() or stage_fit(*given))
    site.client.hset(site.key("state"), mapping={LEDGER: "a/b", f"{LEDGER}_until": 2**50})
    store_head(site, uncounted=True)
    assert waiting.wait(60)
    stop_and_wait(site, worker)
    assert read_head(db).uncounted
    assert not site.client.keys(site.key("next:*"))


def test_a_worker_stops_while_it_waits_to_make_the_first_model(site):
    site.client.hset(site.key("state"), mapping={STAGE: "a/b", f"{STAGE}_until": 2**50})
    worker = WorkerThread(site)
    wait_until(lambda: read_head(site.database()), 120)
    stop_and_wait(site, worker)


def stop_and_wait(site, worker):
    site.workers.clear()
    stopper = threading.Thread(target=worker.stop, daemon=True)
    stopper.start()
    wait_until(lambda: not stopper.is_alive(), 30, "the worker to stop")


def test_a_refit_that_keeps_failing_is_reported_once(site, monkeypatch, caplog):
    attempts = []

    def fail(*_):
        attempts.append(1)
        raise UnavailableError("it timed out")

    site.start_worker()
    monkeypatch.setattr(background, "refit", fail)
    store_head(site, uncounted=True)
    wait_until(lambda: len(attempts) > 2)
    assert caplog.messages.count("refitting or releasing failed") == 1


def test_steps_keep_the_lease_of_long_work(site, monkeypatch):
    monkeypatch.setattr("streamnb.counts.stage._RENEWAL_SECONDS", 0)
    with staging(site.database()) as stage:
        site.client.hset(site.key("state"), f"{STAGE}_until", 0)
        stage.step()
        assert int(site.client.hget(site.key("state"), f"{STAGE}_until")) > 0


def test_an_idle_worker_lets_go_of_the_model_that_a_refit_replaced(site):
    judge = site.start_worker().worker.judge
    site.send({"text": "hello"})
    replaced = weakref.ref(judge.engine.classifier)
    store_head(site, uncounted=True)
    wait_until(lambda: replaced() is None, 30, "the old model to be freed")
