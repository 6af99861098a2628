"""streamnb status"""

import json
from collections.abc import Iterator
from typing import Any

import click
lazy import msgspec

from streamnb.cli.common import listed_counts, opened_database, printable, with_sources
lazy from streamnb.config.sources import Sources
lazy from streamnb.worker.report import Accuracy, StatusReport, read_report

_ESTIMATES = {
    "spam_share": "of traffic is spam",
    "spam_allowed": "of spam is allowed",
    "clean_held": "of clean messages are held",
    "clean_blocked": "of clean messages are blocked",
}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@with_sources
def status(sources: Sources, as_json: bool) -> None:
    """Show the model, its accuracy and the backlog."""
    with opened_database(sources) as db:
        report = read_report(db, db.settings.decision.warmup_labels)
        summary = {"store": str(db)} | _summarise(report)
    if as_json:
        click.echo(json.dumps(summary, indent=2, ensure_ascii=False))
    else:
        for name, value in _lines(summary):
            click.echo(f"{name:<10}{printable(value)}")


def _summarise(report: StatusReport) -> dict[str, Any]:
    head, streams = report.head, msgspec.to_builtins(report.streams)
    del streams["now"]
    return {
        "estimate": report.estimate,
        "model": str(head.version if head else 0),
        "kind": head.settings.kind if head else None,
        "labels": report.labels,
        "warmup_labels_missing": {name: count for name, count in report.lacking.items() if count},
        "needs_replay": bool(head and head.needs_refit),
        "contradicted_labels": head.contradicted if head else 0,
        "backlog": sum(backlog.entries for backlog in report.streams.backlogs.values()),
        **streams,
        **report.switches,
        "accuracy": {
            sample: _summarise_accuracy(accuracy, report)
            for sample, accuracy in report.accuracy.items()
            if accuracy.confusion.total
        },
        "warnings": report.server.warnings,
    }


def _summarise_accuracy(accuracy: Accuracy, report: StatusReport) -> dict[str, Any]:
    rows = zip(report.classes, accuracy.confusion.counts.tolist(), strict=True)
    return {
        "labels": accuracy.confusion.total,
        "accuracy": accuracy.confusion.accuracy,
        "clean_blocked_ratio": accuracy.clean_blocked,
        "confusion": {true: dict(zip(report.classes, row, strict=True)) for true, row in rows},
    }


def _lines(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Store", summary["store"]
    for figure, meaning in _ESTIMATES.items():
        if interval := summary["estimate"][figure]:
            low, value, high = interval
            yield "Estimate", f"{value:.2%} {meaning} ({low:.2%} to {high:.2%})"
    if not any(summary["estimate"].values()):
        yield "Estimate", "none yet: label some messages on the review page"
    yield "Model", f"{summary['kind'] or 'none yet'}, version {summary['model']}"
    yield "Labels", listed_counts(summary["labels"])
    if missing := summary["warmup_labels_missing"]:
        yield "Warm-up", f"the model will not block until it has {listed_counts(missing)} more"
    if summary["needs_replay"]:
        yield "Refit", "due; a worker will do it, or run `streamnb rebuild`"
    if count := summary["contradicted_labels"]:
        yield "Doubt", f"{count:,} clean labels are on what looks like spam, and hold blocking back"
        yield "", "check them on the review page, under Doubtful"
    if summary["shadow"]:
        yield "Shadow", "ON: every message is allowed"
    if summary["brake"]:
        yield "Brake", "ON: nothing is blocked"
    for sample, figures in summary["accuracy"].items():
        yield "Accuracy", f"{figures['accuracy']:.2%} of {figures['labels']:,} labels ({sample})"
        for true, row in figures["confusion"].items():
            yield "", f"{true} was judged {listed_counts(row)}"
    yield "Workers", str(summary["workers"])
    for stream, backlog in summary["backlogs"].items():
        age = f", the oldest from {_duration(backlog['age_seconds'])} ago"
        yield "Backlog", f"{backlog['entries']:,} {stream}{age if backlog['entries'] else ''}"
    horizon = _duration(summary["lookup_horizon_seconds"])
    yield "Lookup", f"a label by id finds messages of the last {horizon}"
    yield "Parked", f"{summary['parked_labels']:,} labels"
    dropped = sum(summary["dropped"].values())
    yield "Queue", f"{listed_counts(summary['queued'])}; {dropped:,} dropped"
    yield "Dead", f"{summary['dead_letters']:,} letters"
    for stream, group in summary["trimming_held_by"].items():
        yield "Warning", f"group {group} keeps the {stream} stream from being trimmed"
    for warning in summary["warnings"]:
        yield "Warning", warning


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"
