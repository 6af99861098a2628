"""One namespace, used the way that an application and an operator use it."""

import json
import secrets
import subprocess
import sys
import threading
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from streamnb.config.sources import Sources
from streamnb.counts.head import read_head
from streamnb.counts.mirror import Mirror
from streamnb.engine.survey import GROWN_AT
from streamnb.labels.ledger import scan_records
from streamnb.models.base import PAGES
from streamnb.models.classifier import Classifier
from streamnb.storage.database import Database
from streamnb.storage.status import read_stream_status
from streamnb.web.server import serving
from streamnb.worker.loop import Worker
from tests.support.servers import free_port, wait_until


class Endpoint:
    """A worker's HTTP port."""

    address: str

    def get(self, path):
        try:
            with urllib.request.urlopen(self.address + path, timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def wait_ready(self):
        wait_until(lambda: self.get("/readyz")[0] == 200, 120, "the worker to be ready")
        return self

    def metric(self, name, **labels):
        """The value of one series, or None if it is absent."""
        for family in text_string_to_metric_families(self.get("/metrics")[1]):
            for sample in family.samples:
                if sample.name == name and labels.items() <= sample.labels.items():
                    return sample.value
        return None


class WorkerProcess(Endpoint):
    def __init__(self, site, *arguments):
        self.port = port = free_port()
        self.address = f"http://127.0.0.1:{port}"
        self.log = site.folder / f"worker-{port}.log"
        command = site.command("run", "--http", f"127.0.0.1:{port}", *arguments)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=site.folder)

    def stop(self):
        self.process.kill()
        self.process.wait()


class WorkerThread(Endpoint):
    """The same worker in the test's own process, which starts much sooner."""

    def __init__(self, site):
        sources = site.sources({"http.address": "127.0.0.1:0"})
        self.worker = Worker(Database(sources.settings, site.url), sources)
        self._serving = serving(self.worker)
        self.address = self._serving.__enter__()
        self._thread = threading.Thread(target=self.worker.run, daemon=True)
        self._thread.start()

    def stop(self):
        self.worker.stopping.set()
        self._thread.join()
        self._serving.__exit__(None, None, None)


class Site:
    def __init__(self, client, url, folder):
        """`client` is a redis-py client with protocol=2 and decode_responses=True."""
        self.client, self.url, self.folder = client, url, folder
        self.namespace = f"test-{secrets.token_hex(4)}"
        self.config = folder / f"{self.namespace}.toml"
        self.workers = []
        self.configure("")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.stop()

    def configure(self, toml):
        draft = self.config.with_suffix(".draft")
        draft.write_text(toml)
        draft.replace(self.config)

    def sources(self, flags=None):
        own = {"redis.url": self.url, "redis.namespace": self.namespace}
        return Sources(self.config, own | (flags or {}))

    def database(self):
        return Database(self.sources().settings, self.url)

    def key(self, name):
        return f"{{{self.namespace}}}:{name}"

    def start_worker(self):
        self.workers.append(WorkerThread(self))
        return self.workers[-1].wait_ready()

    def spawn_worker(self, *arguments):
        """`streamnb run` in a process of its own. It may not be ready yet."""
        self.workers.append(WorkerProcess(self, *arguments))
        return self.workers[-1]

    def command(self, name, *arguments):
        where = ["--redis", self.url, "--namespace", self.namespace, "--config", self.config]
        return [sys.executable, "-m", "streamnb", name, *map(str, [*where, *arguments])]

    def cli(self, name, *arguments, status=0, stdin=None):
        result = subprocess.run(
            self.command(name, *arguments),
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.folder,
            timeout=120,
        )
        assert result.returncode == status, result.stderr
        return result

    def status(self):
        return json.loads(self.cli("status", "--json").stdout)

    def write_rows(self, rows, name="rows.jsonl"):
        path = self.folder / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def add(self, stream, *entries):
        pipeline = self.client.pipeline(transaction=False)
        for fields in entries:
            pipeline.xadd(self.key(stream), fields)
        return pipeline.execute()

    def read(self, stream, after="0"):
        entries = self.client.xrange(self.key(stream), f"({after}")
        return [fields for _, fields in entries]

    def send(self, *messages):
        """Add messages, and return their verdicts in the same order."""
        return self._exchange("messages", messages, "verdicts")

    def label(self, *labels):
        """Add labels, and return their decisions in the same order."""
        return self._exchange("labels", labels, "decisions")

    def teach(self, rows):
        """Label rows of id, text and label, and wait for any replay that they call for."""
        decisions = self.label(*rows)
        self.wait_settled()
        return decisions

    def wait_settled(self, seconds=60):
        db = self.database()

        def is_settled():
            status, head = read_stream_status(db), read_head(db)
            waiting = sum(backlog.entries for backlog in status.backlogs.values())
            return head and not (waiting or status.parked_labels or head.needs_refit)

        wait_until(is_settled, seconds, "the backlog to drain")

    def ledger(self):
        """From each id to its standing label."""
        records = {**part for part in scan_records(self.database())}
        return {i: record.current.label for i, record in records.items() if record.current.label}

    def assert_counts_equal_ledger(self):
        db = self.database()
        mirror = Mirror(db, read_head(db).settings)
        mirror.sync()
        standing = {
            label_id: record.example()
            for part in scan_records(db)
            for label_id, record in part.items()
            if record.current.label and record.seq > mirror.head.expired_seq
        }
        ledger = self.ledger()
        assert len(standing) == min(len(ledger), mirror.head.settings.window or len(ledger))
        assert {i.decode() for i in db.call("HKEYS", db.key["contributions"])} <= ledger.keys()
        assert mirror.head.labels == mirror.classifier.label_counts
        left, empty = mirror.classifier, Classifier(mirror.head.settings)
        is_small = min(left.sides) < 2 * GROWN_AT
        is_young = left.scale.has_any_starter or (left.scale.traffic and is_small)
        left.add(list(standing.values()), db.hash_values("contributions", list(standing)), -1)
        assert not any(left.label_counts.values()) and not any(left.case_counts.values())
        # With every label taken out nothing is left, but what a young model learns besides.
        tables = [
            (*each.copies.tables, *each.authors.tables, *(() if is_young else each.model.tables))
            for each in (left, empty)
        ]
        for table, blank in zip(*tables, strict=True):
            assert all(table.page(page) == blank.page(page) for page in range(PAGES))

    def _exchange(self, stream, entries, answers):
        latest = self.client.xrevrange(self.key(answers), count=1)
        after = latest[0][0] if latest else "0"
        ids, by_entry = self.add(stream, *entries), {}

        def has_all():
            nonlocal after
            for after, fields in self.client.xrange(self.key(answers), f"({after}"):  # noqa: B007, B020
                by_entry[fields["entry"]] = fields
            return by_entry.keys() >= set(ids)

        wait_until(has_all, 60, answers)
        return [by_entry[entry] for entry in ids]
