"""Labelled files, checked to the end before any row is handed out."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from streamnb.errors import InputError, InvalidEntryError
from streamnb.events import Example, Message
from streamnb.files.classes import LabelNames
from streamnb.files.formats import read_rows
from streamnb.files.identity import FileIds, id_for, is_lost_id, last_of_each
from streamnb.files.options import FileOptions
from streamnb.files.source import InputFile, Position, Reading, RowTally, Unusable
from streamnb.files.spool import Spool
from streamnb.models.base import Ints
from streamnb.models.order import interleave

_ROWS_AHEAD = 200
_HARMLESS = {"empty": "skipped for having no text", "replaced": "skipped as no longer standing"}


@dataclass(frozen=True)
class Examples:
    """The rows of some files. The arrays have one entry for each example, in the files' order."""

    classes: tuple[str, ...]
    labels: Ints  # indices into `classes`
    summary: str  # what became of every row
    _spool: Spool
    _positions: Ints  # in the spool
    _copies: Ints

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def sorted_by_class(self) -> bool:
        """Whether the classes come in a few long runs, rather than mixed."""
        sizes = np.bincount(self.labels)
        changes = np.count_nonzero(np.diff(self.labels))
        changes_if_mixed = len(self) - (sizes @ sizes) / len(self)
        one_run_each = changes == np.count_nonzero(sizes) - 1
        return bool(changes < changes_if_mixed / (1 if one_run_each else 20))

    def in_order(self) -> Iterator[Example]:
        return self.at(np.arange(len(self)))

    def interleaved(self) -> Iterator[Example]:
        """Each class spread evenly, with its own rows in order."""
        return self.at(interleave(self.labels))

    def at(self, rows: Ints) -> Iterator[Example]:
        # An array's `data` gives plain ints, one at a time.
        messages = self._spool.read(self._positions[rows].data)
        for message, copy, label in zip(
            messages, self._copies[rows].data, self.labels[rows].data, strict=True
        ):
            message.id = id_for(message, copy)
            yield Example(message, self.classes[label])


@contextmanager
def read_examples(
    paths: Sequence[Path | str],
    options: FileOptions,
    classes: Sequence[str] | None,
    *,
    merge: bool = True,
) -> Iterator[Examples]:
    """Read files and folders. With no `classes`, they are those that the labels name.

    With `merge`, as for training, no two examples have one id: the last row wins. Without it,
    every row is an example, under the id that its file gives it.
    """
    with TemporaryFile() as file:
        reader = _ExampleReader(Spool(file), options, LabelNames(classes, options.label_map), merge)
        for path, label in zip(paths, _class_of_each(paths, options), strict=True):
            reader.read(Path(path), label)
        yield reader.finish()


def _class_of_each(paths: Sequence[object], options: FileOptions) -> Sequence[str]:
    given = options.file_classes or ("",)
    if len(given) not in (1, len(paths)):
        raise InputError("give --class once, or once for each file or folder")
    return given * (len(paths) // len(given))


def _refusal(row: Unusable, good_before: int, rest: Iterator[Reading]) -> InputError:
    """Skipping is advised only where the rows around show that the file is read rightly."""
    ahead = [message for _, message, _ in islice(rest, _ROWS_AHEAD)]
    good = good_before + sum(isinstance(message, Message) for message in ahead)
    alike = sum(isinstance(other, Unusable) and other.reason == row.reason for other in ahead)
    if row.reason == "too_large" or alike * 10 < good:
        return InputError(f"{row.error}. To leave such rows out, pass --skip-bad-rows")
    return InputError(
        f"{row.error}. Many rows are like it, so the layout may be misread: see --format, "
        "--delimiter and --header, and put quotes around a text that holds the delimiter"
    )


class _ExampleReader:
    def __init__(self, spool: Spool, options: FileOptions, names: LabelNames, merge: bool) -> None:
        self._spool, self._options, self._names, self._merge = spool, options, names, merge
        self._tally = RowTally()
        self._label_numbers = array("i")
        self._identities: list[Ints] = []

    def read(self, path: Path, file_label: str) -> None:
        ids, file = FileIds(), InputFile(path, self._options, not file_label, self._tally)
        rows = read_rows(file)
        for position, message, label in rows:
            if isinstance(message, Unusable):
                if not (message.reason in _HARMLESS or self._options.skip_bad_rows):
                    raise _refusal(message, len(ids), rows)
                file.count(_HARMLESS.get(message.reason, "skipped as bad"), position)
            elif not (label := file_label or label):
                file.count("skipped for having no label", position)
            elif (number := self._number(label, file, position)) is None:
                file.count("skipped as bad", position)
            else:
                if self._merge and is_lost_id(message.id) and not file.is_export:
                    file.count("with a null or rounded id, which is not kept", position)
                    message.id = ""
                self._label_numbers.append(number)
                self._spool.append(message)
                ids.add(message)
        if not ids and not file.is_export:
            raise InputError(
                f"{file.place()} has no rows with both a message and a label. If it should, pass "
                "--text-column, --class, or --label-column with --label-map"
            )
        self._identities.append(ids.identities(keep_ids=self._trusts(ids, file)))

    def finish(self) -> Examples:
        if not self._label_numbers:
            raise InputError("; ".join(["there is no label to learn", *self._tally.phrases()]))
        labels = np.array(self._names.class_indices())[self._label_numbers]
        keys, copies = np.hstack(self._identities)
        kept = last_of_each(keys)
        if self._merge:
            self._count_merged(keys, labels, kept)
        else:
            self._tally.counts["with the same id or text as an earlier row"] = len(keys) - len(kept)
            kept = np.arange(len(keys))
        classes, labels = self._names.classes, labels[kept]
        sizes = np.bincount(labels, minlength=len(classes))
        counts = ", ".join(f"{size:,} {name}" for name, size in zip(classes, sizes, strict=True))
        headline = f"Read {len(keys):,} labelled rows, giving {counts}"
        summary = "; ".join([headline, *self._tally.phrases(), *self._names.translations()])
        return Examples(classes, labels, summary, self._spool, kept, copies[kept])

    def _number(self, label: str, file: InputFile, position: Position) -> int | None:
        if file.vague_label_name is not None and file.needs_labels and self._names.is_vague(label):
            raise InputError(
                f"{file.place(position)}: cannot tell whether {label!r} in column "
                f"{file.vague_label_name[:30]!r} means spam or clean. Give each label's class "
                "with --label-map, such as 1=ham,0=spam or true=spam,false=ham"
            )
        try:
            return self._names.number(label)
        except InvalidEntryError as error:
            if self._options.skip_bad_rows:
                return None
            raise InputError(f"{file.place(position)}: {error}") from None

    def _trusts(self, ids: FileIds, file: InputFile) -> bool:
        """Whether a file's ids may be used. Other files have the same row numbers and names."""
        if not self._options.ids:
            return False
        if not self._merge or self._options.id_column or file.is_export:
            return True
        if ids.are_row_numbers:
            file.count("file with row numbers for ids, not kept without --id-column", 0)
        return not (ids.are_row_numbers or file.path.is_dir())

    def _count_merged(self, keys: Ints, labels: Ints, kept: Ints) -> None:
        by_key = kept[np.argsort(keys[kept])]
        winners = by_key[np.searchsorted(keys[by_key], keys)]
        overruled = int(np.count_nonzero(labels != labels[winners]))
        repeats = len(keys) - len(kept) - overruled
        self._tally.counts["merged into a later row with the same id or text"] = repeats
        self._tally.counts["overruled by a later row with another label"] = overruled
