"""streamnb dead"""

import json

import click

from streamnb.cli.common import listed_counts, opened_database, printable, with_sources
from streamnb.errors import InputError
lazy from streamnb.config.sources import Sources
lazy from streamnb.labels.dead_letters import DeadLetter, read_dead_letters, resend


@click.command()
@click.argument("action", type=click.Choice(["list", "replay"]), default="list")
@click.argument("ids", metavar="[LETTER]...", nargs=-1)
@click.option("--reason", help="Only letters with this reason.")
@click.option(
    "--json", "as_json", is_flag=True, help="List one JSON object a line, with its fields."
)
@with_sources
def dead(
    sources: Sources, action: str, ids: tuple[str, ...], reason: str | None, as_json: bool
) -> None:
    """List the entries that were set aside, or replay them: all, or those named."""
    with opened_database(sources) as db:
        if ids and (unknown := set(ids) - {letter.id for letter in read_dead_letters(db)}):
            raise InputError(f"{db} has no dead letter {printable(min(unknown))}")
        letters = (
            letter
            for letter in read_dead_letters(db)
            if reason in (None, letter.reason) and (not ids or letter.id in ids)
        )
        if action == "replay":
            outcomes = resend(db, letters)
            click.echo(f"Dead letters of {db}: {listed_counts(outcomes) or 'none match'}")
        else:
            for letter in letters:
                click.echo(_describe(letter, as_json))


def _describe(letter: DeadLetter, as_json: bool) -> str:
    if not as_json:
        parts = (letter.id, letter.stream, letter.entry, letter.reason, letter.detail)
        return "\t".join(map(printable, parts))
    fields = {
        name.decode(errors="replace"): value.decode(errors="replace")
        for name, value in letter.fields.items()
    }
    return json.dumps(vars(letter) | {"fields": fields}, ensure_ascii=False)
