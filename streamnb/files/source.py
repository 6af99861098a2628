"""A file being read: what its rows become, and the count of those passed over or mended."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from streamnb.errors import InputError, InvalidEntryError
from streamnb.events import Message, parse_message, readable_name
from streamnb.files.options import FileOptions

STDIN = Path("-")


class Unusable(msgspec.Struct, gc=False):
    """A row that cannot be scored. `error` names its file and line; `id` is empty if unknown."""

    id: str
    error: str
    reason: str = "bad_row"


type Position = int | Path  # a row's number from 1, or its file in a folder
type Reading = tuple[Position, Message | Unusable, str]  # the last is the label as written, or ""


class RowTally:
    """How many rows had each outcome, and where the first of them is."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, str] = {}

    def phrases(self) -> list[str]:
        first = {outcome: f" (first: {where})" for outcome, where in self.first.items()}
        return [f"{n:,} {outcome}{first.get(outcome, '')}" for outcome, n in (+self.counts).items()]


@dataclass
class InputFile:
    """A file or folder, and how it is to be read."""

    path: Path
    options: FileOptions
    needs_labels: bool
    tally: RowTally = field(default_factory=RowTally)
    # What the format's reader finds out:
    unit: str = "line"
    is_export: bool = False  # written by `streamnb labels`
    vague_label_name: str | None = None  # the labels' column, if 1 may not be spam there

    def place(self, position: Position = 0, *, short: bool = False) -> str:
        path, number = (position, 0) if isinstance(position, Path) else (self.path, position)
        return place(Path(path.name or path) if short else path, number, self.unit)

    def count(self, outcome: str, position: Position | None = None) -> None:
        self.tally.counts[outcome] += 1
        if position is not None and outcome not in self.tally.first:
            self.tally.first[outcome] = self.place(position, short=True)

    def filled(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        """The numbered lines that are not blank. The others are counted."""
        for numbered in lines:
            if numbered[1].lstrip():
                yield numbered
            else:
                self.count("blank")

    def unusable(self, position: Position, problem: str) -> Reading:
        return position, Unusable("", f"{self.place(position)}: {problem}"), ""

    def parse(self, position: Position, fields: dict[bytes, bytes]) -> Reading:
        """Hold a row to the same limits as an entry of the stream."""
        label = fields.pop(b"label", b"").decode("utf-8", "replace").strip()
        try:
            stands = fields.pop(b"stands", b"")
            if stands and self.needs_labels and stands.lower() not in (b"true", b"1"):
                raise InvalidEntryError("replaced", "this label no longer stands")
            message = parse_message(fields)
        except InvalidEntryError as error:
            problem = f"{self.place(position)}: {error}"
            return position, Unusable(readable_name(fields, b"id"), problem, error.reason), ""
        if not message.time and fields.get(b"time"):
            self.count("with a time that is not past Unix seconds or ISO 8601", position)
        return position, message, label


def place(path: Path, number: int = 0, unit: str = "line") -> str:
    name = "standard input" if path == STDIN else str(path)
    name = name if name.isprintable() else repr(name)
    return f"{name}, {unit} {number}" if number else name


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot read {place(path)}: {error.strerror}")
