"""Online Bayesian logistic regression over a few scores, kept as an exact sum over labels.

Each label's likelihood is replaced by a Gaussian around the weights of its day. Gaussians
multiply by adding their precisions and their precision-weighted means, so the table holds those
two sums and the weights are the solution of one small linear system.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.models.base import Floats, Ints
from streamnb.models.tables.slots import SlotTable

type Terms = NDArray[np.int16]  # (heads, inputs + 2): a label's inputs, curvature and target

# These units leave room in 64 bits for 10 million labels.
_INPUT_UNIT = 2.0**-7
_INPUT_LIMIT = 32.0
_CURVATURE_UNIT = 2.0**-14
_TARGET_UNIT = 2.0**-12
_TARGET_LIMIT = 7.99
# A confident mistake has almost no curvature, and would otherwise move the weights without bound.
_CURVATURE_PER_ERROR = 0.1


def head_count(classes: int) -> int:
    """Two classes need one score, the second's against the first. More need one each."""
    return 1 if classes == 2 else classes


def probabilities(logits: Floats) -> Floats:
    """(messages, heads) to (messages, classes)."""
    return _softmax_rows(logits)


def as_bytes(rows: NDArray[Any]) -> list[bytes]:
    """Each row's own."""
    whole, size = rows.tobytes(), rows[:1].nbytes or 1
    return [whole[start : start + size] for start in range(0, len(whole), size)]


class Blend:
    """Inputs are (messages, heads, inputs), and every head uses the same weights.

    With two classes a constant input is the bias. With more it has no effect: give each class's
    log prior as an input instead.
    """

    def __init__(self, classes: int, means: Sequence[float], precisions: Sequence[float]) -> None:
        """`means` and `precisions` are the Gaussian prior of each input's weight."""
        self.heads = head_count(classes)
        size = len(means)
        self.table = SlotTable(size, size + 1)
        self.contribution_bytes = self.heads * (size + 2) * 2
        self._prior = np.column_stack([np.diag(precisions), np.multiply(precisions, means)]) * 1.0
        self._weights = np.array(means, np.float64)
        self._revision = self.table.revision

    @property
    def weights(self) -> Floats:
        if self._revision != self.table.revision:
            self._weights = _solve(self._prior, self.table.rows)
            self._revision = self.table.revision
        return self._weights

    def logits(self, inputs: Floats) -> Floats:
        """(messages, heads)"""
        return _logits(inputs, self.weights)

    def learn(self, inputs: Floats, labels: Sequence[int]) -> list[bytes]:
        """Learn one label after another. Each contribution is `contribution_bytes` long."""
        return self.test_then_learn(inputs, labels)[1]

    def test_then_learn(
        self, inputs: Floats, labels: Sequence[int] | Ints
    ) -> tuple[Floats, list[bytes]]:
        """Like `learn`, but first the logits that each message got just before it was learned."""
        logits = np.empty(inputs.shape[:2])
        terms = np.empty((len(inputs), self.heads, len(self._prior) + 2), np.int16)
        _learn(self._prior, self.table.rows, inputs, np.array(labels, np.int64), logits, terms)
        self.table.touch(np.arange(len(self._prior)))
        return logits, as_bytes(terms.astype("<i2", copy=False))

    def add(self, contributions: Sequence[bytes], sign: int) -> None:
        terms = np.frombuffer(b"".join(contributions), "<i2").astype(np.int16)
        _accumulate(self.table.rows, terms.reshape(-1, len(self._prior) + 2), sign)
        self.table.touch(np.arange(len(self._prior)))


@kernel
def _logits(inputs: Floats, weights: Floats) -> Floats:
    logits = np.empty(inputs.shape[:2])
    for row in range(len(inputs)):
        for head in range(inputs.shape[1]):
            total = 0.0
            for i in range(len(weights)):
                total += weights[i] * _clip(inputs[row, head, i], _INPUT_LIMIT)
            logits[row, head] = total
    return logits


@kernel
def _softmax_rows(logits: Floats) -> Floats:
    rows, heads = logits.shape
    classes = max(heads, 2)
    probs = np.empty((rows, classes))
    for row in range(rows):
        probs[row, 0] = 0.0
        top, total = 0.0 if heads == 1 else logits[row, 0], 0.0
        for head in range(heads):
            probs[row, classes - heads + head] = logits[row, head]
            top = max(top, logits[row, head])
        for label in range(classes):
            probs[row, label] = np.exp(probs[row, label] - top)
            total += probs[row, label]
        for label in range(classes):
            probs[row, label] /= total
    return probs


@kernel
def _learn(
    prior: Floats, sums: Ints, inputs: Floats, labels: Ints, logits: Floats, terms: Terms
) -> None:
    heads, size = inputs.shape[1:]
    for row in range(len(labels)):
        weights = _solve(prior, sums)
        before = _logits(inputs[row : row + 1], weights)
        probs = _softmax_rows(before)[0]
        for i in range(size):
            # Softmax sees only differences between classes, so measure from their expectation.
            centre = 0.0
            for head in range(heads if heads > 1 else 0):
                centre += probs[head] * _clip(inputs[row, head, i], _INPUT_LIMIT)
            for head in range(heads):
                value = _clip(inputs[row, head, i], _INPUT_LIMIT) - centre
                terms[row, head, i] = round(value / _INPUT_UNIT)
        for head in range(heads):
            label = len(probs) - heads + head
            prob, logits[row, head] = probs[label], before[0, head]
            error = (label == labels[row]) - prob
            curvature = prob * (1 - prob) if heads == 1 else prob
            curvature = max(curvature, _CURVATURE_PER_ERROR * abs(error))
            terms[row, head, size] = round(curvature / _CURVATURE_UNIT)
            logit = 0.0
            for i in range(size):
                logit += weights[i] * terms[row, head, i] * _INPUT_UNIT
            target = terms[row, head, size] * _CURVATURE_UNIT * logit + error
            terms[row, head, size + 1] = round(_clip(target, _TARGET_LIMIT) / _TARGET_UNIT)
        _accumulate(sums, terms[row], np.int64(1))


@kernel
def _accumulate(sums: Ints, terms: Terms, sign: int | np.int64) -> None:
    """The lower triangle of `sums` is the precision matrix; its last column is the vector."""
    size = len(sums)
    for row in range(len(terms)):
        for i in range(size):
            value = sign * np.int64(terms[row, i])
            weighted = value * terms[row, size]
            for j in range(i + 1):
                sums[i, j] += weighted * terms[row, j]
            sums[i, size] += value * terms[row, size + 1]


@kernel
def _solve(prior: Floats, sums: Ints) -> Floats:
    """The posterior mean, by Cholesky's method. numba's own would need SciPy."""
    size = len(sums)
    lower = np.empty((size, size))
    weights = np.empty(size)
    for i in range(size):
        rest = prior[i, size] + sums[i, size] * (_INPUT_UNIT * _TARGET_UNIT)
        for j in range(i + 1):
            value = prior[i, j] + sums[i, j] * (_INPUT_UNIT**2 * _CURVATURE_UNIT)
            for k in range(j):
                value -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = value * lower[j, j]
                rest -= lower[i, j] * weights[j]
            else:  # the diagonal is kept inverted
                lower[i, i] = 1 / np.sqrt(max(value, prior[i, i]))
        weights[i] = rest * lower[i, i]
    for i in range(size - 1, -1, -1):
        weights[i] *= lower[i, i]
        for k in range(i):
            weights[k] -= lower[i, k] * weights[i]
    return weights


@subroutine
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
