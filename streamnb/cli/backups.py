"""streamnb export, streamnb restore"""

from pathlib import Path

import click

from streamnb.cli.common import listed_counts, opened_database, with_sources
from streamnb.errors import StreamnbError
lazy from streamnb.config.sources import Sources
lazy from streamnb.counts.mirror import Mirror
lazy from streamnb.engine.rehearsal import rehearse
lazy from streamnb.labels import backup
lazy from streamnb.labels.refit import open_namespace, settle
lazy from streamnb.progress import progress
lazy from streamnb.storage.server import read_server_facts


@click.command()
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@with_sources
def export(sources: Sources, path: Path) -> None:
    """Write the labels and the model to a backup file. Workers may keep running."""
    with opened_database(sources) as db, progress("Exporting") as bar:
        try:
            labels = backup.export(db, path, bar.update)
        except OSError as error:
            raise StreamnbError(f"cannot write {path}: {error.strerror}") from None
    click.echo(f"Wrote {labels:,} labels from {db} to {path}")


@click.command()
@click.argument(
    "path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@with_sources
def restore(sources: Sources, path: Path) -> None:
    """Load a backup into a namespace that has no labels."""
    saved = backup.Backup(path)
    settings = sources.settings.model if sources.names("model") else saved.head.settings
    rehearse(settings)
    with opened_database(sources) as db:
        read_server_facts(db).check()
        mirror = Mirror(db, settings)
        with progress("Restoring", saved.size) as bar:
            fits = saved.restore(mirror, bar.update)
        if not fits:
            click.echo("The backup's counts do not fit, so its labels are relearned", err=True)
        with progress("Learning") as bar:
            open_namespace(mirror, bar.update)
            if mirror.head.uncounted:
                settle(mirror, bar.update)
        click.echo(f"Restored {listed_counts(mirror.head.labels)} to {db}")
