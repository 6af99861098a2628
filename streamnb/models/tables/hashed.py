"""A table that grows, with a count for each 64-bit key."""

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, prefetch, subroutine
from streamnb.models.base import PAGES, Ints

type Keys = NDArray[np.uint64]
type Counts = NDArray[np.int32]

_CELL = np.dtype([("key", "<u8"), ("count", "<i4")])
_MAX_LOAD = 0.8
_LOAD_AFTER_GROWING = 0.6
_LOOK_AHEAD = 16  # keys; long enough for a cell to arrive from memory


class HashedCounts:
    """Keys must be well mixed, and not 0, which marks a free cell.

    Each page is an open-addressing table of its own. So a page can be read without a search, and
    loading one page after another never crowds a corner of a table that is still small.
    """

    def __init__(self) -> None:
        self.tracking = False
        self._touched: list[Keys] = []
        self._cells = np.zeros((PAGES, 8), _CELL)
        self._used = np.zeros(PAGES, np.int64)

    def get(self, keys: Keys) -> Counts:
        """The counts, in the shape of `keys`. Key 0 always reads as 0."""
        counts = np.empty(keys.shape, np.int32)
        _get(self._cells, keys.ravel(), counts.ravel())
        return counts

    def add(self, keys: Keys, amounts: Counts) -> None:
        self._put(keys, amounts, keep=1)
        if self.tracking:
            self._touched.append(keys)

    def take_changes(self) -> bytes:
        if not self._touched:
            return b""
        keys = np.unique(np.concatenate(self._touched))
        self._touched.clear()
        cells = np.empty(len(keys), _CELL)
        cells["key"], cells["count"] = keys, self.get(keys)
        return cells.tobytes()

    def page(self, number: int) -> bytes:
        cells = self._cells[number]
        cells = cells[cells["count"] != 0]
        return bytes(cells[cells["key"].argsort()])

    def apply(self, rows: bytes) -> None:
        cells = np.frombuffer(rows, _CELL)
        self._put(cells["key"].copy(), cells["count"].copy(), keep=0)

    def _put(self, keys: Keys, amounts: Counts, keep: int) -> None:
        while (done := _put(self._cells, self._used, keys, amounts, keep)) < len(keys):
            keys, amounts = keys[done:], amounts[done:]
            self._make_room()

    def _make_room(self) -> None:
        """Move to cells with room to spare, leaving behind the keys whose count fell to zero."""
        old = self._cells
        fullest = np.count_nonzero(old["count"], axis=1).max()
        self._cells = np.zeros((PAGES, int(fullest / _LOAD_AFTER_GROWING) + 8), _CELL)
        self._used[:] = 0
        for cells in np.split(old, 32):
            live = cells[cells["count"] != 0]
            _put(self._cells, self._used, live["key"].copy(), live["count"].copy(), 0)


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
def _put(cells: NDArray[np.void], used: Ints, keys: Keys, amounts: Counts, keep: int) -> int:
    """Set each count to `keep * count + amount`. Returns how many were set before a page filled."""
    for i in range(len(keys)):
        page, index = _find(cells, keys, i)
        cell = cells[page, index]
        if cell["key"] == 0:
            if used[page] >= _MAX_LOAD * cells.shape[1]:
                return i
            used[page] += 1
            cell["key"] = keys[i]
        cell["count"] = keep * cell["count"] + amounts[i]
    return len(keys)
