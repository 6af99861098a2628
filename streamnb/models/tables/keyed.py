"""A table that grows, addressed by exact strings."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.models.base import PAGES, Ints

ABSENT = 0  # the slot of every unknown key; its row stays zero

_decode_rows = msgspec.msgpack.Decoder(tuple[list[str], list[int]]).decode


class Slots:
    """Numbers the keys in use from 1, reusing freed numbers. Each process has its own numbering."""

    def __init__(self) -> None:
        self.of: dict[str, int] = {}
        self.keys = [""]
        self._free: list[int] = []

    def find(self, keys: Iterable[str]) -> Ints:
        return np.fromiter(map(self.of.get, keys, repeat(ABSENT)), np.int64)

    def claim(self, key: str) -> int:
        if key not in self.of:
            if not self._free:
                self._free.append(len(self.keys))
                self.keys.append("")
            slot = self.of[key] = self._free.pop()
            self.keys[slot] = key
        return self.of[key]

    def release(self, slot: int) -> None:
        del self.of[self.keys[slot]]
        self.keys[slot] = ""
        self._free.append(slot)


class KeyedTable:
    """A key exists for as long as its row is not all zeros."""

    def __init__(self, width: int) -> None:
        self.rows: Ints = np.zeros((1, width), np.int64)
        self.slots = Slots()
        self.revision = 0  # rises with every change, so that derived values know to refresh
        self.tracking = False
        self._touched: set[str] = set()
        self._pages: NDArray[np.uint16] = np.zeros(1, np.uint16)  # of each slot

    def __len__(self) -> int:
        return len(self.slots.of)

    def __contains__(self, key: str) -> bool:
        return key in self.slots.of

    def get(self, keys: Iterable[str]) -> Ints:
        """(keys, width), with zeros for unknown keys."""
        slots = self.slots.find(keys)
        return self.rows.take(slots, axis=0)

    def add(self, keys: Sequence[str], columns: Any, amounts: Any) -> None:
        """Add amounts to cells, broadcasting as numpy does. Keys may repeat."""
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        slots = self.slots.find(places)
        rows = self.rows.take(slots, axis=0)
        np.add.at(rows.T, (columns, np.fromiter(map(places.get, keys), np.int64)), amounts)
        self._write(list(places), slots, rows)
        if self.tracking:
            self._touched.update(places)

    def take_changes(self) -> bytes:
        keys, self._touched = self._touched, set()
        return self._encode(sorted(keys))

    def page(self, number: int) -> bytes:
        slots = np.flatnonzero(self._pages == number)
        slots = slots[self.rows[slots].any(axis=1)]
        return self._encode(sorted(self.slots.keys[slot] for slot in slots.tolist()))

    def apply(self, rows: bytes) -> None:
        if rows:
            keys, cells = _decode_rows(rows)
            self._write(
                keys, self.slots.find(keys), np.array(cells, np.int64).reshape(len(keys), -1)
            )

    def _write(self, keys: list[str], slots: Ints, rows: Ints) -> None:
        """Overwrite the rows of distinct keys."""
        self._changing(self.rows.take(slots, axis=0), rows)
        filled: NDArray[np.bool_] = np.logical_or.reduce(rows, axis=1)
        for place in (filled != (slots != ABSENT)).nonzero()[0].tolist():
            if filled[place]:
                slots[place] = self._insert(keys[place])
            else:
                self._remove(keys[place])
                slots[place] = ABSENT
        self.rows[slots] = rows
        self.revision += 1

    def _changing(self, old: Ints, new: Ints) -> None:
        """Lets a subclass keep a summary in step."""

    def _insert(self, key: str) -> int:
        slot = self.slots.claim(key)
        if slot == len(self.rows):
            self.rows = grown(self.rows, 2 * slot)
            self._pages = grown(self._pages, 2 * slot)
        self._pages[slot] = page_of(key)
        return slot

    def _remove(self, key: str) -> None:
        slot = self.slots.of[key]
        self.rows[slot] = 0
        self.slots.release(slot)

    def _encode(self, keys: list[str]) -> bytes:
        return msgspec.msgpack.encode((keys, self.get(keys).ravel().tolist())) if keys else b""


def page_of(key: str) -> int:
    return crc32(key.encode()) % PAGES


def grown(array: NDArray[Any], *lengths: int) -> NDArray[Any]:
    """A copy whose first axes are padded with zeros to these lengths."""
    larger = np.zeros((*lengths, *array.shape[len(lengths) :]), array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
