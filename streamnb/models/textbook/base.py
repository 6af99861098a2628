"""What the textbook kinds share: counting within bounds, and arithmetic in log space."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from typing import Any

import msgspec
import numpy as np

from streamnb.config.model import ModelSettings
from streamnb.events import Message
from streamnb.models.base import Evidence, Floats, Ints, Table
from streamnb.models.tables.slots import SlotTable
from streamnb.text.batch import Batch

_decode_skipped = msgspec.msgpack.Decoder(set[str]).decode


class TextbookModel[Features](ABC):
    """Counts a message's features under its class.

    A label's contribution names the features that found no room, and is empty as a rule.
    """

    order_matters = False
    fingerprint = "1"

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.classes = len(settings.classes)
        self.smoothing = settings.smoothing
        self._labels = SlotTable(self.classes, 1)
        self.class_counts: Ints = self._labels.rows[:, 0]
        self.tables: list[Table] = [self._labels]

    @property
    def label_count(self) -> int:
        return sum(self.class_counts.tolist())

    def predict(self, batch: Batch) -> Floats:
        log_joint = self._or_prior(self.log_joint([self.read(m) for m in batch.messages]))
        joint: Floats = np.exp(log_joint - log_joint.max(axis=1, keepdims=True))
        joint /= joint.sum(axis=1, keepdims=True)
        return joint

    def learn(self, batch: Batch, labels: Sequence[int]) -> list[bytes]:
        rows = [self.read(message) for message in batch.messages]
        skipped = self._without_room(rows)
        self._add(rows, labels, skipped, 1)
        return [msgspec.msgpack.encode(sorted(keys)) if keys else b"" for keys in skipped]

    def add(
        self, batch: Batch, labels: Sequence[int], contributions: Sequence[bytes], sign: int
    ) -> None:
        skipped = [_decode_skipped(keys) if keys else set() for keys in contributions]
        self._add([self.read(message) for message in batch.messages], labels, skipped, sign)

    def explain(self, batch: Batch) -> list[list[Evidence]]:
        return list(map(self.evidence_in, batch.messages))

    def log_prior(self) -> Floats:
        return log_share(self.class_counts, self.label_count, self.classes, self.smoothing)

    @abstractmethod
    def evidence_in(self, message: Message) -> list[Evidence]: ...

    @abstractmethod
    def read(self, message: Message) -> Features: ...

    @abstractmethod
    def log_joint(self, rows: Sequence[Features]) -> Floats:
        """log P(class, features) up to a constant of each row: (rows, classes), maybe -inf."""

    @abstractmethod
    def _without_room(self, rows: Sequence[Features]) -> list[set[str]]:
        """For each row in turn, the features that would take the tables past their bounds."""

    @abstractmethod
    def _omit(self, row: Features, keys: set[str]) -> Features: ...

    @abstractmethod
    def _count(self, rows: Sequence[Features], labels: Ints, sign: int) -> None: ...

    def _add(
        self, rows: list[Features], labels: Sequence[int], skipped: list[set[str]], sign: int
    ) -> None:
        classes = np.array(labels, np.int64)
        np.add.at(self.class_counts, classes, sign)
        self._labels.touch(classes)
        pairs = zip(rows, skipped, strict=True)
        self._count([self._omit(row, keys) if keys else row for row, keys in pairs], classes, sign)

    def _or_prior(self, log_joint: Floats) -> Floats:
        """Where the evidence rules out every class, the prior alone answers."""
        impossible = log_joint.max(axis=1) == -np.inf
        if impossible.any():
            log_joint[impossible] = self.log_prior()
        return log_joint


@np.errstate(divide="ignore")
def log_share(count: Any, total: Any, outcomes: Any, smoothing: float) -> Floats:
    """Laplace's estimate, in logs. With no data and no smoothing, outcomes are equally likely."""
    pseudo = smoothing or total == 0
    share: Floats = np.log((count + pseudo) / (total + pseudo * outcomes))
    return share


def sum_runs(terms: Floats, lengths: Ints) -> Floats:
    """Sum consecutive runs of rows, of which some may be empty: (runs, columns)."""
    sums = np.zeros((len(lengths), terms.shape[1]))
    filled = lengths.nonzero()[0]
    sums[filled] = np.add.reduceat(terms, (lengths.cumsum() - lengths)[filled])
    return sums


def lengths_of(rows: Sequence[Sized]) -> Ints:
    return np.fromiter(map(len, rows), np.int64, len(rows))
