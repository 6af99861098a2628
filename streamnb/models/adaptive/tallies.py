"""What each feature has been seen with, and the few scores that this gives a text.

A slot holds each class's count, for naive Bayes. For each head (see blend.py) it also holds the
sum of the errors made on its messages and the sum of their squares: AdaGrad, written as a sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, prefetch, subroutine
from streamnb.models.adaptive.blend import head_count
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.slots import SlotTable
from streamnb.text.features import DETAILS, VIEWS, Features

type Rows = NDArray[np.int32]
type Errors = NDArray[np.int16]  # (messages, heads)
type Weights = NDArray[np.int32]  # (heads, 3, features): by PLAIN, RARE and LEARNED
# Naive Bayes's log ratio; the same, discounted the commoner the feature is; what errors taught.
PLAIN, RARE, LEARNED = range(3)

# A text is read twice: whole, and just its most suspicious passage.
WHOLE, PASSAGE = range(2)

# The scores of a reading: two for each view, then those that pool the views.
VIEW_BAYES, VIEW_LEARNED = 0, VIEWS
ALL_LEARNED = 2 * VIEWS
ALL_BAYES = ALL_LEARNED + 1  # undiscounted
EMPHATIC = ALL_LEARNED + 2  # Bayes with its weights squared, so that the strong ones stand out
EXTREMES = ALL_LEARNED + 3  # the strongest Bayes weight for, plus the strongest against
PEAK = ALL_LEARNED + 4  # the strongest learned weight for
NOVELTY = ALL_LEARNED + 5  # the share of features never seen
SIZE = ALL_LEARNED + 6
BIAS = ALL_LEARNED + 7
SCORES = ALL_LEARNED + 8

_ONE = np.float32(1)
_SMOOTHING = 0.75  # imagined sightings of each feature, shared out like its view's counts
_NEUTRAL_WEIGHT = np.float32(0.35)  # lets errors move a feature on which Bayes has no opinion
_BAYES_START = np.float32(0.15)  # what a rare feature says before any error has moved it
_RATE = 1.3
_DAMPING = np.float32(0.03)
_MARGIN, _SHARPNESS = 1.0, 1.5  # a label still teaches until it is right by about the margin
# With this many imagined features no step exceeds 0.113, so 10 million squares fit in 32 bits.
_EXTRA_FEATURES = 30
_UNIT = np.float32(2**-15)
_FIXED = np.float32(2**11)  # weights are fixed-point, because sums of integers vectorise
_ERROR_UNIT = 2.0**-14
_MIN_PASSAGE = 64  # glyphs; a shorter text is only halved
_HALVING_HANDICAP = 0.25  # small passages are many and noisy, so a larger one wins a close call
_ECHO = 16  # glyphs within which a repeat adds nothing to the search for a passage
_BAR, _BAR_PER_LOG_PART = 1.25, 0.5  # log odds
_TABLE_BYTES = 1 << 26  # for two classes; more classes may take twice as much
_EVERYWHERE = 1 << 30
_HIDDEN = 2**31 - 1  # as `earlier`, it stops a feature from counting anywhere
_LOOK_AHEAD = 96  # features; long enough for a slot to arrive from memory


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
    slots: Rows,
    places: Rows,
    earlier: Rows,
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
            _weigh(rows, totals, slots, at, fetched, weights)
            weighed = row
        if len(hidden):
            _hide(earlier, owners, at, hidden[turn], shown)
        start, end = _find_passage(weights, places, shown, at, before[: length + 1])
        bars[turn] = _bar((end - start + 1) / (length + 1), _share(totals[DETAILS], 0))
        for head in range(heads):
            whole, passage = scores[WHOLE, turn, head], scores[PASSAGE, turn, head]
            _score(weights[head], places, shown, at, 0, _EVERYWHERE, in_views, whole)
            _score(weights[head], places, shown, at, start, end, in_views, passage)
            whole[BIAS] = passage[BIAS] = 1 if heads == 1 else np.log(_share(totals[0], head))
        if len(labels):
            _measure_errors(scores[WHOLE, row], labels[row], errors[row])
            _count(rows, totals, slots, earlier, at, labels[row], errors[row], 1)


@kernel
def _add(
    rows: Rows,
    totals: Ints,
    slots: Rows,
    earlier: Rows,
    offsets: Ints,
    labels: Ints,
    errors: Errors,
    sign: int,
) -> None:
    for row in range(len(labels)):
        _count(rows, totals, slots, earlier, offsets[row], labels[row], errors[row], sign)


@subroutine
def _share(counts: Ints, label: int) -> float:
    total = 0
    for count in counts:
        total += count
    return float((counts[label] + 1) / (total + len(counts)))


@subroutine
def _hide(earlier: Rows, owners: Ints, at: Ints, owner: int, shown: Rows) -> None:
    for i in range(np.uint64(at[0]), np.uint64(at[VIEWS])):
        shown[i] = max(earlier[i], _HIDDEN if owners[i] == owner else -1)


@subroutine
def _weigh(
    rows: Rows, totals: Ints, slots: Rows, at: Ints, fetched: NDArray[np.float32], weights: Weights
) -> None:
    """Weigh one message's features. Fetching has its own loop, so that the rest vectorises."""
    classes, heads = totals.shape[1], len(weights)
    first, last = at[0], at[VIEWS]
    seen, own, rest, errors, squares = fetched[0], fetched[1], fetched[2], fetched[3], fetched[4]
    slots, upcoming = slots[first:last], slots[first + _LOOK_AHEAD :]
    if heads > 1:
        seen[: len(slots)] = 0
        for label in range(classes):
            for i in range(len(slots)):
                seen[i] += np.float32(rows[np.uint32(slots[i]), np.uint32(label)])
    for head in range(heads):
        label = classes - heads + head
        for view in range(VIEWS):
            share = _share(totals[view], label)
            per_own = np.float32(1 / (_SMOOTHING * share))
            per_rest = np.float32(1 / (_SMOOTHING * (1 - share)))
            for i in range(np.uint64(at[view] - first), np.uint64(at[view + 1] - first)):
                if i < np.uint64(len(upcoming)):
                    prefetch(rows, upcoming[i], 0)
                slot = np.uint32(slots[i])
                count = np.float32(rows[slot, np.uint32(label)])
                if heads == 1:
                    seen[i] = count + np.float32(rows[slot, 0])
                own[i], rest[i] = _ONE + count * per_own, _ONE + (seen[i] - count) * per_rest
                errors[i] = rows[slot, np.uint32(classes + head)]
                squares[i] = np.uint32(rows[slot, np.uint32(classes + heads + head)])
        plain, rare = weights[head, PLAIN, first:last], weights[head, RARE, first:last]
        learned = weights[head, LEARNED, first:last]
        for i in range(len(slots)):
            bayes = _logarithm(own[i] / rest[i])
            rarity = _ONE / np.sqrt(np.sqrt(max(seen[i], _ONE)))
            moved = errors[i] * _UNIT * np.sqrt(rarity / (squares[i] * _UNIT + _DAMPING))
            start = _BAYES_START * bayes * rarity * rarity
            plain[i] = np.int32(bayes * _FIXED)
            rare[i] = np.int32(bayes * rarity * _FIXED)
            learned[i] = np.int32(((_NEUTRAL_WEIGHT + abs(bayes)) * moved + start) * _FIXED)


@subroutine
def _logarithm(ratio: np.float32) -> np.float32:
    """16 tanh(ln(ratio) / 16), which is close, and in operations that vectorise."""
    root = np.sqrt(np.sqrt(np.sqrt(ratio)))
    return np.float32(np.float32(16) * (root - _ONE) / (root + _ONE))


@subroutine
def _find_passage(
    weights: Weights, places: Rows, earlier: Rows, at: Ints, before: Ints
) -> tuple[int, int]:
    """Of the text's halves, quarters and so on, the one that speaks most against class 0."""
    length = len(before) - 1
    before[:] = 0  # the weight of everything before each place
    learned = weights[0, LEARNED]
    for i in range(np.uint64(at[0]), np.uint64(at[VIEWS])):
        if places[i] < length:
            is_fresh = (earlier[i] < 0) | (earlier[i] < places[i] - _ECHO)
            before[np.uint32(places[i] + 1)] += learned[i] * is_fresh
    for place in range(length):
        before[place + 1] += before[place]
    sign = 1 if len(weights) == 1 else -1
    best, passage = -np.inf, (0, 0)
    size, handicap = (length + 1) // 2, 0.0
    while size:
        scale = sign / (_FIXED * np.sqrt(size))
        for start in range(length - size + 1):
            weight = (before[start + size] - before[start]) * scale - handicap
            if weight > best:
                best, passage = weight, (start, start + size)
        size = size // 2 if size >= 2 * _MIN_PASSAGE else 0
        handicap += _HALVING_HANDICAP
    return passage


@subroutine
def _bar(part: float, clean_share: float) -> float:
    """A small part is the worst of many. And where little is clean, any scrap would look guilty."""
    head_start = max(np.log((1 - clean_share) / clean_share), 0.0)
    return float(_BAR - _BAR_PER_LOG_PART * np.log(part) + head_start)


@subroutine
def _step(in_view: int, in_all: int) -> float:
    """Halfway between giving each feature the same say and giving each view the same say."""
    return float(
        1 / np.sqrt(np.sqrt(VIEWS * (in_view + _EXTRA_FEATURES) * (in_all + _EXTRA_FEATURES)))
    )


@subroutine
def _score(
    weights: Weights,
    places: Rows,
    earlier: Rows,
    at: Ints,
    start: int,
    end: int,
    in_views: Ints,
    scores: Floats,
) -> None:
    """Sum up one head's weights between two places."""
    low, high = np.int32(start), np.int32(end)
    in_all = novel = 0
    scores[ALL_LEARNED:] = 0
    for view in range(VIEWS):
        count = 0
        plain = rare = emphatic = learned = np.int64(0)
        highest = lowest = peak = np.int32(0)
        for i in range(np.uint64(at[view]), np.uint64(at[view + 1])):
            counts = (earlier[i] < low) & (low <= places[i]) & (places[i] < high)
            mask = -np.int32(counts)  # a branch would stop the loop from vectorising
            bayes = np.int32(weights[PLAIN, i] & mask)
            discounted = np.int32(weights[RARE, i] & mask)
            moved = np.int32(weights[LEARNED, i] & mask)
            count += counts
            novel += counts & (bayes == 0)
            plain += bayes
            rare += discounted
            emphatic += np.int32(discounted * abs(discounted))
            learned += moved
            highest, lowest, peak = max(highest, bayes), min(lowest, bayes), max(peak, moved)
        scale = 1 / (_FIXED * np.sqrt(count + 1))
        scores[VIEW_BAYES + view] = rare * scale
        scores[VIEW_LEARNED + view] = learned / _FIXED
        scores[ALL_BAYES] += plain * scale / VIEWS
        scores[EMPHATIC] += emphatic * scale / (_FIXED * VIEWS)
        scores[EXTREMES] += (highest + lowest) / (_FIXED * VIEWS)
        scores[PEAK] += peak / (_FIXED * VIEWS)
        in_views[view] = count
        in_all += count
    for view in range(VIEWS):
        scores[VIEW_LEARNED + view] *= _RATE * _step(in_views[view], in_all)
        scores[ALL_LEARNED] += scores[VIEW_LEARNED + view]
    scores[NOVELTY] = novel / (in_all + 1)
    scores[SIZE] = np.log(in_all + 1) - 5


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
    slots: Rows,
    earlier: Rows,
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
            step = errors[head] * _ERROR_UNIT * _step(in_view, in_all)
            error, square = sign * round(step / _UNIT), sign * round(step * step / _UNIT)
            for i in range(np.uint64(first), np.uint64(last)):
                slot, is_first = np.uint32(slots[i]), earlier[i] < 0
                rows[slot, label] += sign * (is_first & (head == 0))
                rows[slot, classes + head] += error * is_first
                rows[slot, classes + heads + head] += square * is_first


@subroutine
def _count_distinct(earlier: Rows) -> int:
    count = 0
    for i in range(len(earlier)):
        count += earlier[i] < 0
    return count
