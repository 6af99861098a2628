"""What the benchmarks share: their arguments, their corpora and their tables."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import click

from streamnb.events import Example
from streamnb.files.examples import read_examples
from streamnb.files.options import FileOptions

UNSCORED = 200  # rows at the start of a corpus, when every learner is still guessing
BATCH = 1024  # a worker's
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

vowpal_option = click.option(
    "--vowpal",
    "vowpal_python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="PYTHON",
    help="A Python that has vowpalwabbit: see benchmarks/vowpal.py.",
)


def read_corpus(path: Path, *, merge: bool = False) -> tuple[list[Example], tuple[str, ...]]:
    """The rows in order, and their classes with the clean one first."""
    with read_examples([path], FileOptions(), None, merge=merge) as examples:
        return list(examples.in_order()), examples.classes


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
