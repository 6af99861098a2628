"""A table that grows, with a count for each 64-bit key."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, prefetch, subroutine
from streamnb.models.base import PAGES, Ints

type Keys = NDArray[np.uint64]
type Counts = NDArray[np.int32]

_CELL = np.dtype([("key", "<u8"), ("count", "<i4")])
_NO_DIGEST = bytes(sha256().digest_size)
_MAX_LOAD = 0.8
_LOAD_AFTER_GROWING = 0.6
_LOOK_AHEAD = 16  # keys; long enough for a cell to arrive from memory


class HashedCounts:
    """Keys must be well mixed. Key 0 marks a free cell: its count stays 0, whatever is added.

    Each page is an open-addressing table of its own. So a page can be read without a search, and
    loading one page after another never crowds a corner of a table that is still small.
    """

    def __init__(self) -> None:
        self.tracking = False
        self._touched: list[Keys] = []
        self._cells = np.zeros((PAGES, 8), _CELL)
        self._used = np.zeros(PAGES, np.int64)

    def get(self, keys: Keys) -> Counts:
        """The counts, in the shape of `keys`."""
        counts = np.empty(keys.shape, np.int32)
        _get(self._cells, keys.ravel(), counts.ravel())
        return counts

    def add(self, keys: Keys, amounts: Counts | int) -> Counts:
        """Add in turn, and return each count from just before. `amounts` is broadcast."""
        if self.tracking:
            self._touched.append(keys[keys != 0])
        return self._put(keys, amounts, keep=1)

    def take_changes(self) -> bytes:
        if not self._touched:
            return b""
        keys = np.unique(np.concatenate(self._touched))
        self._touched.clear()
        cells = np.empty(len(keys), _CELL)
        cells["key"], cells["count"] = keys, self.get(keys)
        return cells.tobytes()

    def page(self, number: int) -> bytes:
        cells: NDArray[np.void] = self._cells[number]
        cells = cells.compress(cells["count"])  # indexing copies records several times slower
        return cells.take(cells["key"].argsort()).tobytes()

    def apply(self, rows: bytes) -> None:
        cells = np.frombuffer(rows, _CELL)
        self._put(cells["key"].copy(), cells["count"], keep=0)

    def _put(self, keys: Keys, amounts: Counts | int, keep: int) -> Counts:
        counts = np.empty(keys.shape, np.int32)
        counts[:] = amounts
        keys, rest = keys.ravel(), counts.ravel()
        while (done := _swap(self._cells, self._used, keys, rest, keep)) < len(keys):
            keys, rest = keys[done:], rest[done:]
            self._make_room()
        return counts

    def _make_room(self) -> None:
        """Move to cells with room to spare, leaving behind the keys whose count fell to zero."""
        old = self._cells
        fullest = np.count_nonzero(old["count"], axis=1).max()
        self._cells = np.zeros((PAGES, int(fullest / _LOAD_AFTER_GROWING) + 8), _CELL)
        self._used[:] = 0
        for cells in np.split(old, 32):
            live = cells[cells["count"] != 0]
            _swap(self._cells, self._used, live["key"].copy(), live["count"].copy(), 0)


def digest_all(contents: Iterable[bytes]) -> Keys:
    """No content is 0. The hash is cryptographic, so that nobody can make one pass for another."""
    digests = b"".join([sha256(each).digest() if each else _NO_DIGEST for each in contents])
    return np.frombuffer(digests, "<u8")[::4].copy()


@subroutine
def _home(cells: NDArray[np.void], key: np.uint64) -> tuple[int, int]:
    """The cell at which the search for `key` starts."""
    page = int(np.int64(key >> np.uint64(32)) % PAGES)
    return page, int(np.int64(key & np.uint64(0xFFFFFFFF)) * cells.shape[1] >> 32)


@subroutine
def _find(cells: NDArray[np.void], keys: Keys, i: int) -> tuple[int, int]:
    """The cell that holds `keys[i]`, or else the free one where it belongs."""
    page, index = _home(cells, keys[min(i + _LOOK_AHEAD, len(keys) - 1)])
    prefetch(cells, page, index)
    key, capacity = keys[i], cells.shape[1]
    page, index = _home(cells, key)
    while cells[page, index]["key"] != key and cells[page, index]["key"] != 0:
        index = index + 1 if index + 1 < capacity else 0
    return page, index


@kernel
def _get(cells: NDArray[np.void], keys: Keys, counts: Counts) -> None:
    for i in range(len(keys)):
        page, index = _find(cells, keys, i)
        counts[i] = cells[page, index]["count"]


@kernel
def _swap(cells: NDArray[np.void], used: Ints, keys: Keys, amounts: Counts, keep: int) -> int:
    """Set each count to `keep * count + amount`, and leave the old count in `amounts`.

    Returns how many were set before a page filled.
    """
    for i in range(len(keys)):
        if keys[i] == 0:
            amounts[i] = 0
            continue
        page, index = _find(cells, keys, i)
        cell = cells[page, index]
        if cell["key"] == 0:
            if used[page] >= _MAX_LOAD * cells.shape[1]:
                return i
            used[page] += 1
            cell["key"] = keys[i]
        cell["count"], amounts[i] = keep * cell["count"] + amounts[i], cell["count"]
    return len(keys)
