"""A table of fixed size, addressed by slot number."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streamnb.models.base import PAGES

_MIN_PAGE_BYTES = 16 * 1024  # so that a small table costs nothing on most pages


class SlotTable:
    """Its owner writes to `rows` directly, then calls `touch`."""

    def __init__(self, slots: int, width: int, dtype: DTypeLike = "<i8") -> None:
        self.rows: NDArray[Any] = np.zeros((slots, width), dtype)
        self.revision = 0  # rises with every change, so that derived values know to refresh
        self.tracking = False
        self._touched: list[NDArray[Any]] = []
        self._page_slots = max(-(-slots // PAGES), _MIN_PAGE_BYTES // self.rows.strides[0], 1)
        # Each row as one opaque item, which numpy copies several times faster.
        self._items = self.rows.view(f"V{self.rows.strides[0]}").reshape(slots)

    def touch(self, slots: NDArray[Any]) -> None:
        self.revision += 1
        if self.tracking:
            self._touched.append(slots.astype("<u4"))

    def take_changes(self) -> bytes:
        if not self._touched:
            return b""
        slots = np.sort(np.concatenate(self._touched))
        self._touched.clear()
        is_first = np.ones(len(slots), np.bool_)
        is_first[1:] = slots[1:] != slots[:-1]
        return self._encode(slots[is_first])

    def page(self, number: int) -> bytes:
        start = number * self._page_slots
        if start >= len(self.rows):
            return b""
        rows = self.rows[start : start + self._page_slots]
        filled = np.zeros(len(rows), np.bool_)
        filled[(rows.ravel() != 0).nonzero()[0] // rows.shape[1]] = True  # `any` is far slower
        return self._encode(start + filled.nonzero()[0])

    def apply(self, rows: bytes) -> None:
        count = len(rows) // (4 + self._items.itemsize)
        slots = np.frombuffer(rows, "<u4", count)
        self._items[slots] = np.frombuffer(rows, self._items.dtype, offset=slots.nbytes)
        self.revision += 1

    def _encode(self, slots: NDArray[Any]) -> bytes:
        return b"".join([slots.astype("<u4").tobytes(), self._items[slots].tobytes()])
