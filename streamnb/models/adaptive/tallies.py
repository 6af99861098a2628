"""What each feature has been seen with: reading texts by that, and learning them.

A slot holds each class's count, for naive Bayes. For each head (see blend.py) it also holds the
sum of the errors made on its messages and the sum of their squares: AdaGrad, written as a sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.models.adaptive.blend import head_count
from streamnb.models.adaptive.passages import find_passage, passage_bar
from streamnb.models.adaptive.text_scores import ALL_LEARNED, BIAS, SCORES, step_size, sum_up
from streamnb.models.adaptive.weights import (
    LEARNED,
    STEP_UNIT,
    Rows,
    Weights,
    class_share,
    weigh_features,
)
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.slots import SlotTable
from streamnb.text.features import DETAILS, VIEWS, Features, Indices

type Errors = NDArray[np.int16]  # (messages, heads)

# A text is read twice: whole, and just its most suspicious passage.
WHOLE, PASSAGE = range(2)

_MARGIN, _SHARPNESS = 1.0, 1.5  # a label still teaches until it is right by about the margin
_ERROR_UNIT = 2.0**-14
_TABLE_BYTES = 1 << 26  # for two classes; more classes may take twice as much
_EVERYWHERE = 1 << 30
_HIDDEN = 2**31 - 1  # as `earlier`, it stops a feature from counting anywhere


class Readings(NamedTuple):
    scores: Floats  # (2, messages, heads, SCORES), by WHOLE and PASSAGE
    bars: Floats  # the log odds that each passage must beat before it is believed
    errors: Errors  # only after learning
    weights: Weights

    @property
    def suspicion(self) -> Weights:
        """How much each feature speaks against the first class, roughly."""
        learned: Weights = self.weights[0, LEARNED]
        return learned if len(self.weights) == 1 else -learned


class Trials(NamedTuple):
    """Messages to read, each without the features of one owner."""

    rows: Ints  # those of one message are together, so that it is weighed once
    hidden: Ints
    owners: Ints  # of each feature


_VIEWS = np.arange(VIEWS)
_NONE = np.empty(0, np.int64)
_NO_TRIALS = Trials(_NONE, _NONE, _NONE)


class Tallies:
    def __init__(self, classes: int) -> None:
        self.heads = head_count(classes)
        width = classes + 2 * self.heads
        slots = _TABLE_BYTES * min(self.heads, 2) // (4 * width)
        self.bits = max(slots.bit_length() - 1, 16)
        self.slots = SlotTable(1 << self.bits, width, "<i4")
        self.totals = SlotTable(VIEWS, classes)

    def read(
        self, features: Features, labels: Ints = _NONE, trials: Trials = _NO_TRIALS
    ) -> Readings:
        """Score each message, and then learn it if there are labels. Or else score the trials."""
        count = len(features.lengths if trials is _NO_TRIALS else trials.rows)
        readings = Readings(
            np.empty((2, count, self.heads, SCORES)),
            np.empty(count),
            np.empty((count, self.heads), np.int16),
            np.empty((self.heads, 3, len(features.slots)), np.int32),
        )
        given = (self.slots.rows, self.totals.rows, *features, labels, *trials)
        _read(*given, *readings)
        if len(labels):
            self._touch(features)
        return readings

    def add(self, features: Features, labels: Ints, errors: Errors, sign: int) -> None:
        slots, _, earlier, offsets, _ = features
        _add(self.slots.rows, self.totals.rows, slots, earlier, offsets, labels, errors, sign)
        self._touch(features)

    def _touch(self, features: Features) -> None:
        self.slots.touch(features.slots)
        self.totals.touch(_VIEWS)


@kernel
def _read(
    rows: Rows,
    totals: Ints,
    slots: Indices,
    places: Indices,
    earlier: Indices,
    offsets: Ints,
    lengths: Ints,
    labels: Ints,
    trial_rows: Ints,
    hidden: Ints,
    owners: Ints,
    scores: Floats,
    bars: Floats,
    errors: Errors,
    weights: Weights,
) -> None:
    heads, weighed = len(weights), -1
    fetched = np.empty((5, len(slots)), np.float32)
    before = np.empty(len(slots), np.int64)  # a text has more features than glyphs
    in_views = np.empty(VIEWS, np.int64)
    shown = np.empty(len(slots), np.int32) if len(hidden) else earlier
    for turn in range(len(bars)):
        row = trial_rows[turn] if len(hidden) else turn
        at, length = offsets[row], lengths[row]
        if row != weighed:
            weigh_features(rows, totals, slots, at, fetched, weights)
            weighed = row
        if len(hidden):
            _hide(earlier, owners, at, hidden[turn], shown)
        start, end = find_passage(weights, places, shown, at, before[: length + 1])
        bars[turn] = passage_bar((end - start + 1) / (length + 1), class_share(totals[DETAILS], 0))
        for head in range(heads):
            whole, passage = scores[WHOLE, turn, head], scores[PASSAGE, turn, head]
            sum_up(weights[head], places, shown, at, 0, _EVERYWHERE, in_views, whole)
            sum_up(weights[head], places, shown, at, start, end, in_views, passage)
            whole[BIAS] = passage[BIAS] = 1 if heads == 1 else np.log(class_share(totals[0], head))
        if len(labels):
            _measure_errors(scores[WHOLE, row], labels[row], errors[row])
            _count(rows, totals, slots, earlier, at, labels[row], errors[row], 1)


@kernel
def _add(
    rows: Rows,
    totals: Ints,
    slots: Indices,
    earlier: Indices,
    offsets: Ints,
    labels: Ints,
    errors: Errors,
    sign: int,
) -> None:
    for row in range(len(labels)):
        _count(rows, totals, slots, earlier, offsets[row], labels[row], errors[row], sign)


@subroutine
def _hide(earlier: Indices, owners: Ints, at: Ints, owner: int, shown: Indices) -> None:
    for i in range(np.uint64(at[0]), np.uint64(at[VIEWS])):
        shown[i] = max(earlier[i], _HIDDEN if owners[i] == owner else -1)


@subroutine
def _measure_errors(scores: Floats, label: int, errors: Errors) -> None:
    """The gradient of the logistic loss, with the true class handicapped by the margin."""
    heads = len(errors)
    classes = max(heads, 2)
    top, total = -np.inf, 0.0
    for other in range(classes):
        top = max(top, _handicapped(scores, other, label))
    for other in range(classes):
        total += np.exp(_handicapped(scores, other, label) - top)
    for head in range(heads):
        other = classes - heads + head
        prob = np.exp(_handicapped(scores, other, label) - top) / total
        errors[head] = round(((other == label) - prob) / _ERROR_UNIT)


@subroutine
def _handicapped(scores: Floats, other: int, label: int) -> float:
    head = other - (len(scores) == 1)  # with two classes, the first has no head
    logit = float(scores[head, ALL_LEARNED]) if head >= 0 else 0.0
    return _SHARPNESS * (logit - _MARGIN * (other == label))


@subroutine
def _count(
    rows: Rows,
    totals: Ints,
    slots: Indices,
    earlier: Indices,
    at: Ints,
    label: int,
    errors: Errors,
    sign: int,
) -> None:
    """Add or subtract one label. Square roots round alike on every machine, so this is exact."""
    classes, heads = totals.shape[1], len(errors)
    in_all = _count_distinct(earlier[at[0] : at[VIEWS]])
    for view in range(VIEWS):
        first, last = at[view], at[view + 1]
        in_view = _count_distinct(earlier[first:last])
        totals[view, label] += sign * in_view
        for head in range(heads):
            step = errors[head] * _ERROR_UNIT * step_size(in_view, in_all)
            error, square = sign * round(step / STEP_UNIT), sign * round(step * step / STEP_UNIT)
            for i in range(np.uint64(first), np.uint64(last)):
                slot, is_first = np.uint32(slots[i]), earlier[i] < 0
                rows[slot, label] += sign * (is_first & (head == 0))
                rows[slot, classes + head] += error * is_first
                rows[slot, classes + heads + head] += square * is_first


@subroutine
def _count_distinct(earlier: Indices) -> int:
    count = 0
    for i in range(len(earlier)):
        count += earlier[i] < 0
    return count
