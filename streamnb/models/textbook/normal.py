"""A normal distribution for each numeric attribute and class, from exact integer sums."""

from collections.abc import Sequence
from math import inf

import numpy as np

from streamnb.models.base import Floats, Ints
from streamnb.models.tables.keyed import KeyedTable

# Numbers are counted in units of 2^-64, so one below 2^63 fits 128 bits and its square 256.
# Each is kept as 32-bit limbs in 64-bit cells, which hold 2^31 labels without a carry.
_UNIT = 2**64
_LIMB_BITS = 32
_SUM_LIMBS, _SQUARE_LIMBS = 4, 8
_WIDTH = 1 + _SUM_LIMBS + _SQUARE_LIMBS

# This share of an attribute's overall variance is added to each class's, which may be zero.
_VARIANCE_FLOOR = 1e-9


class Normals:
    def __init__(self, classes: int) -> None:
        self.table = KeyedTable(classes * _WIDTH)
        self._classes = classes
        self._fits: dict[str, Floats] = {}
        self._revision = 0

    def add(self, names: Sequence[str], numbers: Sequence[float], labels: Ints, sign: int) -> None:
        units = [round(number * _UNIT) for number in numbers]
        cells = [[1, *_limbs(n, _SUM_LIMBS), *_limbs(n * n, _SQUARE_LIMBS)] for n in units]
        columns = labels * _WIDTH + np.arange(_WIDTH)[:, None]
        self.table.add(names, columns, sign * np.array(cells).T)

    def log_density(self, names: Sequence[str], numbers: Sequence[float]) -> Floats:
        """(numbers, classes), up to a constant of each row."""
        if self._revision != self.table.revision:
            self._revision, self._fits = self.table.revision, {}
        for name in set(names) - self._fits.keys():
            if name in self.table:
                self._fits[name] = self._fit(name)
        flat = self._flat()
        fits = np.array([self._fits.get(name, flat) for name in names])
        means, variances = fits[:, 0], fits[:, 1]
        distances = (np.array(numbers, np.float64)[:, None] - means) ** 2 / variances
        density: Floats = -0.5 * (distances + np.log(np.where(variances < inf, variances, 1)))
        # A far outlier would otherwise round every other attribute's evidence away.
        density -= density.max(axis=1, keepdims=True)
        return density

    def _fit(self, name: str) -> Floats:
        """Means, then variances: (2, classes). A class short of numbers borrows from all."""
        cells = self.table.get([name]).reshape(self._classes, _WIDTH)
        overall_mean, overall_variance = _moments(cells.sum(axis=0).tolist())
        if not overall_variance:
            return self._flat()
        fits = []
        for sums in cells.tolist():
            mean, variance = _moments(sums) if sums[0] else (overall_mean, 0)
            variance = variance if sums[0] > 1 else overall_variance
            fits.append((mean, variance + _VARIANCE_FLOOR * overall_variance))
        return np.array(fits).T

    def _flat(self) -> Floats:
        """The fit of an attribute that says nothing."""
        return np.array([[0.0] * self._classes, [inf] * self._classes])


def _moments(cells: list[int]) -> tuple[float, float]:
    """Mean and variance. Whole numbers up to the last division leave nothing to cancel."""
    count = cells[0]
    total, squares = _whole(cells[1 : 1 + _SUM_LIMBS]), _whole(cells[1 + _SUM_LIMBS :])
    return total / (count * _UNIT), (count * squares - total**2) / (count * _UNIT) ** 2


def _limbs(number: int, count: int) -> list[int]:
    """Lowest first; the last one carries the sign."""
    *shifts, top = range(0, count * _LIMB_BITS, _LIMB_BITS)
    return [*[(number >> shift) & (2**_LIMB_BITS - 1) for shift in shifts], number >> top]


def _whole(limbs: list[int]) -> int:
    return sum(limb << (_LIMB_BITS * place) for place, limb in enumerate(limbs))
