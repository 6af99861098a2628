"""Splitting lines into cells, in files where a quote may enclose a cell or be just a quote."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from streamnb.events import MAX_TEXT_BYTES
from streamnb.files.classes import is_class_word
from streamnb.files.decoding import Lines

# Above the limit on a text, so that a long one is reported as that. It also ends the search for
# a closing quote.
csv.field_size_limit(max(csv.field_size_limit(), 16 * MAX_TEXT_BYTES))


class Quoting(Enum):
    REGULAR = auto()
    MULTILINE = auto()  # a quoted cell holds line breaks
    STRAY = auto()  # a quote broke the rules of CSV, and was kept as text
    DOUBTFUL = auto()  # valid as one row of several lines, and as several rows


class Record(NamedTuple):
    line: int
    cells: list[str]
    quoting: Quoting = Quoting.REGULAR

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones at the end."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell.strip()), default=0)

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


def split_records(lines: Lines, delimiter: str, quotes: bool | None) -> Iterator[Record]:
    """With `quotes` None, a stray quote never swallows the rows after it."""
    returned: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def next_line() -> tuple[int, str] | None:
        return returned.popleft() if returned else next(lines, None)

    def continued(first: str) -> Iterator[str]:
        yield first
        for numbered in iter(next_line, None):
            taken.append(numbered)
            yield numbered[1]

    # Tab files are often written with no quoting at all.
    strays_expected = delimiter == "\t"
    for number, line in iter(next_line, None):
        if quotes is False or '"' not in line:
            yield Record(number, line.rstrip("\n").split(delimiter))
            continue
        taken.clear()
        cells = _parse_strictly(continued(line), delimiter)
        quoting = Quoting.MULTILINE if taken else Quoting.REGULAR
        if cells and taken and not quotes:
            spanned = [line, *(text for _, text in taken)]
            if all(_is_row_like(text, cells, delimiter) for text in spanned if text.strip()):
                quoting = Quoting.STRAY if strays_expected else Quoting.DOUBTFUL
        if cells is None or quoting is Quoting.STRAY:
            returned.extendleft(reversed(taken))
            cells, quoting, strays_expected = _parse_loosely(line, delimiter), Quoting.STRAY, True
        yield Record(number, cells, quoting)


def _parse_strictly(lines: Iterator[str], delimiter: str) -> list[str] | None:
    try:
        return next(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True))
    except csv.Error:
        return None


def _parse_loosely(line: str, delimiter: str) -> list[str]:
    """Unquote the cells that are properly quoted, and leave the others as they are."""
    gap = re.escape(delimiter)
    cell = rf' *"((?:[^"]|"")*+)" *{gap}|([^{gap}]*){gap}'
    found = re.findall(cell, line.rstrip("\n") + delimiter)
    return [quoted.replace('""', '"') or bare for quoted, bare in found]


def _is_row_like(line: str, row: list[str], delimiter: str) -> bool:
    """Whether a line could be a row of its own in the table that has `row`."""
    cells = line.split(delimiter)
    if len(cells) < max(len(row), 2):
        return False
    # Prose is full of commas, so those need a label in the right place as well.
    return delimiter == "\t" or any(
        is_class_word(ours) and is_class_word(theirs)
        for ours, theirs in zip(cells, row, strict=False)
    )
