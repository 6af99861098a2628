"""Telling how far long work has come."""

from collections.abc import Callable, Iterable
from typing import Any

lazy from tqdm import tqdm

type OnProgress = Callable[[int], object]  # told how many more rows are done


def nothing(*_: object) -> None:
    """The callback of a caller who is not listening."""


def progress(
    description: str,
    total: int | None = None,
    unit: str = " rows",
    items: Iterable[Any] | None = None,
) -> tqdm[Any]:
    """A bar on stderr, shown once the work has lasted a second."""
    return tqdm(items, description, total, unit=unit, unit_scale=True, delay=1, leave=False)
