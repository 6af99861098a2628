"""The figures that follow from a confusion table. Each is None if it has nothing to measure."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamnb.models.base import Ints


@dataclass(frozen=True)
class Confusion:
    counts: Ints  # (true class, predicted class)

    @classmethod
    def of(cls, true: Ints, predicted: Ints, classes: int) -> Self:
        cells = np.bincount(true * classes + predicted, minlength=classes * classes)
        return cls(cells.reshape(classes, classes))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float | None:
        return share(self.counts.trace(), self.total)

    def precision(self, label: int) -> float | None:
        return share(self.counts[label, label], self.counts[:, label].sum())

    def recall(self, label: int) -> float | None:
        return share(self.counts[label, label], self.counts[label].sum())

    def f1(self, label: int) -> float | None:
        true_and_predicted = self.counts[label].sum() + self.counts[:, label].sum()
        return share(2 * self.counts[label, label], true_and_predicted)


def share(part: float | np.integer, whole: float | np.integer) -> float | None:
    return float(part / whole) if whole else None
