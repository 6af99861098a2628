"""Counts of every two categories seen together, from which spode, aode and tan all work."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel
from streamnb.models.base import Ints
from streamnb.models.tables.keyed import ABSENT, Slots, grown, page_of
from streamnb.models.textbook.base import lengths_of
from streamnb.models.textbook.categories import name_of

# Information is summed in whole units, so that the order of the labels leaves no trace in it.
_UNITS_PER_NAT = 2.0**20

_decode_rows = msgspec.msgpack.Decoder(tuple[list[str], list[int]]).decode


class PairArrays(NamedTuple):
    """The arrays of a PairTable, in a form that kernels take."""

    pairs: NDArray[np.int32]
    beside: Ints
    together: Ints
    column_of: Ints
    sizes: Ints


class Layout(NamedTuple):
    """Attributes and values in order of name, so that all processes add up in the same order."""

    names: list[str]
    columns: Ints  # (attributes,)
    members: Ints  # every slot, one attribute after another
    starts: Ints  # (attributes + 1,), in `members`


class PairTable:
    """Dense and symmetric; a category paired with itself holds its own count.

    Only `pairs` is stored. The other arrays follow it change by change, so that a label costs the
    same however many values there are. An attribute's number is its column.
    """

    def __init__(self, classes: int) -> None:
        self.slots = Slots()
        self.columns = Slots()
        self.column_of: Ints = np.zeros(1, np.int64)  # (slots,)
        self.sizes: Ints = np.zeros(1, np.int64)  # (columns,): how many values each has
        self.pairs: NDArray[np.int32] = np.zeros((1, 1, classes), np.int32)  # (slots, slots, ...)
        # The labels with this value and any value of that attribute: (slots, columns, classes).
        self.beside: Ints = np.zeros((1, 1, classes), np.int64)
        # The labels with both attributes: (columns, columns, classes).
        self.together: Ints = np.zeros((1, 1, classes), np.int64)
        self._half_information: Ints = np.zeros((1, 1), np.int64)  # (columns, columns)
        self._pages: Ints = np.zeros(1, np.int64)  # (slots,)
        self._layout: Layout | None = None
        self.revision = 0
        self.tracking = False
        self._touched: set[tuple[str, ...]] = set()

    @property
    def information(self) -> Ints:
        """Mutual information given the class, summed over labels: (columns, columns)."""
        return (self._half_information + self._half_information.T) // 2

    @property
    def arrays(self) -> PairArrays:
        return PairArrays(self.pairs, self.beside, self.together, self.column_of, self.sizes)

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            names = sorted(self.columns.of)
            columns = self.columns.find(names)
            members = self.slots.find(sorted(self.slots.of))
            self._layout = Layout(
                names, columns, members, np.append(0, self.sizes[columns].cumsum())
            )
        return self._layout

    def find(self, rows: Sequence[Sequence[str]]) -> Ints:
        """The slot of each row's value of each attribute, or ABSENT: (rows, attributes)."""
        slots = self.slots.find([*row for row in rows])
        found = np.zeros((len(rows), len(self.sizes)), np.int64)
        found[np.arange(len(rows)).repeat(lengths_of(rows)), self.column_of[slots]] = slots
        return found.take(self.layout.columns, axis=1)

    def add(self, rows: Sequence[Sequence[str]], labels: Ints, sign: int) -> None:
        for keys, label in zip(rows, labels.tolist(), strict=True):
            slots = self._claim(keys)
            change = np.zeros((len(slots) ** 2, self.pairs.shape[2]), np.int64)
            change[:, label] = sign
            grid = slots.repeat(len(slots)).reshape(len(slots), len(slots))
            self._shift(grid.ravel(), grid.T.ravel(), change)
            if sign < 0:
                self._release_empty(slots)
            if self.tracking:
                self._touched.add(tuple(keys))
        self.revision += 1

    def take_changes(self) -> bytes:
        pairs = {(a, b) for keys in self._touched for a in keys for b in keys if a <= b}
        self._touched.clear()
        return self._encode(sorted(pairs))

    def page(self, number: int) -> bytes:
        """A pair is on the page of its lesser key."""
        keys = self.slots.keys
        pairs = [
            (keys[first], keys[second])
            for first in np.flatnonzero(self._pages == number).tolist()
            for second in np.flatnonzero(self.pairs[first].any(axis=1)).tolist()
            if keys[first] <= keys[second]
        ]
        return self._encode(sorted(pairs))

    def apply(self, rows: bytes) -> None:
        if not rows:
            return
        keys, cells = _decode_rows(rows)
        table = np.array(cells, np.int64).reshape(-1, 2 + self.pairs.shape[2])
        slots = self._claim(keys)
        first, second = slots[table[:, 0]], slots[table[:, 1]]
        change, mirrored = table[:, 2:] - self.pairs[first, second], first != second
        self._shift(first, second, change)
        self._shift(second[mirrored], first[mirrored], change[mirrored])
        self._release_empty(slots)
        self.revision += 1

    def _encode(self, pairs: list[tuple[str, str]]) -> bytes:
        """Each key once, then for each pair its keys' places and its counts."""
        if not pairs:
            return b""
        flat = [*pair for pair in pairs]
        places = {key: place for place, key in enumerate(dict.fromkeys(flat))}
        ends = np.array([places[key] for key in flat]).reshape(-1, 2)
        first, second = self.slots.find(places)[ends].T
        table = np.hstack([ends, self.pairs[first, second]])
        return msgspec.msgpack.encode((list(places), table.ravel().tolist()))

    def _claim(self, keys: Sequence[str]) -> Ints:
        for key in keys:
            if key not in self.slots.of:
                slot, column = self.slots.claim(key), self.columns.claim(name_of(key))
                self._make_room(slot, column)
                self.column_of[slot], self._pages[slot] = column, page_of(key)
                self.sizes[column] += 1
                self._layout = None
        return self.slots.find(keys)

    def _release_empty(self, slots: Ints) -> None:
        unused = slots[~self.pairs[slots, slots].any(axis=1)]
        # While pages load, a value's pairs can arrive before its own count.
        for slot in unused[~self.pairs[unused].any(axis=(1, 2))].tolist():
            column = int(self.column_of[slot])
            self.slots.release(slot)
            self.column_of[slot] = ABSENT
            self.sizes[column] -= 1
            self._layout = None
            if not self.sizes[column]:
                self.columns.release(column)

    def _make_room(self, slot: int, column: int) -> None:
        slots, columns = self.beside.shape[:2]
        if slot == slots:
            slots += min(slots, 256)
            self.pairs = grown(self.pairs, slots, slots)
            self.column_of, self._pages = grown(self.column_of, slots), grown(self._pages, slots)
        if column == columns:
            columns += 1
            self.sizes = grown(self.sizes, columns)
            self.together = grown(self.together, columns, columns)
            self._half_information = grown(self._half_information, columns, columns)
        if (slots, columns) != self.beside.shape[:2]:
            self.beside = grown(self.beside, slots, columns)

    def _shift(self, first: Ints, second: Ints, change: Ints) -> None:
        _shift(self.arrays, self._half_information, first, second, change)


@kernel
def _shift(
    counts: PairArrays, half_information: Ints, first: Ints, second: Ints, change: Ints
) -> None:
    """Add a row of `change` to each ordered pair of slots, and keep the summaries in step.

    With f(n) = n log n, two attributes' information is the sum of f over `pairs` and `together`,
    less the sum of f over `beside` in both directions.
    """

    def growth(count: int, step: int) -> int:
        old, new = max(count, 1), max(count + step, 1)
        return round(new * log(new) * _UNITS_PER_NAT) - round(old * log(old) * _UNITS_PER_NAT)

    pairs, beside, together, column_of, _ = counts
    for row in range(len(first)):
        a, b = first[row], second[row]
        i, j = column_of[a], column_of[b]
        for label in range(change.shape[1]):
            step = change[row, label]
            if step:
                half_information[i, j] += (
                    growth(pairs[a, b, label], step)
                    + growth(together[i, j, label], step)
                    - 2 * growth(beside[a, j, label], step)
                )
                pairs[a, b, label] += step
                together[i, j, label] += step
                beside[a, j, label] += step
