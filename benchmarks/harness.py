"""A Redis and worker processes for benchmarks, driven only as users drive them. Needs Linux."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

from streamnb.config.settings import Settings
from streamnb.storage.database import Database, flatten, pairs
from streamnb.storage.server_binary import find_server

type Row = dict[str, str]

THIS_CHECKOUT = Path(__file__).parent.parent
_ENTRIES_PER_WRITE = 200


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], object], what: str, seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)


@contextmanager
def running(command: Sequence[object], **options: object) -> Iterator[subprocess.Popen]:
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Worker:
    def __init__(self, process: subprocess.Popen, port: int, log: Path) -> None:
        self.process, self.port, self.log = process, port, log

    def is_ready(self) -> bool:
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{self.port}/readyz"):
            return True
        return False

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


class Site:
    """A Redis of its own, and the commands of one checkout."""

    def __init__(self, port: int, folder: Path, checkout: Path) -> None:
        self.port, self.folder = port, folder
        url = f"redis://127.0.0.1:{port}"
        self.db = Database(Settings(), url)
        self.environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        self._options = ["--redis", url, "--config", folder / "config.toml"]

    def command(self, name: str, *arguments: object) -> list[str]:
        return [sys.executable, "-m", "streamnb", name, *map(str, [*self._options, *arguments])]

    def run(self, name: str, *arguments: object) -> float:
        """The seconds that a command takes, start-up included."""
        command, began = self.command(name, *arguments), time.perf_counter()
        places = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "cwd": self.folder}
        done = subprocess.run(command, env=self.environment, text=True, **places)
        assert done.returncode == 0, done.stderr
        return time.perf_counter() - began

    @contextmanager
    def worker(self) -> Iterator[Worker]:
        port = free_port()
        path, command = self.folder / f"{port}.log", self.command("run", f"--http=127.0.0.1:{port}")
        with (
            path.open("w") as log,
            running(command, env=self.environment, cwd=self.folder, stderr=log) as process,
        ):
            worker = Worker(process, port, path)
            wait_until(worker.is_ready, "the worker")
            yield worker

    def write_rows(self, rows: Sequence[Row]) -> Path:
        path = self.folder / "rows.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def add(self, stream: str, rows: Sequence[Row]) -> None:
        key = self.db.key[stream]
        for part in batched(rows, _ENTRIES_PER_WRITE, strict=False):
            self.db.pipeline([("XADD", key, "*", *flatten(row.items())) for row in part])

    def added(self, stream: str) -> int:
        """How many entries a stream has ever had."""
        if not self.db.call("EXISTS", self.db.key[stream]):
            return 0
        return pairs(self.db.call("XINFO", "STREAM", self.db.key[stream]))[b"entries-added"]

    def wait_answered(self, stream: str) -> None:
        """Until the workers have acknowledged all of `messages` or `labels`."""
        key = self.db.key[stream]
        last = pairs(self.db.call("XINFO", "STREAM", key))[b"last-generated-id"]

        def is_answered() -> bool:
            (group,) = map(pairs, self.db.call("XINFO", "GROUPS", key))
            return group[b"last-delivered-id"] == last and not group[b"pending"]

        wait_until(is_answered, stream)

    def send(self, stream: str, rows: Sequence[Row]) -> None:
        self.add(stream, rows)
        self.wait_answered(stream)

    def redis_cpu_seconds(self) -> float:
        return self._info("used_cpu_user_main_thread") + self._info("used_cpu_sys_main_thread")

    def redis_megabytes(self) -> float:
        return self._info("used_memory") / 2**20

    def _info(self, name: str) -> float:
        return float(self.db.call("INFO").decode().split(f"\n{name}:")[1].split()[0])


@contextmanager
def new_site(settings: str = "", checkout: Path = THIS_CHECKOUT) -> Iterator[Site]:
    port = free_port()
    redis = [find_server()[0], "--port", port, "--bind", "127.0.0.1", "--save", ""]
    with TemporaryDirectory() as folder, running(redis, cwd=folder):
        wait_until(lambda: listens(port), "Redis")
        Path(folder, "config.toml").write_text(settings)
        yield Site(port, Path(folder), checkout)


@contextmanager
def trained_site(
    rows: Sequence[Row], settings: str = "", checkout: Path = THIS_CHECKOUT
) -> Iterator[tuple[Site, Worker]]:
    with new_site(settings, checkout) as site:
        site.run("train", site.write_rows(rows))
        with site.worker() as worker:
            yield site, worker
