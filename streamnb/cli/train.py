"""streamnb train"""

from pathlib import Path

import click

from streamnb.cli.common import (
    listed_counts,
    mirror_for_learning,
    opened_database,
    printable,
    settings_in_force,
    with_sources,
)
from streamnb.cli.file_options import with_file_options
lazy from streamnb.config.sources import Sources
lazy from streamnb.files.examples import read_examples
lazy from streamnb.files.options import FileOptions
lazy from streamnb.labels import training
lazy from streamnb.labels.refit import settle
lazy from streamnb.progress import progress


@click.command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--override", is_flag=True, help="Replace labels that moderators gave or took back.")
@click.option("--by", metavar="WHO", default="train", help="The name to record with these labels.")
@with_file_options
@with_sources
def train(
    sources: Sources,
    paths: tuple[Path, ...],
    override: bool,
    by: str,
    file_options: FileOptions,
) -> None:
    """Learn labelled files. Repeating it changes nothing."""
    with (
        opened_database(sources) as db,
        read_examples(paths, file_options, settings_in_force(db, sources).classes) as examples,
    ):
        click.echo(printable(examples.summary))
        mirror = mirror_for_learning(db, sources)
        with progress("Storing", len(examples)) as bar:
            results = training.train(mirror, examples.interleaved(), by, override, bar.update)
        with progress("Learning") as bar:
            settle(mirror, bar.update)
        kept = results.pop("kept", 0)
        click.echo(f"Labels: {listed_counts({'learned': 0} | results)}")
        if kept:
            click.echo(f"Left {kept:,} as moderators decided them; --override replaces those too")
        click.echo(f"The model has {listed_counts(mirror.head.labels)} in {db}")
