"""What every model kind offers, and the tables in which it counts."""

from collections.abc import Sequence
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.text.batch import Batch

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]

PAGES = 1024
SMALLEST = 1e-300  # keeps the log of a probability finite


class Table(Protocol):
    """Rows of integers. This is all that the store knows about a model.

    Rows travel as bytes that hold their keys and absolute values, so applying them twice is
    harmless. No rows are b"".
    """

    tracking: bool  # whether to remember changed rows for `take_changes`

    def take_changes(self) -> bytes:
        """The rows changed since the last call, those that fell to zero included."""

    def page(self, number: int) -> bytes:
        """The non-zero rows of one of PAGES fixed parts. Equal counts give equal bytes."""

    def apply(self, rows: bytes) -> None:
        """Overwrite rows with the result of `take_changes` or `page`."""


class Evidence(msgspec.Struct, frozen=True):
    """A piece of a message, and the factor by which it multiplies the odds of the score."""

    text: str  # the user's own words, or the name of a signal
    odds: float
    span: tuple[int, int] | None = None  # in code points
    field: str = "text"  # the one that `span` is in: the text, or one of the BYLINE


class Model(Protocol):
    """A sum over labels. All of its state is in `tables`; labels are class indices."""

    @property
    def tables(self) -> Sequence[Table]: ...

    @property
    def order_matters(self) -> bool:
        """Whether a contribution depends on the labels learned before it."""

    @property
    def fingerprint(self) -> str:
        """Changes with anything outside the settings that shapes the counts."""

    def predict(self, batch: Batch) -> Floats:
        """Finite class probabilities, (messages, classes)."""

    def learn(self, batch: Batch, labels: Sequence[int]) -> list[bytes]:
        """Learn one label after another, and return what `add` needs to repeat or undo each."""

    def add(
        self, batch: Batch, labels: Sequence[int], contributions: Sequence[bytes], sign: int
    ) -> None:
        """Add (1) or subtract (-1) exactly what `learn` added, in any order."""

    def explain(self, batch: Batch) -> list[list[Evidence]]:
        """What decided each score, strongest first."""
