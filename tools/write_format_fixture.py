"""python -m tools.write_format_fixture: record what this release stores, for later ones to open.

Run it once for each new format version. Never overwrite the fixture of one that was released.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import msgpack
import redis

from streamnb.counts.head import FORMAT
from tests.support.http import RULES, Api
from tests.support.servers import RedisServer, wait_until
from tests.support.site import Site
from tests.support.traffic import as_labels, as_messages, make_rows

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"


def fill(site: Site) -> None:
    site.configure(f"[model]\nstarter = false\n[review]\naudit_share = 0\n{RULES}")
    api = Api(site.start_worker())
    rows = make_rows(10)
    site.send(
        *as_messages(rows), {"id": "attrs", "attrs": '{"age": 3, "new": true}', "author": "u"}
    )
    site.teach([label | {"by": "first"} for label in as_labels(rows)])
    site.teach([{"id": "attrs", "label": "spam"}, {"id": "m1", "forget": "1"}])
    site.teach(
        [{"id": "m0", "label": "spam" if rows[0]["label"] == "ham" else "ham", "by": "second"}]
    )
    site.send({"id": "unlabelled", "text": "still waiting 还在等"})
    site.send({"id": "held", "text": "held for review", "author": "watched"})
    site.send({"id": "blocked", "text": "blocked by a rule", "author": "banned"})
    api.post("/v1/classify", {"id": "direct", "text": "came over HTTP"})
    site.add("labels", {"id": "undelivered", "label": "spam", "by": "early"})
    wait_until(lambda: site.client.exists(site.key("parked")))
    site.workers.pop().stop()
    site.cli("brake")
    site.add("messages", *({"id": name, "text": name} for name in ("pending", "undelivered")))
    site.client.xreadgroup("streamnb", "fixture/gone", {site.key("messages"): ">"}, count=1)
    site.add("labels", {"id": "unapplied", "text": "not yet learned", "label": "ham"})


def commands_to_recreate(site: Site) -> list[list[object]]:
    """Plain commands, since DUMP's format differs between servers."""
    client, commands = redis.Redis.from_url(site.url, protocol=2), []
    for key in sorted(client.scan_iter()):
        if (kind := client.type(key)) == b"hash":
            commands += [["HSET", key, *item] for item in client.hgetall(key).items()]
        elif kind == b"zset":
            members = client.zrange(key, 0, -1, withscores=True)
            commands += [["ZADD", key, score, member] for member, score in members]
        elif kind == b"string":
            commands.append(["SET", key, client.get(key)])
        else:
            for entry, fields in client.xrange(key):
                commands.append(["XADD", key, entry, *(*item for item in fields.items())])
            for group in client.xinfo_groups(key):
                name = group["name"]
                commands.append(
                    ["XGROUP", "CREATE", key, name, group["last-delivered-id"], "MKSTREAM"]
                )
                for item in client.xpending_range(key, name, "-", "+", 100):
                    claim = [item["consumer"], 0, item["message_id"], "TIME", 0, "FORCE"]
                    commands.append(["XCLAIM", key, name, *claim])
    return commands


def main() -> None:
    folder = FIXTURES / f"format-{FORMAT}"
    if folder.exists():
        sys.exit(f"{folder} exists. Remove it first, but only if that format was never released.")
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as server:
        site = Site(server.client, server.url, Path(scratch))
        site.namespace = "fixture"
        fill(site)
        site.client.delete(site.key("workers"))
        (folder / "redis.msgpack.gz").write_bytes(
            gzip.compress(msgpack.packb(commands_to_recreate(site)))
        )
        site.cli("export", folder / "backup.jsonl")
        history = site.cli("labels").stdout.splitlines()
        expected = {
            "ledger": site.ledger(),
            "accuracy": site.status()["accuracy"]["all"],
            "acts": len(history),
            "history": sorted(line.split("\t")[1:] for line in history),
        }
        (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
