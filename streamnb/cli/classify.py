"""streamnb classify"""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
lazy import msgspec

from streamnb.cli.common import opened_database, printable, with_sources
from streamnb.cli.file_options import with_file_options
lazy from streamnb.config.sources import Sources
lazy from streamnb.counts.head import read_head
lazy from streamnb.counts.mirror import Mirror
lazy from streamnb.engine.engine import Engine
lazy from streamnb.engine.verdicts import VerdictOut
lazy from streamnb.evaluation.offline import OfflineEngine
lazy from streamnb.events import Message, batched, parse_message, to_fields
lazy from streamnb.files.messages import read_messages
lazy from streamnb.files.options import FileOptions
lazy from streamnb.files.source import Unusable
lazy from streamnb.labels.refit import open_namespace
lazy from streamnb.messages.judge import Judge

_EVIDENCE_SHOWN = 12


@click.command()
@click.argument("text", required=False)
@click.option("--attrs", metavar="JSON", help="The message's attributes, as a flat object.")
@click.option("--author", help="The message's author, for rules and their record.")
@click.option("--title", help="The title that readers see.")
@click.option("--author-name", help="The nickname that readers see.")
@click.option("--author-url", help="The profile link that readers see.")
@click.option(
    "--file", "path", type=click.Path(path_type=Path), help="Classify each row; - is stdin."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--explain", is_flag=True, help="Show the words and signals that decided.")
@with_file_options
@with_sources
def classify(
    sources: Sources,
    text: str | None,
    attrs: str | None,
    path: Path | None,
    as_json: bool,
    explain: bool,
    file_options: FileOptions,
    **fields: str | None,
) -> None:
    """Score a text, or each row of a file. Nothing is stored."""
    if (path is not None) == any(given is not None for given in (text, attrs, *fields.values())):
        raise click.UsageError("give TEXT and the options about it, or else --file")
    rows: Iterable[Message | Unusable]
    if path:
        rows = read_messages(path, file_options)
    else:
        message = parse_message(to_fields(text=os.fsencode(text or ""), attrs=attrs, **fields))
        message.id = message.fingerprint()
        rows = [message]
    to_json_lines = msgspec.json.Encoder().encode_lines
    engine, version = _load_engine(sources)
    longest = sources.settings.worker.batch_size
    for batch in batched(rows, lambda row: len(getattr(row, "text", "")), longest):
        verdicts = _verdicts(engine, batch, explain, version)
        if as_json:
            sys.stdout.buffer.write(to_json_lines(verdicts))
        else:
            click.echo("\n".join(_lines(verdicts, with_id=path is not None)))


def _load_engine(sources: Sources) -> tuple[Engine, int]:
    """With its model's version. No namespace is created."""
    with opened_database(sources) as db:
        if (head := read_head(db)) is None:
            click.echo(f"Nothing has been learned yet in {db}", err=True)
            return OfflineEngine(db.settings), 0
        open_namespace(mirror := Mirror(db, head.settings))
        with Judge(mirror).in_session() as engine:
            return engine, mirror.head.version


def _verdicts(
    engine: Engine, rows: list[Message | Unusable], explain: bool, version: int
) -> list[VerdictOut]:
    messages = [row if isinstance(row, Message) else Message(id=row.id) for row in rows]
    errors = {number: row.error for number, row in enumerate(rows) if not isinstance(row, Message)}
    verdicts = engine.judge(messages)
    verdicts.mark_invalid(list(errors))
    results = verdicts.as_rows(messages, version)
    if explain:
        for result, evidence in zip(results, engine.explain(messages), strict=True):
            result.evidence = evidence
    for number, error in errors.items():
        results[number].error = error
    return results


def _lines(verdicts: list[VerdictOut], with_id: bool) -> Iterator[str]:
    for verdict in verdicts:
        line = f"{verdict.action:<6}  {verdict.label}  score {verdict.score:.4f}"
        line += f"  by {verdict.reason}"
        if verdict.would_action:
            line += f"  (would {verdict.would_action})"
        if verdict.error:
            line += f": {verdict.error}"
        yield printable(f"{verdict.id}  {line}" if with_id else line)
        for evidence in (verdict.evidence or [])[:_EVIDENCE_SHOWN]:
            place = "" if evidence.field == "text" else f"  (in {evidence.field})"
            yield f"  odds x{evidence.odds:<9.3g} {printable(evidence.text)}{place}"
