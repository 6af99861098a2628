"""Test, then train: each message is scored before its label is learned."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from streamnb.config.settings import Settings
from streamnb.engine.verdicts import scores_of
from streamnb.evaluation.offline import OfflineEngine
from streamnb.events import Example
from streamnb.models.base import Floats, Ints


@dataclass(frozen=True)
class Outcomes:
    """One row for each message, in the order scored."""

    classes: tuple[str, ...]
    labels: Ints  # the true class
    probs: Floats  # (messages, classes)
    actions: Ints  # as issued, with warm-up, copies, rules and the cap

    @property
    def predicted(self) -> Ints:
        predicted: Ints = self.probs.argmax(axis=1)
        return predicted

    @property
    def scores(self) -> Floats:
        return scores_of(self.probs)

    @property
    def is_spam(self) -> NDArray[np.bool_]:
        """Whether the true class is any but the first."""
        return self.labels > 0

    def after(self, rows: int) -> Outcomes:
        return Outcomes(self.classes, self.labels[rows:], self.probs[rows:], self.actions[rows:])


def score_then_learn(
    examples: Iterable[Example],
    settings: Settings,
    *,
    delay: int = 0,
    on_scored: Callable[[Example, list[float]], object] | None = None,
) -> Outcomes:
    """Start from an empty model. A label is learned once `delay` more messages are scored."""
    engine, classes = OfflineEngine(settings), settings.model.classes
    labels, actions, all_probs = array("q"), array("q"), array("d")
    waiting: deque[Example] = deque()
    for example in examples:
        batch = engine.classifier.read([example.message])
        # Without times every row would arrive now, and a year's repeats would be one flood.
        verdicts = engine.judge(batch, live=bool(example.message.time))
        [probs] = verdicts.probs.tolist()
        all_probs.extend(probs)
        actions.append(verdicts.actions[0])
        labels.append(classes.index(example.label))
        if on_scored:
            on_scored(example, probs)
        waiting.append(example)
        if len(waiting) > delay:
            engine.learn([replace(waiting.popleft(), chance=1)], None if delay else batch)
    by_class = np.asarray(all_probs).reshape(-1, len(classes))
    return Outcomes(classes, np.asarray(labels), by_class, np.asarray(actions))
