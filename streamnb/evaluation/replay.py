"""Test, then train: each message is scored before its label is learned."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.config.model import ModelSettings
from streamnb.events import Example, Message
from streamnb.models.base import Floats, Ints
from streamnb.models.kinds import build_model
from streamnb.text.batch import Batch


@dataclass(frozen=True)
class Outcomes:
    """One row for each message, in the order scored."""

    classes: tuple[str, ...]
    labels: Ints  # the true class
    probs: Floats  # (messages, classes)

    @property
    def predicted(self) -> Ints:
        predicted: Ints = self.probs.argmax(axis=1)
        return predicted

    @property
    def scores(self) -> Floats:
        scores: Floats = self.probs[:, 1:].sum(axis=1)
        return scores

    @property
    def is_spam(self) -> NDArray[np.bool_]:
        """Whether the true class is any but the first."""
        return self.labels > 0

    def after(self, rows: int) -> "Outcomes":
        return Outcomes(self.classes, self.labels[rows:], self.probs[rows:])


def replay(
    examples: Iterable[Example],
    settings: ModelSettings,
    *,
    delay: int = 0,
    on_scored: Callable[[Example, list[float]], object] | None = None,
) -> Outcomes:
    """Start from an empty model. A label is learned once `delay` more messages are scored."""
    model, classes = build_model(settings), settings.classes
    labels, all_probs = array("q"), array("d")
    waiting: deque[tuple[Batch, list[int]]] = deque()
    in_window: deque[tuple[Message, list[int], list[bytes]]] = deque()
    for example in examples:
        batch = Batch([example.message])
        [probs] = model.predict(batch).tolist()
        all_probs.extend(probs)
        labels.append(classes.index(example.label))
        if on_scored:
            on_scored(example, probs)
        waiting.append((batch, [labels[-1]]))
        if len(waiting) <= delay:
            continue
        batch, label = waiting.popleft()
        contribution = model.learn(batch, label)
        if settings.window:
            in_window.append((batch.messages[0], label, contribution))
            if len(in_window) > settings.window:
                oldest, label, contribution = in_window.popleft()
                model.add(Batch([oldest]), label, contribution, -1)
    return Outcomes(classes, np.asarray(labels), np.asarray(all_probs).reshape(-1, len(classes)))
