"""What a refit found out about the model's log odds: how to read them, and where to trust them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel
from streamnb.models.base import SMALLEST, Floats, Ints
from streamnb.models.tables.slots import SlotTable
from streamnb.text.batch import Batch
from streamnb.text.scripts import NO_SCRIPT, SCRIPTS, scripts

_REACH, _SPACING = 32.0, 0.5  # log odds; beyond the knots the correction stays as it is
KNOTS = np.arange(-_REACH, _REACH + _SPACING, _SPACING)
NOTHING_FAMILIAR = -1  # as a fence

_UNIT = 2.0**-16
_FITTED, _FENCE, _TRAFFIC, _STARTER, _CORRECTIONS = range(5)  # what is stored for each script


def log_odds(probs: Floats) -> Floats:
    """Of any class but the first."""
    unclean, clean = probs[:, 1:].sum(axis=1), probs[:, 0]
    odds: Floats = np.maximum(unclean, SMALLEST) / np.maximum(clean, SMALLEST)
    return np.log(odds)


class Gauge(NamedTuple):
    """How to read the texts of one script."""

    curve: Floats  # the true log odds at each of KNOTS
    fence: float  # the strangeness beyond which a text is unfamiliar, or 0 if none is
    starter: int  # how many of the starter's rows it leans on


class Scale:
    """Until it is set, it changes nothing and trusts every text."""

    def __init__(self) -> None:
        self.table = SlotTable(SCRIPTS * (_CORRECTIONS + len(KNOTS)), 1)
        self._values = self.table.rows.reshape(SCRIPTS, -1)

    @property
    def is_fitted(self) -> bool:
        return bool(self._values[NO_SCRIPT, _FITTED])

    @property
    def traffic(self) -> int:
        """How many sampled messages the refit was given."""
        return int(self._values[NO_SCRIPT, _TRAFFIC])

    @property
    def starter(self) -> int:
        """How many of the starter's rows the model holds, or 0 once any script can do without."""
        return int(self._values[NO_SCRIPT, _STARTER])

    @property
    def has_any_starter(self) -> bool:
        return bool(self._values[:, _STARTER].any())

    def set(self, gauges: Sequence[Gauge], *, traffic: int) -> None:
        """By script. The gauge of NO_SCRIPT also serves any script that has none."""
        for values, (curve, fence, starter) in zip(self._values, gauges, strict=False):
            values[:_CORRECTIONS] = 1, np.ceil(fence / _UNIT), traffic, starter
            values[_CORRECTIONS:] = np.round((curve - KNOTS) / _UNIT)
        self.table.touch(np.arange(self._values.size))

    def apply(
        self, batch: Batch, probs: Floats, strangeness: Floats, freshness: float
    ) -> NDArray[np.bool_]:
        """Move the odds against the first class, and return which texts are familiar.

        The other classes keep their proportions. As `freshness` falls to 0, it stops raising
        scores, but still lowers them.
        """
        is_familiar = _correct(probs, strangeness, scripts(batch.folded), self._values, freshness)
        if (asides := batch.asides) and self.has_any_starter:
            # A title may have set the score, and what the starter alone knows must not block.
            is_familiar[asides.rows[self._values[scripts(asides.folded), _STARTER] > 0]] = False
        return is_familiar

    def correction(self, raw_log_odds: Floats, their_scripts: Ints, freshness: float) -> Floats:
        """What `apply` adds to each."""
        ones = np.ones(len(raw_log_odds))
        probs = np.column_stack([ones, np.exp(raw_log_odds.clip(-_REACH, _REACH))])
        before = log_odds(probs)
        _correct(probs, ones, their_scripts, self._values, freshness)
        return log_odds(probs) - before


@kernel
def _correct(
    probs: Floats, strangeness: Floats, their_scripts: Ints, values: Ints, freshness: float
) -> NDArray[np.bool_]:
    is_familiar = np.empty(len(probs), np.bool_)
    for row, script in enumerate(their_scripts):
        gauge = values[script if values[script, _FITTED] else NO_SCRIPT]
        is_familiar[row] = not gauge[_FENCE] or strangeness[row] <= gauge[_FENCE] * _UNIT
        corrections, unclean = gauge[_CORRECTIONS:], 0.0
        for label in range(1, probs.shape[1]):
            unclean += probs[row, label]
        raw = np.log(max(unclean, SMALLEST) / max(probs[row, 0], SMALLEST))
        place = (min(max(raw, -_REACH), _REACH) + _REACH) / _SPACING
        knot = min(max(int(place), 0), len(corrections) - 2)
        units = corrections[knot] + (place - knot) * (corrections[knot + 1] - corrections[knot])
        if units:
            probs[row, 0] *= np.exp(-min(units, freshness * units) * _UNIT)
            total = probs[row, 0] + unclean
            for label in range(probs.shape[1]):
                probs[row, label] /= total
    return is_familiar
