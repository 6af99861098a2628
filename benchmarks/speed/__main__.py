"""python -m benchmarks.speed CORPORA [PARTS]: prints the table in docs/benchmarks.md."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import click
import numpy as np

from benchmarks.common import FOLDER, vowpal_option
from benchmarks.harness import THIS_CHECKOUT, Row, Worker, new_site, trained_site
from benchmarks.speed import peers, streams
from benchmarks.speed.http_load import post_all
from benchmarks.speed.workloads import Workload, many_labels

TURNS, MESSAGES = 3, 100_000
LARGE_MODEL, EVALUATED = 100_000, 20_000
PARTS = ("peers", "stream", "latency", "labels", "http", "large", "shapes", "huge", "start")


def show(what: str, figure: str, *comparisons: str) -> None:
    print(f"| {what} | {figure} | {', '.join(comparisons)} |", flush=True)


class Bench:
    def __init__(self, corpora: Path, other: Path | None, vowpal_python: Path | None) -> None:
        self.corpora, self.other, self.vowpal_python = corpora, other, vowpal_python
        self.plain = Workload.of(corpora, "sms_en", "sms_zh")
        self.posts = self.plain.as_posts()
        self._rates: dict[str, float] = {}

    def show_rate(self, what: str, rate: float, *others: str) -> None:
        """Compared with those of `others` that this run has measured."""
        ratios = [f"{rate / self._rates[o]:.2f} x {o}" for o in others if o in self._rates]
        self._rates[what] = rate
        show(what, f"{rate:,.0f}/s", *ratios)

    def peers(self) -> None:
        with new_site() as site:
            learning, scanning = peers.rspamd(site, self.plain, 5_000)
        self.show_rate("Rspamd scanning", scanning)
        self.show_rate("Rspamd learning", learning)
        if self.vowpal_python:
            rate = peers.vowpal_wabbit(self.vowpal_python, self.plain, 50_000)
            self.show_rate("Vowpal Wabbit", rate)
        else:
            show("Vowpal Wabbit", "not run, for want of --vowpal")

    def stream(self) -> None:
        loops = []
        for _ in range(TURNS):
            with new_site() as site:
                loops.append(peers.pass_through(site, self.posts.traffic(MESSAGES)))
        rate, redis_us = np.median(loops, axis=0)
        self.show_rate("Pass-through", rate)
        show("Pass-through, CPU for a message", f"Redis {redis_us:.1f} µs")
        for name, workload in (
            ("Stream", self.posts),
            ("Stream at 3% spam", self.posts.with_rare_spam(0.03)),
            ("Plain stream", self.plain),
        ):
            others = f"{name} of the other checkout"
            checkouts = ({others: self.other} if self.other else {}) | {name: THIS_CHECKOUT}
            for what, (rate, redis_us, worker_us) in _drain_in_turns(workload, checkouts):
                self.show_rate(what, rate, "Pass-through", "Rspamd scanning", others)
                figure = f"Redis {redis_us:.1f} µs, worker {worker_us:.1f} µs"
                feeds = f"one shard feeds {1e6 / redis_us / rate:.1f} workers"
                show(f"{what}, CPU for a message", figure, feeds)

    def latency(self) -> None:
        with trained_site(self.posts.known) as (site, worker):
            site.send("messages", self.posts.traffic(2000))
            began, waits = np.array(streams.latencies(site, self.posts, 25)).T
            in_refit = np.zeros(len(waits), bool)
            for start, end in _refits(worker):
                in_refit |= (start <= began) & (began <= end)
            for when, rows in (("between refits", ~in_refit), ("during a refit", in_refit)):
                figure = "p50 {:.2f} ms, p99 {:.2f} ms".format(
                    *np.percentile(waits[rows], [50, 99])
                )
                show(f"XADD to verdict, {when}", figure, f"{rows.sum():,} messages")
            show("Worker's peak memory, with refits", f"{worker.peak_megabytes():.0f} MB")

    def labels(self) -> None:
        posts = self.posts
        with trained_site(posts.known) as (site, worker):
            messages = posts.traffic(len(posts.unseen))
            site.send("messages", messages)
            labelled = zip(messages, posts.unseen, strict=True)
            by_id = [{"id": message["id"], "label": row["label"]} for message, row in labelled]
            rate = streams.drain(site, worker, "labels", by_id).rate
            self.show_rate("Labels stream", rate, "Rspamd learning")
            flood = many_labels(self.corpora, posts, 30_000)
            rates = streams.flood_both(site, worker, posts.traffic(MESSAGES, "flood"), flood)
            show("Both streams flooded", "{:,.0f} verdicts/s and {:,.0f} labels/s".format(*rates))
        with trained_site(posts.known) as (site, first), site.worker() as second:
            delays = list(streams.label_delays(site, [first, second], posts.unseen[:100]))
            figure = f"p50 {median(delays):.0f} ms, at most {max(delays):.0f} ms"
            show("Label to verdicts of two workers", figure)

    def http(self) -> None:
        def rate_of(path: str, bodies: list[str], *media: str) -> float:
            rate, replies = post_all(worker.port, path, list(map(str.encode, bodies)), *media)
            assert len(replies) == len(bodies)
            assert all(b'"action"' in each or each in (b"true", b"false") for each in replies)
            return rate

        with trained_site(self.posts.known) as (_, worker):
            with_ids = self.posts.traffic(MESSAGES)
            without = [{"text": row["text"], "author": row["author"]} for row in with_ids]
            for name, rows in (("no id", without), ("with ids", with_ids)):
                rate = rate_of("/v1/classify", list(map(json.dumps, rows[-10_000:])))
                self.show_rate(f"HTTP, single, {name}", rate, "Rspamd scanning")
                batches = [
                    json.dumps(rows[at : at + 500]) for at in range(0, MESSAGES - 10_000, 500)
                ]
                rate = 500 * rate_of("/v1/classify", batches)
                self.show_rate(f"HTTP, batches of 500, {name}", rate, "Stream")
        key = secrets.token_hex(16)
        with trained_site(self.posts.known, f'[http.applications]\nblog = "{key}"') as (_, worker):
            forms = [_as_comment(row, key) for row in with_ids[:10_000]]
            rate = rate_of("/1.1/comment-check", forms, "application/x-www-form-urlencoded")
            self.show_rate("`comment-check`", rate, "HTTP, single, with ids")

    def large(self) -> None:
        """Whole commands, start-up included, on a model of 100,000 labels."""
        with new_site() as site:
            labels = many_labels(self.corpora, self.posts, LARGE_MODEL)
            rate = EVALUATED / site.run("evaluate", site.write_rows(labels[:EVALUATED]))
            self.show_rate(f"`evaluate`, {EVALUATED:,} rows", rate, "Rspamd learning")
            for command in (["train", site.write_rows(labels)], ["rebuild"]):
                rate = LARGE_MODEL / site.run(*command)
                self.show_rate(f"`{command[0]}`", rate, "Rspamd learning")
            show("Redis's memory, 100,000 labels", f"{site.redis_megabytes():.0f} MB")
            self.show_rate("`export`", LARGE_MODEL / site.run("export", site.folder / "backup"))
            for name, count, options in (
                ("--file", 500_000, []),
                ("--explain", 20_000, ["--explain"]),
            ):
                rows = site.write_rows(self.posts.traffic(count))
                rate = count / site.run("classify", "--json", "--file", rows, *options)
                self.show_rate(f"`classify {name}`, {count:,} rows", rate, "Stream")
            show("`classify TEXT`", f"{site.run('classify', 'hello'):.2f} s")
            show("`--help`", f"{median(site.run('run', '--help') for _ in range(5)):.2f} s")
            began = time.perf_counter()
            with site.worker() as worker:
                figure = f"{time.perf_counter() - began:.1f} s, {worker.peak_megabytes():.0f} MB"
                show("Worker ready, 100,000 labels", figure)
                before = worker.cpu_seconds()
                time.sleep(5)
                show("Idle worker", f"{(worker.cpu_seconds() - before) / 5:.2%} of a core")
                rate = streams.drain(site, worker, "messages", self.posts.traffic(MESSAGES)).rate
                self.show_rate("Stream, 100,000 labels", rate, "Stream")

    def shapes(self) -> None:
        news = Workload.of(self.corpora, "news_zh")
        classes = json.dumps(sorted({row["label"] for row in news.rows}))
        for name, workload, count, settings in (
            ("3,000 characters", Workload.of(self.corpora, "mail_en").stretched(3000), 10_000, ""),
            ("10 classes, news titles", news, 50_000, f"[model]\nclasses = {classes}"),
            ("10 attributes", self.plain.with_attrs(), 50_000, ""),
        ):
            with trained_site(workload.known, settings) as (site, worker):
                rate = streams.drain(site, worker, "messages", workload.traffic(count)).rate
                self.show_rate(f"Plain stream, {name}", rate, "Plain stream")

    def huge(self) -> None:
        *earlier, small = self.posts.traffic(101)
        huge = self.plain.huge(2000, 250_000)
        with trained_site(self.posts.known, "[lookup]\nmegabytes = 16") as (site, worker):
            site.send("messages", earlier)
            rate = streams.drain(site, worker, "messages", huge[:100]).rate
            time.sleep(1)  # for trimming
            kept = sum(streams.is_in_lookup(site, row) for row in earlier[::5]) / 20
            lookup = f"after 25 MB, a 16 MB lookup has {kept:.0%} of the earlier small ones"
            show("Stream, 250 KB", f"{rate:.0f}/s", lookup)
            seconds = streams.wait_behind(site, worker, huge, small)
            show("A small message behind 2,000 of 250 KB", f"{seconds:.1f} s")

    def start(self) -> None:
        with new_site() as site:
            site.environment["NUMBA_CACHE_DIR"] = str(site.folder / "compiled")
            site.add("messages", self.posts.traffic(1))
            began = time.perf_counter()
            with site.worker() as worker:
                site.wait_answered("messages")
                figure = f"{time.perf_counter() - began:.1f} s, {worker.peak_megabytes():.0f} MB"
                show("First start to first verdict, with nothing compiled", figure)


def _drain_in_turns(
    workload: Workload, checkouts: dict[str, Path]
) -> Iterator[tuple[str, streams.Drain]]:
    """Medians. The checkouts alternate, so that the machine's moods fall on all of them."""
    drains: dict[str, list[streams.Drain]] = {name: [] for name in checkouts}
    with ExitStack() as stack:
        sites = {
            name: stack.enter_context(trained_site(workload.known, checkout=checkout))
            for name, checkout in checkouts.items()
        }
        for turn in range(TURNS):
            messages = workload.traffic(MESSAGES, f"{turn}-")
            for name, (site, worker) in sites.items():
                with ExitStack() as others:
                    for _, other in sites.values():
                        if other is not worker:
                            others.enter_context(other.paused())
                    drains[name].append(streams.drain(site, worker, "messages", messages))
    for name, turns in drains.items():
        yield name, streams.Drain(*np.median(turns, axis=0))


def _refits(worker: Worker) -> Iterator[tuple[float, float]]:
    """When each began and ended, by the worker's log."""
    for event in map(json.loads, worker.log.read_text().splitlines()):
        if event["event"] == "refitted the model":
            ended = datetime.fromisoformat(event["time"]).timestamp()
            yield ended - event["seconds"], ended


def _as_comment(row: Row, key: str) -> str:
    """Each author has an address of their own."""
    form = {"api_key": key, "blog": "https://example.org", "comment_content": row["text"]}
    address = f"2001:db8:{int(row['author'].split('-')[1]):x}::1"
    return urlencode(form | {"user_ip": address, "comment_author": row["author"]})


@click.command()
@click.argument("corpora", type=FOLDER)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--against", type=FOLDER, help="Another checkout, whose stream is timed in turns.")
@vowpal_option
def main(
    corpora: Path, parts: tuple[str, ...], against: Path | None, vowpal_python: Path | None
) -> None:
    print("| Path | Measured | Compared |\n|---|---|---|")
    bench = Bench(corpora, against, vowpal_python)
    for part in parts or PARTS:
        getattr(bench, part)()


main()
