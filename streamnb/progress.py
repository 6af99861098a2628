"""Progress bars."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(
    description: str,
    total: int | None = None,
    unit: str = " rows",
    items: Iterable[Any] | None = None,
) -> "tqdm[Any]":
    """A bar on stderr, shown once the work has lasted a second."""
    return tqdm(items, description, total, unit=unit, unit_scale=True, delay=1, leave=False)
