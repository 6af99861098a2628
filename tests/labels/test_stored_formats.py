"""What any release stored opens, whole, in this one."""

import gzip
import json
from pathlib import Path

import msgpack
import pytest

from streamnb.counts.head import FORMAT, read_head
from tests.support.http import RULES, Api
from tests.support.servers import RedisServer
from tests.support.site import Site

FOLDER = Path(__file__).parents[1] / "fixtures"
FIXTURES = [FOLDER / f"format-{number}" for number in range(1, FORMAT + 1)]


def assert_whole(site, fixture):
    expected = json.loads((fixture / "expected.json").read_text())
    assert site.ledger() == expected["ledger"]
    assert site.status()["accuracy"]["all"] == expected["accuracy"]
    history = [line.split("\t")[1:] for line in site.cli("labels").stdout.splitlines()]
    assert sorted(history) == expected["history"]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_stored_namespace_opens(tmp_path, fixture):
    with RedisServer(tmp_path) as server, Site(server.client, server.url, tmp_path) as site:
        site.namespace = "fixture"
        db, packed = site.database(), gzip.decompress((fixture / "redis.msgpack.gz").read_bytes())
        db.pipeline(msgpack.unpackb(packed, use_list=False))
        assert_whole(site, fixture)
        # With an unchanged fingerprint, the old counts must be what today's features give.
        head = read_head(db)
        starter = str(head.settings.starter).lower()
        site.configure(f"[model]\nstarter = {starter}\n[lookup]\nseconds = 1e9\n{RULES}")
        ledger, answered = site.ledger(), len(site.read("verdicts"))

        api = Api(site.start_worker())
        site.wait_settled()
        assert {v["id"] for v in site.read("verdicts")[answered:]} == {"pending", "undelivered"}
        assert site.ledger() == ledger | {"undelivered": "spam", "unapplied": "ham"}
        assert site.status()["brake"]
        assert site.client.zscore(site.key("queue:review"), "held")
        (row,) = api.review("blocked")["rows"]
        assert row["variants"][0]["text"] == "blocked by a rule"
        by_id = [{"id": name, "label": "ham"} for name in ("unlabelled", "direct", "held")]
        assert {decision["result"] for decision in site.teach(by_id)} == {"learned"}
        site.assert_counts_equal_ledger()


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_stored_backup_opens(site, fixture):
    site.cli("restore", fixture / "backup.jsonl")
    assert_whole(site, fixture)
    site.assert_counts_equal_ledger()


def test_a_newer_format_is_refused_untouched(site):
    site.client.hset(site.key("state"), mapping={"format": FORMAT + 1, "head": "new"})
    assert "upgrade streamnb" in site.cli("rebuild", status=1).stderr
    assert site.client.keys(site.key("*")) == [site.key("state")]
