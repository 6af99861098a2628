"""A table of fixed size, addressed by slot number."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streamnb.models.base import PAGES


class SlotTable:
    """Its owner writes to `rows` directly, then calls `touch`."""

    def __init__(self, slots: int, width: int, dtype: DTypeLike = "<i8") -> None:
        self.rows: NDArray[Any] = np.zeros((slots, width), dtype)
        self.revision = 0  # rises with every change, so that derived values know to refresh
        self.tracking = False
        self._touched: list[NDArray[Any]] = []
        self._page_slots = -(-slots // PAGES)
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
        return self._encode(slots[np.diff(slots, prepend=-1) != 0])

    def page(self, number: int) -> bytes:
        start = number * self._page_slots
        filled = self.rows[start : start + self._page_slots].any(axis=1)
        return self._encode(start + np.flatnonzero(filled))

    def apply(self, rows: bytes) -> None:
        count = len(rows) // (4 + self._items.itemsize)
        slots = np.frombuffer(rows, "<u4", count)
        self._items[slots] = np.frombuffer(rows, self._items.dtype, offset=slots.nbytes)
        self.revision += 1

    def _encode(self, slots: NDArray[Any]) -> bytes:
        return b"".join([slots.astype("<u4").tobytes(), self._items[slots].tobytes()])
