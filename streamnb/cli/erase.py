"""streamnb erase"""

import click

from streamnb.cli.common import listed_counts, mirror_for_learning, opened_database, with_sources
lazy from streamnb.config.sources import Sources
lazy from streamnb.labels import erasure
lazy from streamnb.storage.streams import may_trim


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--author", "authors", multiple=True, help="Erase all of this author's messages.")
@with_sources
def erase(sources: Sources, ids: tuple[str, ...], authors: tuple[str, ...]) -> None:
    """Remove messages from everything stored, and their trace from the model."""
    if not (ids or authors) or "" in ids + authors:
        raise click.UsageError("give an ID or --author, and not an empty one")
    with opened_database(sources) as db:
        doomed = {*ids, *(erasure.ids_of_authors(db, authors) if authors else ())}
        erased = erasure.erase(mirror_for_learning(db, sources), doomed)
        click.echo(f"Erased {listed_counts(+erased) or 'nothing'} from {db}")
        left = [name for name in erasure.STREAMS_WITH_TEXT if not may_trim(db.settings, name)]
        for stream in left:
            click.echo(f"Left {db.key[stream]} alone, as it is your own stream")
        holds = "holds none of it elsewhere" if left else "holds none of it now"
        click.echo(f"Redis {holds}. Its AOF does until BGREWRITEAOF, as do old backups")
