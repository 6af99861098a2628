"""streamnb label, streamnb forget"""

import time

import click

from streamnb.cli.common import mirror_for_learning, opened_database, printable, with_sources
from streamnb.errors import InputError
lazy from streamnb.config.sources import Sources
lazy from streamnb.counts.mirror import Mirror
lazy from streamnb.events import Decision, to_fields
lazy from streamnb.labels.learner import Learner, StepResult
lazy from streamnb.labels.refit import settle
lazy from streamnb.storage.database import Database
lazy from streamnb.storage.exchange import await_decisions, submit_labels
lazy from streamnb.storage.status import read_stream_status

_WAIT_SECONDS = 30

_by_option = click.option("--by", metavar="WHO", default="cli", help="Who decided.")


@click.command()
@click.argument("message_id", metavar="ID")
@click.argument("name", metavar="CLASS")
@_by_option
@click.option("--text", help="The message's text, if streamnb no longer has it.")
@click.option("--entry", help="Which edit of the message.  [default: the latest]")
@with_sources
def label(
    sources: Sources, message_id: str, name: str, by: str, text: str | None, entry: str | None
) -> None:
    """Label a message, or correct its label."""
    _send(sources, id=message_id, label=name, by=by, text=text, entry=entry, wait=0)


@click.command()
@click.argument("message_id", metavar="ID")
@_by_option
@with_sources
def forget(sources: Sources, message_id: str, by: str) -> None:
    """Take a label back."""
    _send(sources, id=message_id, forget=1, by=by)


def _send(sources: Sources, **values: object) -> None:
    with opened_database(sources) as db:
        decision = _submit(db, sources, to_fields(**values))
        subject = printable(str(values["id"]))
        if decision is None:
            click.echo(f"{subject}: queued in {db}, behind other work")
        elif decision.result == "rejected":
            raise InputError(f"{subject}: rejected: {printable(decision.detail)}")
        else:
            click.echo(f"{subject}: {decision.result} in {db}")


def _submit(db: Database, sources: Sources, fields: dict[bytes, bytes]) -> Decision | None:
    """The decision of a worker if there is one, or else from doing a worker's job."""
    # Loaded first, so that any failure comes before the label is queued.
    mirror = None if read_stream_status(db).workers else mirror_for_learning(db, sources)
    sent, deadline = submit_labels(db, [fields]), time.monotonic() + _WAIT_SECONDS
    while mirror is None:
        (decision,) = await_decisions(sent, seconds=0.5)
        if decision or time.monotonic() > deadline:
            return decision
        if not read_stream_status(db).workers:
            mirror = mirror_for_learning(db, sources)
    _learn_here(mirror)
    return await_decisions(sent, seconds=0.5)[0]


def _learn_here(mirror: Mirror) -> None:
    learner = Learner(mirror)
    while (result := learner.step()) is not StepResult.IDLE:
        if result is not StepResult.MORE:
            time.sleep(0.05)
    settle(mirror)
