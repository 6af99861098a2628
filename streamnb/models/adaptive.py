"""The default model: naive Bayes and error-weighted counts over several views, blended."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamnb.config.model import ModelSettings
from streamnb.events import Message
from streamnb.jit import kernel
from streamnb.models.base import Evidence, Floats, Ints, Table
from streamnb.models.blend import Blend
from streamnb.models.slots import SlotTable
from streamnb.text.batch import Batch

_SLOTS = 1 << 20
_VIEWS = 4


class Adaptive:
    order_matters = True
    fingerprint = "adaptive-0"

    def __init__(self, settings: ModelSettings) -> None:
        classes = len(settings.classes)
        self._counts = SlotTable(_SLOTS + _VIEWS, classes, "<i4")
        self._blend = Blend(classes, [0.1] * _VIEWS + [0], [20] * _VIEWS + [1])
        self.tables: Sequence[Table] = [self._counts, self._blend.table]

    def predict(self, batch: Batch) -> Floats:
        return self._blend.predict(self._sweep(batch, [0] * len(batch), 0))

    def learn(self, batch: Batch, labels: Sequence[int]) -> list[bytes]:
        return self._blend.learn(self._sweep(batch, labels, 1), labels)

    def add(
        self, batch: Batch, labels: Sequence[int], contributions: Sequence[bytes], sign: int
    ) -> None:
        self._sweep(batch, labels, sign)
        self._blend.add(contributions, sign)

    def explain(self, message: Message) -> list[Evidence]:
        probs = self.predict(Batch([message]))[0].clip(1e-9)
        return [Evidence(message.text, float(probs[1:].sum() / probs[0]), (0, len(message.text)))]

    def _sweep(self, batch: Batch, labels: Sequence[int], sign: int) -> Floats:
        inputs = np.zeros((len(batch), self._blend.heads, _VIEWS + 1))
        slots = np.zeros((len(batch.points), _VIEWS), np.int64)
        rows = self._counts.rows
        _sweep(rows, batch.points, batch.bounds, np.array(labels, np.int64), sign, slots, inputs)
        if sign:
            self._counts.touch(np.append(slots, _SLOTS + np.arange(_VIEWS)))
        return inputs


@kernel
def _sweep(
    counts: NDArray[np.int32],
    points: NDArray[np.uint32],
    bounds: Ints,
    labels: Ints,
    sign: int,
    slots: Ints,
    inputs: Floats,
) -> None:
    classes, heads = counts.shape[1], inputs.shape[1]
    for row in range(len(labels)):
        start, end = bounds[row], bounds[row + 1]
        inputs[row, :, _VIEWS] = 1
        for i in range(start, end):
            code = 0
            for view in range(min(_VIEWS, end - i)):
                code = (code + points[i + view] + 1) * 0x2545F4914F6CDD1D
                slot = slots[i, view] = (code >> 40) & (_SLOTS - 1)
                for head in range(heads):
                    label = classes - heads + head
                    share = (counts[_SLOTS + view, label] + 1) / (counts[_SLOTS + view].sum() + 2)
                    own = counts[slot, label]
                    ratio = (1 + 2 * own / share) / (
                        1 + 2 * (counts[slot].sum() - own) / (1 - share)
                    )
                    inputs[row, head, view] += np.log(ratio) / np.sqrt(end - start)
        for i in range(start, end):
            for view in range(min(_VIEWS, end - i)):
                counts[slots[i, view], labels[row]] += sign
                counts[_SLOTS + view, labels[row]] += sign
