"""Turn a two-class model's log odds into honest ones, from a histogram of how it has fared.

Some labels are wrong, and a model that believes them all is never sure enough to block. Where the
model is surest, nearly every disagreement is the label's fault. So that rate is taken as the rate
of wrong labels, and the curve is fitted to the truth behind them.
"""

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.slots import SlotTable

type Bins = NDArray[np.uint8]

_BINS = 96
_BIN_WIDTH = 0.25  # log odds
_SUREST = 0.25  # the share of each side's scores in which wrong labels are counted
_MOST_NOISE = 0.1
_EXCUSED = 3  # so few disagreements may well be the model's own mistakes
# The curve's terms: the slopes below and above zero, a step between them, and a shift.
_IDENTITY = (1.0, 1.0, 0.0, 0.0)
_PRECISIONS = (25.0, 25.0, 6.0, 25.0)
_LEAST_SLOPE = 0.1
_MOST_ROUNDS = 20
_SETTLED = 0.02


class Calibration:
    def __init__(self) -> None:
        self.table = SlotTable(_BINS, 2)
        self._curve = np.array(_IDENTITY)
        self._revision = self.table.revision

    @staticmethod
    def bins(log_odds: Floats) -> Bins:
        return np.minimum(np.maximum(log_odds / _BIN_WIDTH + _BINS / 2, 0), _BINS - 1).astype("u1")

    def add(self, bins: Bins, labels: Ints, sign: int) -> None:
        """`bins` are of the log odds that the model gave before it learned each label."""
        np.add.at(self.table.rows, (bins, labels), sign)
        self.table.touch(bins)

    def test_then_learn(self, log_odds: Floats, labels: Ints) -> Floats:
        """Add one label after another. Returns what `apply` gave just before each."""
        bins, counts = self.bins(log_odds[:, 0]), self.table.rows
        calibrated = np.empty_like(log_odds)
        for row, cell in enumerate(zip(bins.tolist(), labels.tolist(), strict=True)):
            calibrated[row] = _apply(_fit(counts), log_odds[row : row + 1])
            counts[cell] += 1
        self.table.touch(bins)
        return calibrated

    def apply(self, log_odds: Floats) -> Floats:
        """(messages, 1) to the same. The order of the messages is kept."""
        if self._revision != self.table.revision:
            self._curve, self._revision = _fit(self.table.rows), self.table.revision
        return _apply(self._curve, log_odds)


@subroutine
def _terms(log_odds: float) -> tuple[float, float, float, float]:
    return min(log_odds, 0.0), max(log_odds, 0.0), log_odds / np.sqrt(4 + log_odds**2), 1.0


@subroutine
def _curve_at(curve: Floats, log_odds: float) -> float:
    below, above, step, shift = _terms(log_odds)
    return float(curve[0] * below + curve[1] * above + curve[2] * step + curve[3] * shift)


@kernel
def _apply(curve: Floats, log_odds: Floats) -> Floats:
    result = np.empty(log_odds.shape)
    for row in range(len(result)):
        result[row, 0] = _curve_at(curve, log_odds[row, 0])
    return result


@subroutine
def _noise(counts: Ints) -> float:
    """A cautious estimate of the share of labels that are wrong, which both sides must bear out."""
    low_seen, low_wrong = _surest(counts, 0)
    high_seen, high_wrong = _surest(counts, 1)
    wrong = low_wrong + high_wrong
    return float(
        min(
            max(wrong - _EXCUSED, 0.0) / (low_seen + high_seen + 1),
            (low_wrong + np.sqrt(low_wrong) + 1) / (low_seen + 1),
            (high_wrong + np.sqrt(high_wrong) + 1) / (high_seen + 1),
            _MOST_NOISE,
        )
    )


@subroutine
def _surest(counts: Ints, side: int) -> tuple[int, int]:
    """How many labels are among the surest scores for one class, and how many of them disagree."""
    total = seen = wrong = 0
    for row in range(side * _BINS // 2, (side + 1) * _BINS // 2):
        total += counts[row, 0] + counts[row, 1]
    for depth in range(_BINS // 2):
        row = _BINS - 1 - depth if side else depth
        is_sure = seen < _SUREST * total
        seen += is_sure * (counts[row, 0] + counts[row, 1])
        wrong += is_sure * counts[row, 1 - side]
    return seen, wrong


@kernel
def _fit(counts: Ints) -> Floats:
    """The most probable curve, by Fisher scoring."""
    noise, size = _noise(counts), len(_IDENTITY)
    curve, system = np.empty(size), np.empty((size, size + 1))
    for i in range(size):
        curve[i] = _LEAST_SLOPE * _IDENTITY[i]  # from a steep curve, the first step overshoots
    for _ in range(_MOST_ROUNDS):
        for i in range(size):
            for j in range(size):
                system[i, j] = _PRECISIONS[i] * (i == j)
            system[i, size] = _PRECISIONS[i] * (_IDENTITY[i] - curve[i])
        for row in range(_BINS):
            seen = counts[row, 0] + counts[row, 1]
            if seen:
                middle = (row + 0.5 - _BINS / 2) * _BIN_WIDTH
                _observe(system, curve, middle, seen, counts[row, 1], noise)
        if _advance(curve, system) < _SETTLED:
            break
    curve[2] = max(curve[2], -min(curve[0], curve[1]))  # so that the curve always rises
    return curve


@subroutine
def _advance(curve: Floats, system: Floats) -> float:
    """Take one step, holding a slope that presses on its floor. Returns the step's size."""
    size = len(curve)
    for slope in range(2):
        if curve[slope] <= _LEAST_SLOPE and system[slope, size] < 0:
            system[slope, slope] *= 1e9
    _eliminate(system)
    largest = 0.0
    for i in range(size):
        largest = max(largest, abs(system[i, size] / system[i, i]))
    for i in range(size):
        curve[i] += system[i, size] / system[i, i] / max(largest, 1.0)
    curve[0], curve[1] = max(curve[0], _LEAST_SLOPE), max(curve[1], _LEAST_SLOPE)
    return largest


@subroutine
def _observe(
    system: Floats, curve: Floats, log_odds: float, seen: int, positive: int, noise: float
) -> None:
    """Add one bin's information and gradient."""
    truth = 1 / (1 + np.exp(-min(max(_curve_at(curve, log_odds), -30.0), 30.0)))
    labelled = noise + (1 - 2 * noise) * truth
    slope = (1 - 2 * noise) * truth * (1 - truth)
    weight = slope / (labelled * (1 - labelled))
    terms = _terms(log_odds)
    for i in range(len(terms)):
        for j in range(len(terms)):
            system[i, j] += seen * slope * weight * terms[i] * terms[j]
        system[i, len(terms)] += (positive - seen * labelled) * weight * terms[i]


@subroutine
def _eliminate(system: Floats) -> None:
    """Gauss-Jordan, leaving a diagonal. A positive definite system needs no pivoting."""
    for pivot in range(len(system)):
        for row in range(len(system)):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(system.shape[1]):
                system[row, column] -= factor * system[pivot, column]
