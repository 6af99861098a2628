"""streamnb labels, streamnb revert"""

import sys
from datetime import datetime
from typing import Literal

import click

from streamnb.cli.common import (
    listed_counts,
    mirror_for_learning,
    opened_database,
    printable,
    with_sources,
)
lazy from streamnb.config.sources import Sources
lazy from streamnb.files.writing import GivenLabel, write_labels
lazy from streamnb.labels import history
lazy from streamnb.labels.refit import settle

_END_OF_TIME = 2**64
_LAST_SECOND = 250_000_000_000  # that has a date; format 1 took a label's time from any entry id
_PREVIEW_CHARACTERS = 60


def _as_ms(_context: click.Context, _option: click.Parameter, given: str | None) -> int | None:
    try:
        return None if given is None else int(datetime.fromisoformat(given).timestamp() * 1000)
    except ValueError, OverflowError:
        raise click.BadParameter("write it like 2027-01-31 or 2027-01-31T09:00+08:00") from None


def _as_text(ms: int) -> str:
    return (
        datetime.fromtimestamp(min(ms / 1000, _LAST_SECOND))
        .astimezone()
        .isoformat(timespec="seconds")
    )


@click.command()
@click.option("--by", metavar="WHO", help="Only this moderator's.")
@click.option("--since", metavar="DATE", callback=_as_ms, help="Local time, unless it has a zone.")
@click.option("--until", metavar="DATE", callback=_as_ms, help="Only those before it.")
@click.option("--json", "form", flag_value="jsonl", help="Print JSON Lines, with every field.")
@click.option("--csv", "form", flag_value="csv", help="Print CSV, with every field.")
@click.option("--private", is_flag=True, help="Include the text of private messages.")
@with_sources
def labels(
    sources: Sources,
    by: str | None,
    since: int | None,
    until: int | None,
    form: Literal["jsonl", "csv"] | None,
    private: bool,
) -> None:
    """List labels by who gave them and when, oldest first."""
    with opened_database(sources) as db:
        found = history.find_acts(db, by, since or 0, _END_OF_TIME if until is None else until)
        rows = sorted(found, key=lambda row: row[1].at)
    given = (
        GivenLabel(act.message(label_id), act.label, act.by, _as_text(act.at), stands)
        for label_id, act, stands in rows
    )
    if form:
        write_labels(given, sys.stdout.buffer, form, with_private=private)
        return
    for message, label, who, at, stands in given:
        label = (label or "(forgot)") + ("" if stands else " (replaced)")
        is_hidden = message.private and not private
        preview = "(private)" if is_hidden else message.text[:_PREVIEW_CHARACTERS]
        click.echo("\t".join(map(printable, (at, who, message.id, label, preview))))


@click.command()
@click.argument("by", metavar="WHO")
@click.option("--since", metavar="DATE", callback=_as_ms, required=True, help="As for `labels`.")
@click.option("--dry-run", is_flag=True, help="Only count what would be reverted.")
@with_sources
def revert(sources: Sources, by: str, since: int, dry_run: bool) -> None:
    """Undo what one moderator did since a date, restoring the labels that they replaced."""
    with opened_database(sources) as db:
        ids = list(dict.fromkeys(row[0] for row in history.find_acts(db, by, since, _END_OF_TIME)))
        click.echo(f"{printable(by)} acted on {len(ids):,} ids since {_as_text(since)} in {db}")
        if ids and not dry_run:
            mirror = mirror_for_learning(db, sources)
            results = history.revert(mirror, ids, by, since)
            settle(mirror)
            results["unchanged"] = results.pop("repeat", 0)
            click.echo(f"Reverted: {listed_counts(results)}")
