"""How much each feature of a text says, from what its slot holds (see tallies.py)."""

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import prefetch, subroutine
from streamnb.models.base import Ints
from streamnb.text.features import VIEWS, Indices

type Rows = NDArray[np.int32]
type Weights = NDArray[np.int32]  # (heads, 3, features): by PLAIN, RARE and LEARNED
# Naive Bayes's log ratio; the same, discounted the commoner the feature is; what errors taught.
PLAIN, RARE, LEARNED = range(3)

STEP_UNIT = np.float32(2**-15)  # of a slot's sums of errors and of their squares
FIXED = np.float32(2**11)  # weights are fixed-point, because sums of integers vectorise
_ONE = np.float32(1)
_SMOOTHING = 0.75  # imagined sightings of each feature, shared out like its view's counts
_NEUTRAL_WEIGHT = np.float32(0.35)  # lets errors move a feature on which Bayes has no opinion
_BAYES_START = np.float32(0.15)  # what a rare feature says before any error has moved it
_DAMPING = np.float32(0.03)
_LOOK_AHEAD = 96  # features; long enough for a slot to arrive from memory


@subroutine
def class_share(counts: Ints, label: int) -> float:
    total = 0
    for count in counts:
        total += count
    return float((counts[label] + 1) / (total + len(counts)))


@subroutine
def weigh_features(
    rows: Rows,
    totals: Ints,
    slots: Indices,
    at: Ints,
    fetched: NDArray[np.float32],
    weights: Weights,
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
            share = class_share(totals[view], label)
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
            moved = errors[i] * STEP_UNIT * np.sqrt(rarity / (squares[i] * STEP_UNIT + _DAMPING))
            start = _BAYES_START * bayes * rarity * rarity
            plain[i] = np.int32(bayes * FIXED)
            rare[i] = np.int32(bayes * rarity * FIXED)
            learned[i] = np.int32(((_NEUTRAL_WEIGHT + abs(bayes)) * moved + start) * FIXED)


@subroutine
def _logarithm(ratio: np.float32) -> np.float32:
    """16 tanh(ln(ratio) / 16), which is close, and in operations that vectorise."""
    root = np.sqrt(np.sqrt(np.sqrt(ratio)))
    return np.float32(np.float32(16) * (root - _ONE) / (root + _ONE))
