"""python -m benchmarks.speed CORPORA: prints the table in docs/benchmarks.md. Needs Linux."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import click
import numpy as np

from benchmarks.speed import peers, streams
from benchmarks.speed.http_load import post_all
from benchmarks.speed.workloads import Row, Workload, many_labels
from tests.support.servers import RedisServer
from tests.support.site import Site, WorkerProcess

MESSAGES = 150_000
LARGE_MODEL = 100_000
SECTIONS = ("stream", "latency", "labels", "http", "large", "shapes")


def show(what: str, figure: str, comparison: str = "") -> None:
    print(f"| {what} | {figure} | {comparison} |", flush=True)


def timed(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


class Bench:
    def __init__(self, corpora: Path, server: RedisServer, folder: Path) -> None:
        self.corpora, self.server, self.folder = corpora, server, folder
        self.sms = Workload.of(corpora, "sms_en", "sms_zh")
        self.rspamd_learns, self.rspamd_scans = peers.rspamd(server, folder, self.sms, 10_000)
        show("Rspamd, scanning", f"{self.rspamd_scans:,.0f}/s")
        show("Rspamd, learning", f"{self.rspamd_learns:,.0f}/s")
        self.stream_rate = float("nan")

    @contextmanager
    def site(self, settings: str = "") -> Iterator[Site]:
        self.server.client.flushall()
        with Site(self.server.client, self.server.url, self.folder) as site:
            site.configure(settings)
            yield site

    @contextmanager
    def trained(self, rows: list[Row], settings: str = "") -> Iterator[tuple[Site, WorkerProcess]]:
        with self.site(settings) as site:
            site.cli("train", site.write_rows(rows))
            yield site, site.spawn_worker().wait_ready()

    def show_learning(self, what: str, rate: float) -> None:
        show(what, f"{rate:,.0f}/s", f"{rate / self.rspamd_learns:.1f} x Rspamd's learning")

    def show_scoring(self, what: str, rate: float) -> None:
        show(what, f"{rate:,.0f}/s", f"{rate / self.stream_rate:.0%} of the stream")

    def stream(self) -> None:
        loops, drains = [], []
        for _ in range(3):
            with self.site() as site:
                loops.append(peers.pass_through(site, self.sms.traffic(MESSAGES)))
            with self.trained(self.sms.known) as (site, worker):
                drains.append(streams.drain(site, worker, "messages", self.sms.traffic(MESSAGES)))
        loop, wabbit = median(loops), peers.vowpal_wabbit(self.sms, 50_000)
        self.stream_rate, redis_us = rate, _ = median(drains)
        show("Pass-through loop", f"{loop:,.0f}/s")
        show("Vowpal Wabbit, in process", f"{wabbit:,.0f}/s")
        ratios = f"{rate / loop:.0%} of the loop, {rate / self.rspamd_scans:.1f} x Rspamd"
        show(
            "Stream to verdicts", f"{rate:,.0f}/s", f"{ratios}, {rate / wabbit:.2f} x Vowpal Wabbit"
        )
        feeds = f"one shard feeds {1e6 / redis_us / rate:.1f} busy workers"
        show("Redis's CPU for a message", f"{redis_us:.1f} µs", feeds)

    def latency(self) -> None:
        with self.trained(self.sms.known) as (site, worker):
            streams.drain(site, worker, "messages", self.sms.traffic(2000))
            p50, p99 = np.percentile(streams.latencies(site, self.sms, 20), [50, 99])
            show("XADD to verdict, 1,000/s with 20 labels/s", f"p50 {p50:.2f} ms, p99 {p99:.2f} ms")

    def labels(self) -> None:
        with self.trained(self.sms.known) as (site, worker):
            site.send(*({"id": row["id"], "text": row["text"]} for row in self.sms.unseen))
            by_id = [{"id": row["id"], "label": row["label"]} for row in self.sms.unseen]
            self.show_learning("Labels stream", streams.drain(site, worker, "labels", by_id).rate)
            flood = many_labels(self.corpora, self.sms, 30_000)
            rates = streams.flood_both(site, worker, self.sms.traffic(MESSAGES), flood)
            show("Both streams flooded", "{:,.0f} verdicts/s and {:,.0f} labels/s".format(*rates))
        with self.trained(self.sms.known) as (site, worker):
            workers = [worker, site.spawn_worker().wait_ready()]
            delays = list(streams.label_delays(site, workers, self.sms.unseen[:100]))
            show(
                "Label to verdicts of two workers",
                f"p50 {median(delays):.0f} ms, at most {max(delays):.0f} ms",
            )

    def http(self) -> None:
        def rate_of(bodies: list[object]) -> float:
            rate, replies = post_all(
                worker.port, "/v1/classify", [json.dumps(b).encode() for b in bodies]
            )
            assert len(replies) == len(bodies)
            return rate

        with self.trained(self.sms.known) as (_, worker):
            with_ids = self.sms.traffic(100_000)
            without = [{"text": row["text"]} for row in with_ids]
            for name, rows in (("no id", without), ("with ids", with_ids)):
                rate = rate_of(rows[:20_000])
                show(
                    f"HTTP, single, {name}",
                    f"{rate:,.0f}/s",
                    f"{rate / self.rspamd_scans:.1f} x Rspamd",
                )
                batches = [rows[first : first + 500] for first in range(0, len(rows), 500)]
                self.show_scoring(f"HTTP, batches of 500, {name}", 500 * rate_of(batches))

    def large(self) -> None:
        """Whole commands, start-up included, on a model of 100,000 labels."""
        with self.site() as site:
            labels = site.write_rows(many_labels(self.corpora, self.sms, LARGE_MODEL))
            for command in (["train", labels], ["evaluate", labels], ["rebuild"]):
                self.show_learning(f"`{command[0]}`", LARGE_MODEL / timed(site.command(*command)))
            used = self.server.client.info("memory")["used_memory"] / 2**20
            show("Redis's memory, 100,000 labels", f"{used:.0f} MB")
            export = site.command("export", self.folder / "backup")
            show("`export`", f"{LARGE_MODEL / timed(export):,.0f}/s")
            for count, options in ((1_000_000, []), (10_000, ["--explain"])):
                rows = site.write_rows(self.sms.traffic(count))
                seconds = timed(site.command("classify", "--json", "--file", rows, *options))
                self.show_scoring(
                    f"`classify --file`, {count:,} rows {' '.join(options)}", count / seconds
                )
            show("`classify TEXT`", f"{timed(site.command('classify', 'hello')):.2f} s")
            helps = [timed([sys.executable, "-m", "streamnb", "--help"]) for _ in range(5)]
            show("`--help`", f"{median(helps):.2f} s")
            began = time.perf_counter()
            worker = site.spawn_worker().wait_ready()
            ready = time.perf_counter() - began
            show(
                "Worker ready, 100,000 labels",
                f"{ready:.1f} s, {streams.peak_megabytes(worker):.0f} MB",
            )
            show("Idle worker", f"{streams.idle_share(worker):.2%} of a core")
            rate = streams.drain(site, worker, "messages", self.sms.traffic(MESSAGES)).rate
            self.show_scoring("Stream, 100,000 labels", rate)

    def shapes(self) -> None:
        news = Workload.of(self.corpora, "news_zh")
        classes = json.dumps(sorted({row["label"] for row in news.rows}))
        for name, workload, count, settings in (
            ("3,000 characters", Workload.of(self.corpora, "mail_en").stretched(3000), 10_000, ""),
            ("10 classes, news titles", news, 50_000, f"[model]\nclasses = {classes}"),
            ("10 attributes", self.sms.with_attrs(), 50_000, ""),
        ):
            with self.trained(workload.known, settings) as (site, worker):
                rate = streams.drain(site, worker, "messages", workload.traffic(count)).rate
                self.show_scoring(f"Stream, {name}", rate)


@click.command()
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
def main(corpora: Path, sections: tuple[str, ...]) -> None:
    print("| Path | Measured | Compared |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as server:
        bench = Bench(corpora, server, Path(folder))
        for section in sections or SECTIONS:
            getattr(bench, section)()


main()
