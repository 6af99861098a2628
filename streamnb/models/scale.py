"""What a refit found out about the model's log odds: how to read them, and where to trust them."""

import numpy as np

from streamnb.jit import kernel
from streamnb.models.base import SMALLEST, Floats, Ints
from streamnb.models.tables.slots import SlotTable

_REACH, _SPACING = 32.0, 0.5  # log odds; beyond the knots the correction stays as it is
KNOTS = np.arange(-_REACH, _REACH + _SPACING, _SPACING)

_UNIT = 2.0**-16
_FITTED, _FENCE, _TRAFFIC, _STARTER, _CORRECTIONS = range(5)  # the rows of the table


def log_odds(probs: Floats) -> Floats:
    """Of any class but the first."""
    unclean, clean = probs[:, 1:].sum(axis=1), probs[:, 0]
    odds: Floats = np.maximum(unclean, SMALLEST) / np.maximum(clean, SMALLEST)
    return np.log(odds)


class Scale:
    """Until it is set, it changes nothing and trusts every text."""

    def __init__(self) -> None:
        self.table = SlotTable(_CORRECTIONS + len(KNOTS), 1)
        self._values = self.table.rows.ravel()
        self._corrections = self._values[_CORRECTIONS:]

    @property
    def is_fitted(self) -> bool:
        return bool(self._values[_FITTED])

    @property
    def traffic(self) -> int:
        """How many sampled messages the refit was given."""
        return int(self._values[_TRAFFIC])

    @property
    def starter(self) -> int:
        """How many of the starter's rows the model holds."""
        return int(self._values[_STARTER])

    def set(self, curve: Floats, fence: float, *, traffic: int, starter: int) -> None:
        """`curve` has the true log odds at each knot. A `fence` of 0 is none."""
        self._values[:_CORRECTIONS] = 1, np.ceil(fence / _UNIT), traffic, starter
        self._corrections[:] = np.round((curve - KNOTS) / _UNIT)
        self.table.touch(np.arange(len(self._values)))

    def apply(self, probs: Floats, freshness: float) -> None:
        """Move the odds against the first class. The others keep their proportions.

        As `freshness` falls to 0, it stops raising scores, but still lowers them.
        """
        _correct(probs, self._corrections, freshness)

    def correction(self, raw_log_odds: Floats, freshness: float) -> Floats:
        """What `apply` adds to each."""
        probs = np.column_stack(
            [np.ones(len(raw_log_odds)), np.exp(raw_log_odds.clip(-_REACH, _REACH))]
        )
        before = log_odds(probs)
        self.apply(probs, freshness)
        return log_odds(probs) - before

    @property
    def fence(self) -> float:
        """The strangeness beyond which a text is unlike the spam that was labelled."""
        return float(self._values[_FENCE]) * _UNIT or np.inf


@kernel
def _correct(probs: Floats, corrections: Ints, freshness: float) -> None:
    for row in range(len(probs)):
        unclean = 0.0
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
