"""What the default model makes of attrs alone: Bayes scores and error-weighted counts, blended.

Values and pairs of values are hashed into one table of fixed size. A slot holds a count for each
class, then each head's sum of errors, then each head's sum of squared errors.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.models.adaptive.attribute_codes import LEVELS, Codes, mix
from streamnb.models.adaptive.blend import Blend
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.slots import SlotTable

type Flags = NDArray[np.uint8]  # (attributes,): whether each takes part in pairs
type Errors = NDArray[np.int16]  # (heads,) for each label

_TOTALS = 2**18  # the slot in which every label counts; all others are below it

_MAX_PAIRED = 24  # attributes of one message
_MIN_PAIRED_LABELS = 2  # a rarer value, such as an id, would fill the table with its pairs
_PAIRED_LEVEL = 1  # the bin that stands for a number in a pair

_BACKING_LABELS = 16.0  # how many labels a wider estimate is worth beside a narrower one
_ERROR_UNIT = 2.0**-14
_STEP = 0.5

# The blend's inputs. The last four overlap, so each starts with a part of the weight.
_PRIOR, _VALUES, _PAIRS, _VALUE_ERRORS, _PAIR_ERRORS = range(5)
_MEANS, _PRECISIONS = (1, 0.3, 0.3, 0.3, 0.3), (5,) * 5


class Contribution(NamedTuple):
    paired: bytes
    errors: bytes
    blend: bytes


class Scores(NamedTuple):
    """Logits, (messages, heads)."""

    posterior: Floats
    prior: Floats


class AttributeScores:
    def __init__(self, classes: int) -> None:
        self._blend = Blend(classes, _MEANS, _PRECISIONS)
        self._counts = SlotTable(_TOTALS + 1, classes + 2 * self._blend.heads)
        self.tables = [self._counts, self._blend.table]

    def predict(self, codes: Codes) -> Scores:
        inputs, _, _ = self._score(codes, [0] * (len(codes.bounds) - 1), 0)
        return Scores(self._blend.logits(inputs), inputs[:, :, _PRIOR])

    def learn(self, codes: Codes, labels: Sequence[int]) -> tuple[Scores, list[Contribution]]:
        """Learn in order. Each message's scores are from just before its own label."""
        inputs, paired, errors = self._score(codes, labels, 1)
        logits, blends = self._blend.test_then_learn(inputs, labels)
        spans = pairwise(codes.bounds.tolist())
        contributions = [
            Contribution(paired[start:end].tobytes(), own_errors.tobytes(), blend)
            for (start, end), own_errors, blend in zip(
                spans, errors.astype("<i2"), blends, strict=True
            )
        ]
        return Scores(logits, inputs[:, :, _PRIOR]), contributions

    def add(
        self, codes: Codes, labels: Sequence[int], contributions: Sequence[Contribution], sign: int
    ) -> None:
        paired = np.frombuffer(b"".join(part.paired for part in contributions), np.uint8).copy()
        packed = np.frombuffer(b"".join(part.errors for part in contributions), "<i2")
        errors = packed.astype(np.int16).reshape(len(labels), -1)
        self._sweep(codes, labels, sign, paired, errors, np.zeros((0, 0, 0)))
        self._blend.add([part.blend for part in contributions], sign)

    def _score(
        self, codes: Codes, labels: Sequence[int], sign: int
    ) -> tuple[Floats, Flags, Errors]:
        shape = len(labels), self._blend.heads
        inputs, errors = np.zeros((*shape, len(_MEANS))), np.zeros(shape, np.int16)
        paired = np.zeros(len(codes.levels), np.uint8)
        self._sweep(codes, labels, sign, paired, errors, inputs)
        return inputs, paired, errors

    def _sweep(
        self,
        codes: Codes,
        labels: Sequence[int],
        sign: int,
        paired: Flags,
        errors: Errors,
        inputs: Floats,
    ) -> None:
        slots = np.empty(len(paired) * (LEVELS + _MAX_PAIRED // 2) + len(labels), np.int64)
        classes = np.array(labels, np.int64)
        used = _sweep(self._counts.rows, codes, classes, sign, paired, errors, inputs, slots)
        if sign:
            self._counts.touch(slots[:used])


@kernel
def _sweep(
    counts: Ints,
    codes: Codes,
    labels: Ints,
    sign: int,
    paired: Flags,
    errors: Errors,
    inputs: Floats,
    slots: Ints,
) -> int:
    """Score each message if there is room for `inputs`, then count it `sign` times.

    Scoring fills `paired` and `errors`; otherwise they are given. Returns how many of `slots` hold
    the slots that changed.
    """
    bounds, levels, hashes = codes
    heads = errors.shape[1]
    classes = counts.shape[1] - 2 * heads
    partners = np.empty(_MAX_PAIRED, np.int64)  # hashes
    odds = np.empty(_MAX_PAIRED)
    used = 0
    for row in range(len(labels)):
        start, end = bounds[row], bounds[row + 1]
        filled, partner_count = used, 0
        for at in range(start, end):
            for level in range(levels[at]):
                slots[filled] = _slot(hashes[at, level])
                filled += 1
            code = hashes[at, min(levels[at] - 1, _PAIRED_LEVEL)]
            if len(inputs) and partner_count < _MAX_PAIRED:
                paired[at] = _labels(counts, _slot(code), classes) >= _MIN_PAIRED_LABELS
            if paired[at]:
                partners[partner_count] = code
                partner_count += 1
        for first in range(partner_count):
            for second in range(first):
                slots[filled] = _slot(mix(partners[first], partners[second]))
                filled += 1
        slots[filled] = _TOTALS
        own = slots[used : filled + 1]
        if len(inputs):
            _score(counts, own, levels[start:end], paired[start:end], odds, inputs[row])
            if sign:
                _measure_errors(inputs[row], labels[row], errors[row])
        if sign:
            for slot in own:
                counts[slot, labels[row]] += sign
                for head in range(heads):
                    step = sign * errors[row, head]
                    counts[slot, classes + head] += step
                    counts[slot, classes + heads + head] += step * errors[row, head]
            used = filled + 1
    return used


@subroutine
def _score(
    counts: Ints, slots: Ints, levels: Ints, paired: Flags, partner_odds: Floats, inputs: Floats
) -> None:
    """One message's inputs, (heads, inputs). `slots` has its values' bins, then its pairs."""
    heads = len(inputs)
    classes = counts.shape[1] - 2 * heads

    def tally(slot: int, label: int) -> tuple[int, int]:
        return counts[slot, label], _labels(counts, slot, classes) - counts[slot, label]

    def refine(odds: float, own: int, others: int) -> float:
        """The odds after these labels, starting from a wider estimate."""
        backing = _BACKING_LABELS / (1 + odds)
        return (max(own, 0) + backing * odds) / (max(others, 0) + backing)

    def weight(slot: int, head: int) -> float:
        squares = counts[slot, classes + heads + head] * _ERROR_UNIT**2
        return _STEP * _ERROR_UNIT * float(counts[slot, classes + head]) / sqrt(squares + 1)

    for head in range(heads):
        label = classes - heads + head
        own, others = tally(_TOTALS, label)
        prior = (own + 1) / (others + classes - 1)
        values = pairs = value_errors = pair_errors = 0.0
        place = partners = 0
        for at in range(len(levels)):
            odds, summed = prior, 0.0
            for level in range(levels[at]):
                own, others = tally(slots[place], label)
                if paired[at] and level <= _PAIRED_LEVEL:
                    partner_odds[partners] = refine(odds, own, others)
                if level + 1 < levels[at]:  # the labels in the next bin will speak for themselves
                    inner_own, inner_others = tally(slots[place + 1], label)
                    own, others = own - inner_own, others - inner_others
                odds = refine(odds, own, others)
                summed += weight(slots[place], head)
                place += 1
            partners += paired[at]
            values += log(odds / prior)
            value_errors += summed / sqrt(levels[at])
        for first in range(partners):
            for second in range(first):
                independent = partner_odds[first] * partner_odds[second] / prior
                own, others = tally(slots[place], label)
                pairs += log(refine(independent, own, others) / independent)
                pair_errors += weight(slots[place], head)
                place += 1
        inputs[head, _PRIOR] = log(prior if heads == 1 else prior / (1 + prior))
        inputs[head, _VALUES] = values
        inputs[head, _PAIRS] = 2 * pairs / max(partners, 1)
        inputs[head, _VALUE_ERRORS] = value_errors / sqrt(sqrt(max(len(levels), 1)))
        inputs[head, _PAIR_ERRORS] = pair_errors / sqrt(
            sqrt(max(partners * (partners - 1) // 2, 1))
        )


@subroutine
def _measure_errors(inputs: Floats, label: int, errors: Errors) -> None:
    """How far the error-weighted counts alone were from the label."""
    heads = len(inputs)

    def logit(head: int) -> float:
        return float(
            inputs[head, _PRIOR] + inputs[head, _VALUE_ERRORS] + inputs[head, _PAIR_ERRORS]
        )

    for head in range(heads):
        inverse = np.exp(-logit(head)) if heads == 1 else 0.0  # one head stands against a zero
        for other in range(heads):
            inverse += np.exp(logit(other) - logit(head))
        is_label = label == (1 if heads == 1 else head)
        errors[head] = round((is_label - 1 / inverse) / _ERROR_UNIT)


@subroutine
def _slot(code: int) -> int:
    return (code >> 40) & (_TOTALS - 1)


@subroutine
def _labels(counts: Ints, slot: int, classes: int) -> int:
    total = 0
    for label in range(classes):
        total += counts[slot, label]
    return total
