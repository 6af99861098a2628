"""streamnb demo"""

import json
import secrets
import signal
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from itertools import batched

import click
lazy from msgspec.structs import replace

from streamnb.cli.common import with_sources
lazy from streamnb.config.sources import Sources
lazy from streamnb.worker.sandbox import Entry, Sandbox, opened_sandbox

type Answered = list[tuple[Entry, Entry]]  # rows of the sample, each with its verdict

DAY_SIZE = 50
EXAMPLES_SHOWN = 8
TEXT_SHOWN = 48
ACTION_COLOURS = {"allow": "green", "review": "yellow", "block": "red"}


@click.command()
@with_sources
def demo(sources: Sources) -> None:
    """Watch a new site's first days, on a bundled sample.

    It runs on a throwaway Redis or, if you name a Redis, in an unused namespace there, and
    removes all that it wrote.
    """
    # A namespace in the settings file is the user's real one, even while it is empty.
    namespace = sources.flags.get("redis.namespace", f"demo-{secrets.token_hex(4)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up, too
    click.echo("The first run takes longer, as it compiles the model's loops.", err=True)
    with opened_sandbox(replace(sources.settings.redis, namespace=namespace)) as sandbox:
        click.echo(f"Starting a worker on {sandbox.db}.\n", err=True)
        answered = _show_days(sandbox, _read_sample())
    _show_examples(answered[-EXAMPLES_SHOWN:])
    click.echo(
        "\nThe sample is model-written and model-labelled, so these figures are no measure of"
        "\nquality. For that, run `streamnb evaluate FILE --daily-labels 10` on your own messages."
        f"\nNamespace {namespace} has been removed."
    )


def _read_sample() -> list[Entry]:
    lines = files("streamnb").joinpath("sample.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def _show_days(sandbox: Sandbox, sample: Sequence[Entry]) -> Answered:
    click.echo(
        f"A new site gets {DAY_SIZE} messages a day. Each evening a moderator labels one page of"
        "\nthe review queue. Nothing is blocked until there are enough labels to be sure."
    )
    headings = "".join(f"{action:>8}" for action in ACTION_COLOURS)
    click.echo(f"\n{'':11}{'Spam':>24}{'Clean':>28}\nDay  Labels{headings}    {headings}")
    truth = {row["id"]: row["label"] for row in sample}
    answered: Answered = []
    labels = 0
    for day, rows in enumerate(batched(sample, DAY_SIZE, strict=False), 1):
        verdicts = sandbox.send_messages([{"id": row["id"], "text": row["text"]} for row in rows])
        today = list(zip(rows, verdicts, strict=True))
        answered += today
        counts = Counter((row["label"], verdict["action"]) for row, verdict in today)
        click.echo(f"{day:>3}  {labels:>6}{_cells(counts, 'spam')}    {_cells(counts, 'ham')}")
        asked = sandbox.next_for_review()
        labels += len(sandbox.send_labels([{"id": each, "label": truth[each]} for each in asked]))
        sandbox.wait_for_refit()
    return answered


def _cells(counts: Counter[tuple[str, str]], label: str) -> str:
    return "".join(
        click.style(f"{counts[label, action]:>8}", fg=colour)
        for action, colour in ACTION_COLOURS.items()
    )


def _show_examples(answered: Answered) -> None:
    click.echo("\nThe last messages:\n")
    click.echo("Action  Score  Truth  Text")
    for row, verdict in answered:
        action = click.style(f"{verdict['action']:<6}", fg=ACTION_COLOURS[verdict["action"]])
        text = row["text"][:TEXT_SHOWN] + ("..." if len(row["text"]) > TEXT_SHOWN else "")
        click.echo(f"{action}  {float(verdict['score']):.3f}  {row['label']:<5}  {text}")
