"""streamnb rebuild"""

import click

from streamnb.cli.common import (
    listed_counts,
    opened_database,
    settings_in_force,
    with_sources,
)
lazy from streamnb.config.sources import Sources
lazy from streamnb.counts.mirror import Mirror
lazy from streamnb.engine.rehearsal import rehearse
lazy from streamnb.labels.refit import refit
lazy from streamnb.progress import progress


@click.command()
@with_sources
def rebuild(sources: Sources) -> None:
    """Relearn the model from the stored labels.

    With a [model] section in the settings, this is how the namespace changes to it. Verdicts and
    labels go on meanwhile.
    """
    with opened_database(sources) as db:
        mirror = Mirror(db, settings_in_force(db, sources))
        rehearse(mirror.wanted)
        mirror.create_head()
        with progress("Learning", db.call("ZCARD", db.key["order"])) as bar:
            refit(mirror, bar.update)
        labels = listed_counts(mirror.head.labels)
        click.echo(f"Rebuilt the {mirror.wanted.kind} model from {labels} in {db}")
