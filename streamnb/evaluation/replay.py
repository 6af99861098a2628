"""Test, then train: each message is judged before its label is learned."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.events import Example
from streamnb.models.base import Floats, Ints
from streamnb.models.classifier import Classifier
from streamnb.models.decision import Policy


@dataclass(frozen=True)
class Outcomes:
    """One entry for each message, in the order judged."""

    classes: tuple[str, ...]
    labels: Ints  # the true class
    predicted: Ints  # the model's most probable class
    scores: Floats
    actions: Ints  # after warm-up, copies and rules

    @property
    def is_spam(self) -> NDArray[np.bool_]:
        """Whether the true class is any but the first."""
        return self.labels > 0

    def after(self, rows: int) -> "Outcomes":
        rest = slice(rows, None)
        return Outcomes(
            self.classes,
            self.labels[rest],
            self.predicted[rest],
            self.scores[rest],
            self.actions[rest],
        )


def replay(
    examples: Iterable[Example],
    classifier: Classifier,
    policy: Policy,
    *,
    delay: int = 0,
    on_scored: Callable[[Example, list[float]], object] | None = None,
) -> Outcomes:
    """A label is learned once `delay` more messages have been judged."""
    labels, predicted, actions, scores = array("q"), array("q"), array("q"), array("d")
    waiting: deque[Example] = deque()
    for example in examples:
        verdicts = policy.judge(classifier, [example.message])
        [probs] = verdicts.probs.tolist()
        labels.append(classifier.classes.index(example.label))
        predicted.append(probs.index(max(probs)))
        scores.append(verdicts.scores.item())
        # Shadow mode caps the actions; what they would have been is the thing to measure.
        actions.append(
            (verdicts.actions if verdicts.uncapped is None else verdicts.uncapped).item()
        )
        if on_scored:
            on_scored(example, probs)
        waiting.append(example)
        if len(waiting) > delay:
            classifier.learn([waiting.popleft()])
    return Outcomes(classifier.classes, *map(np.asarray, (labels, predicted, scores, actions)))
