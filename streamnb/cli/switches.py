"""streamnb brake, streamnb shadow"""

import click

from streamnb.cli.common import opened_database, with_sources
lazy from streamnb.config.sources import Sources
lazy from streamnb.storage.status import read_stream_status
lazy from streamnb.storage.switches import Switch, set_switch

_position = click.argument("position", type=click.Choice(["on", "off"]), default="on")


@click.command()
@_position
@with_sources
def brake(sources: Sources, position: str) -> None:
    """Stop all blocking at once: what would be blocked goes to review."""
    _turn(sources, "brake", position)


@click.command()
@_position
@with_sources
def shadow(sources: Sources, position: str) -> None:
    """Allow every message, and report what would have happened."""
    _turn(sources, "shadow", position)


def _turn(sources: Sources, switch: Switch, position: str) -> None:
    with opened_database(sources) as db:
        set_switch(db, switch, position == "on")
        workers = read_stream_status(db).workers
        # The count shows at once if this was the wrong Redis or namespace.
        click.echo(f"{switch.capitalize()} is {position} for {workers} running workers of {db}")
