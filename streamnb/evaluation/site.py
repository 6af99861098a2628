"""A site as a closed loop: the engine judges each day's traffic, and chooses the few labels."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from msgspec.structs import replace

from streamnb.config.settings import Settings
from streamnb.engine.choice import offer
from streamnb.engine.estimates import STRATA, Checked, Interval, estimate, strata, tally
from streamnb.engine.traffic import SAMPLE_DAYS
from streamnb.evaluation.offline import OfflineEngine
from streamnb.events import ACTIONS, ALLOW, BLOCK, REVIEW, Example
from streamnb.models.base import Ints

CHUNK = 50  # messages
COMPLAINTS = {(True, ALLOW): 0.2, (False, BLOCK): 0.5}  # by whether it is spam, and the action
_ESTIMATED_DAYS = 30


@dataclass(frozen=True)
class Day:
    counts: Ints  # (classes, actions), as first issued
    labels: int  # given that evening, complaints included
    estimate: dict[str, Interval | None]  # what `status` would then say


class Site:
    def __init__(
        self, settings: Settings, daily_labels: int, log: Sequence[Example] = (), seed: int = 0
    ) -> None:
        self.engine = OfflineEngine(settings)
        self.engine.learn(log)
        self.engine.settle()
        self._daily_labels, self._classes = daily_labels, settings.model.classes
        self._random = np.random.default_rng(seed)
        self._seen: list[tuple[Example, int, int]] = []  # with its stratum and day; by message id
        self._labelled: set[int] = set()
        self._held: deque[int] = deque(maxlen=settings.review.max_items)
        self._tallies: list[Ints] = []  # for each day
        self._checked: list[list[Checked]] = []

    def live(self, traffic: Sequence[Example]) -> Day:
        """Judge one day's messages. Then come the complaints, the moderator and a refit."""
        counts = np.zeros((len(self._classes), len(ACTIONS)), np.int64)
        self._tallies.append(np.zeros(STRATA, np.int64))
        self._checked.append([])
        complaints = []
        for first in range(0, len(traffic), CHUNK):
            for number, label, action in self._judge(traffic[first : first + CHUNK]):
                counts[label, action] += 1
                if action == REVIEW:
                    self._held.append(number)
                elif self._random.random() < COMPLAINTS.get((label > 0, action), 0):
                    complaints.append((number, 0.0))
        self._label(complaints)
        asked = self._ask()
        self._label(asked)
        self.engine.settle()
        checked = [each for day in self._checked[-_ESTIMATED_DAYS:] for each in day]
        figures = estimate(np.sum(self._tallies[-_ESTIMATED_DAYS:], axis=0), checked)
        return Day(counts, len(complaints) + len(asked), figures)

    def _judge(self, examples: Sequence[Example]) -> Iterator[tuple[int, int, int]]:
        """Each message's number, class and action."""
        numbers = range(len(self._seen), len(self._seen) + len(examples))
        messages = [replace(e.message, id=str(n)) for n, e in zip(numbers, examples, strict=True)]
        verdicts = self.engine.judge(messages, live=all(message.time for message in messages))
        self._tallies[-1] += tally(verdicts.actions, verdicts.scores)
        recent = int(np.sum(self._tallies[-SAMPLE_DAYS:]))
        self.engine.keep(messages, verdicts.families, recent, self._random)
        cells = strata(verdicts.actions, verdicts.scores).tolist()
        day = len(self._tallies) - 1
        self._seen += [(each, cell, day) for each, cell in zip(examples, cells, strict=True)]
        labels = [self._classes.index(example.label) for example in examples]
        return zip(numbers, labels, verdicts.actions.tolist(), strict=True)

    def _ask(self) -> list[tuple[int, float]]:
        held, sampled = set(self._held), {int(each.id) for each in self.engine.sample.values()}
        numbers = sorted((held | sampled) - self._labelled)
        offers = offer(
            self.engine,
            [self._seen[number][0].message for number in numbers],
            [1] * len(numbers),
            [number in held for number in numbers],
            [number in sampled for number in numbers],
        )
        return [(numbers[row], chance) for row, chance in islice(offers, self._daily_labels)]

    def _label(self, chosen: Sequence[tuple[int, float]]) -> None:
        examples = []
        for number, chance in chosen:
            example, cell, day = self._seen[number]
            self._labelled.add(number)
            self._checked[day].append(Checked(cell, example.label != self._classes[0], chance))
            examples.append(replace(example, chance=chance))
        self.engine.learn(examples)
