"""Bounding the requests in flight, in number and in memory."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from streamnb.errors import UnavailableError

_SMALL_BYTES = 64 * 1024  # bounded by their number alone, so that large ones cannot starve them
_GRACE_SECONDS = 1  # a client that takes less is not slow, and keeps its memory


class Budget:
    """When it runs out, the requests that have been waiting longest make way for the others."""

    def __init__(self, requests: int, memory: int) -> None:
        self.free_places, self.memory, self.used = requests, memory, 0
        self.waiting: dict[Share, tuple[float, asyncio.Timeout]] = {}  # since when; oldest first

    def take_place(self) -> None:
        if not self.free_places:
            if not self.waiting:
                raise UnavailableError("too many requests are in flight")
            self._evict(next(iter(self.waiting)))
        self.free_places -= 1

    def make_room(self, share: Share, size: int) -> bool:
        """A request that outweighs the whole budget has room when it is the only large one."""
        others = self.used - share.size
        lacking = min(others + size - self.memory, others)
        slow, slow_since = [], time.monotonic() - _GRACE_SECONDS
        for other, (since, _) in self.waiting.items():
            if lacking <= 0 or since > slow_since or other is share:
                break
            if other.size:
                slow.append(other)
                lacking -= other.size
        if lacking <= 0:
            for other in slow:
                self._evict(other)
        return lacking <= 0

    def _evict(self, share: Share) -> None:
        _, timeout = self.waiting.pop(share)
        share.release()
        if not timeout.expired():
            timeout.reschedule(0)


class Share:
    """One request's part of the budget, for the length of a `with` block."""

    def __init__(self, budget: Budget) -> None:
        budget.take_place()
        self._budget, self.size, self.is_released = budget, 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def resize(self, size: int, *, may_refuse: bool = True) -> None:
        """Account for this many bytes from now on."""
        size = size if size > _SMALL_BYTES else 0
        has_room = not self.is_released and (
            size <= self.size or self._budget.make_room(self, size)
        )
        if may_refuse and not has_room:
            raise UnavailableError("too many large requests are in flight")
        if not self.is_released:
            self._budget.used += size - self.size
            self.size = size

    @asynccontextmanager
    async def waiting(self, seconds: float | None) -> AsyncIterator[None]:
        """A wait that ends in TimeoutError: after `seconds`, or when the share is needed."""
        async with asyncio.timeout(seconds) as timeout:
            if not self.is_released:
                self._budget.waiting[self] = time.monotonic(), timeout
            try:
                yield
            finally:
                self._budget.waiting.pop(self, None)

    def release(self) -> None:
        if not self.is_released:
            self._budget.free_places += 1
            self._budget.used -= self.size
            self.size, self.is_released = 0, True
