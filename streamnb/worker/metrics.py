"""The namespace's gauges. Each worker reports the same values, so aggregate them with max."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from streamnb.errors import StreamnbError
from streamnb.messages.judge import Judge
from streamnb.storage.keys import STREAMS
from streamnb.worker.report import SCORE_BINS, Accuracy, StatusReport, read_report

type Sample = tuple[str, dict[str, str], float | None]  # a gauge's name, labels and value

# Well inside Prometheus's default scrape timeout, so that a hung Redis is not a dead worker.
_PATIENCE_SECONDS = 3

GAUGES = {
    "info": "Names the worker's namespace. Always present, for other series to join on.",
    "redis_up": "1 if Redis answered this scrape. The gauges read from it are absent if not.",
    "estimate": "A figure for the last 30 days of traffic, with its 95% interval.",
    "accuracy": "Share of recent labels that agree with the verdict issued.",
    "precision": "Of recent labelled verdicts for a class, the share that were right.",
    "recall": "Of recent labels of a class, the share that the verdict had found.",
    "clean_blocked_ratio": "Of recent clean labels, the share whose message was blocked.",
    "clean_would_block_ratio": "The same, had there been no brake or shadow mode.",
    "accuracy_sample_size": "Labels behind the accuracy figures.",
    "confusion": "Recent labels by true and predicted class.",
    "calibration_labels": "Recent labels whose score fell in the tenth that ends at `bin`.",
    "calibration_score": "Their mean score.",
    "calibration_observed": "The share of them that were not clean.",
    "backlog_age_seconds": "Age of the oldest entry not yet finished.",
    "backlog_entries": "Entries not yet finished.",
    "trimming_held": "1 while a consumer group keeps a stream from being trimmed.",
    "lookup_horizon_seconds": "How far back a label by id finds its message.",
    "parked_labels": "Labels waiting for their message.",
    "dead_letters_stored": "Entries in the dead stream.",
    "queue_items": "Messages kept for moderators.",
    "queue_dropped": "Messages ever dropped from a full queue.",
    "workers": "Workers heard from in the last 10 s.",
    "switch": "1 while the brake or shadow mode is on.",
    "model_info": "Names the stored model's kind.",
    "model_labels": "Labels that the model counts.",
    "warmup_labels_missing": "Labels that a class needs before the model may block.",
    "model_version": "Rises with every change to the model.",
    "model_age_seconds": "Time since the model last changed.",
    "model_needs_replay": "1 while a refit is due.",
    "redis_used_bytes": "Redis's memory in use.",
    "redis_max_bytes": "Redis's memory limit, if it has one.",
    "redis_persistent": "1 if Redis keeps an append-only file.",
}


class NamespaceCollector(Collector):
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._reader = ThreadPoolExecutor(1, "metrics")

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families: dict[str, GaugeMetricFamily] = {}
        for name, labels, value in self._scrape():
            if value is None:
                continue
            if name not in families:
                families[name] = GaugeMetricFamily(
                    f"streamnb_{name}", GAUGES[name], labels=[*labels]
                )
            families[name].add_metric(list(labels.values()), value)
        yield from families.values()

    def _scrape(self) -> Iterator[Sample]:
        yield "info", {"ns": self._judge.mirror.db.settings.redis.namespace}, 1
        reading = self._reader.submit(self._read)
        try:
            report = reading.result(_PATIENCE_SECONDS)
        except StreamnbError, TimeoutError:
            reading.cancel()
            yield "redis_up", {}, 0
        else:
            yield "redis_up", {}, 1
            yield from _samples(report)

    def _read(self) -> StatusReport:
        return read_report(self._judge.mirror.db, self._judge.engine.decision.warmup_labels)


def _samples(report: StatusReport) -> Iterator[Sample]:
    streams = report.streams
    for figure, interval in report.estimate.items():
        for bound, share in zip(("low", "value", "high"), interval or (), strict=False):
            yield "estimate", {"figure": figure, "bound": bound}, share
    for sample, accuracy in report.accuracy.items():
        for name, labels, value in _accuracy_samples(accuracy, report):
            yield name, labels | {"sample": sample}, value
    for stream, backlog in streams.backlogs.items():
        yield "backlog_age_seconds", {"stream": stream}, backlog.age_seconds
        yield "backlog_entries", {"stream": stream}, backlog.entries
    for stream in STREAMS:
        group = streams.trimming_held_by.get(stream)
        yield "trimming_held", {"stream": stream, "group": group or ""}, group is not None
    for queue, items in streams.queued.items():
        yield "queue_items", {"queue": queue}, items
        yield "queue_dropped", {"queue": queue}, streams.dropped[queue]
    for switch, on in report.switches.items():
        yield "switch", {"switch": switch}, on
    for name, count in report.labels.items():
        yield "model_labels", {"class": name}, count
        yield "warmup_labels_missing", {"class": name}, report.lacking[name]
    yield "lookup_horizon_seconds", {}, streams.lookup_horizon_seconds
    yield "parked_labels", {}, streams.parked_labels
    yield "dead_letters_stored", {}, streams.dead_letters
    yield "workers", {}, streams.workers
    yield "redis_used_bytes", {}, report.server.used_memory
    yield "redis_max_bytes", {}, report.server.max_memory
    yield "redis_persistent", {}, report.server.append_only
    if head := report.head:
        yield "model_info", {"kind": head.settings.kind}, 1
        yield "model_version", {}, head.version
        yield "model_needs_replay", {}, head.needs_refit
        if head.updated_at:
            yield "model_age_seconds", {}, max(streams.now - head.updated_at, 0) / 1000


def _accuracy_samples(accuracy: Accuracy, report: StatusReport) -> Iterator[Sample]:
    confusion = accuracy.confusion
    yield "accuracy_sample_size", {}, confusion.total
    if not confusion.total:
        return
    yield "accuracy", {}, confusion.accuracy
    yield "clean_blocked_ratio", {}, accuracy.clean_blocked
    yield "clean_would_block_ratio", {}, accuracy.clean_would_block
    for row, true in enumerate(report.classes):
        yield "precision", {"class": true}, confusion.precision(row)
        yield "recall", {"class": true}, confusion.recall(row)
        for column, predicted in enumerate(report.classes):
            yield "confusion", {"true": true, "predicted": predicted}, confusion.counts[row, column]
    for number, (labels, scores, unclean) in enumerate(accuracy.calibration.tolist(), 1):
        if labels:
            score_bin = {"bin": f"{number / SCORE_BINS:.1f}"}
            yield "calibration_labels", score_bin, labels
            yield "calibration_score", score_bin, scores / labels
            yield "calibration_observed", score_bin, unclean / labels
