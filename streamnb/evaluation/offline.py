"""The engine with its labels and its traffic in memory, where a worker has them in Redis."""

from collections import deque
from collections.abc import Sequence
from math import inf

import numpy as np

from streamnb.config.settings import Settings
from streamnb.engine.engine import Engine
from streamnb.engine.refit import Refit, seconds_until_due
from streamnb.engine.traffic import SAMPLE_SIZE, draw
from streamnb.events import Example, Message, batched
from streamnb.models.classifier import Classifier
from streamnb.models.tables.hashed import Keys
from streamnb.text.batch import Batch


class OfflineEngine(Engine):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.classifier = Classifier(settings.model)
        self.sample: dict[str, Message] = {}  # oldest first
        self._sampled = 0
        self._examples: deque[Example] = deque()
        self._contributions: deque[bytes] = deque()
        self.settle()

    def learn(self, examples: Sequence[Example], batch: Batch | None = None) -> None:
        """As a worker does while more labels keep coming. `batch` has them all, if it is given."""
        self._examples += examples
        for part in [examples] if batch else batched(examples, lambda each: len(each.message.text)):
            self._contributions += self.classifier.learn(part, batch)
        while 0 < self.classifier.settings.window < len(self._examples):
            self.classifier.add([self._examples.popleft()], [self._contributions.popleft()], -1)
        if not seconds_until_due(self.classifier):
            self.settle()

    def keep(
        self, messages: Sequence[Message], families: Keys, recent: int, random: np.random.Generator
    ) -> None:
        """Add those that `draw` chooses to the sample."""
        drawn = {
            key: messages[row] for key, row in draw(messages, families, recent, random).items()
        }
        self._sampled += len(drawn.keys() - self.sample.keys())
        self.sample = dict([*(self.sample | drawn).items()][-SAMPLE_SIZE:])

    def settle(self) -> None:
        """As a worker does once labels have gone quiet."""
        if seconds_until_due(self.classifier, self._sampled) < inf:
            refit = Refit(self.classifier.settings, [*self._examples], [*self.sample.values()])
            for _ in refit.steps():
                pass
            self.classifier, self._contributions = refit.classifier, deque(refit.contributions)
            self._sampled = 0
