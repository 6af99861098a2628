"""The model as a function of the standing labels and the traffic, and when to work it out again.

Between refits, labels are learned as they come, so the model depends on the order of that tail.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from math import inf

import numpy as np

from streamnb.config.model import ModelSettings
from streamnb.engine.languages import Languages
from streamnb.engine.lessons import (
    Lesson,
    Steps,
    by_content,
    digest,
    in_steps,
    mixed,
    teach,
    unpack,
)
from streamnb.engine.starter import starter_share
from streamnb.engine.survey import LEAST_TRAFFIC, distinct_traffic, youth
from streamnb.events import Example, Message, batched
from streamnb.models.classifier import FITTED_CASE, FITTED_COPY, Classifier

QUIET_SECONDS = 0.3  # more labels are often on their way
_LONGEST_TAIL, _LONGEST_TAIL_SHARE = 100, 0.5  # of the labels, if that is more
_LONGEST_TAIL_WITH_STARTER = 16  # it fades only at a refit
_LABELS_REFITTED_EACH_SECOND = 3000  # a larger model waits longer, by the square of its size
_LONGEST_RUN, _LONGEST_RUN_SHARE = 75, 0.09  # of the unclean cases, if that is more
_NEW_TRAFFIC_SHARE = 0.5  # of the last refit's sample
_TRAFFIC_WAITS = 10  # times as long as a label does
_LONGEST_PATIENCE_SECONDS = 10

_SCOUTED = 1000  # labels of each side
_SURE = 0.9  # a probability
_TOLERATED, _TOLERATED_SHARE = 4, 0.02  # clean labels among what the model is sure is not


def seconds_until_due(classifier: Classifier, sampled: int = 0) -> float:
    """How long after the last refit the next is due, once labels are quiet. 0 means at once.

    `sampled` counts the messages that have entered the traffic sample since.
    """
    if not classifier.model.order_matters:
        return inf
    scale, tail, labels = classifier.scale, classifier.tail, sum(classifier.label_counts.values())
    if not scale.is_fitted and starter_share(classifier.settings, min(classifier.sides)):
        return 0
    if not tail and sampled < max(LEAST_TRAFFIC, _NEW_TRAFFIC_SHARE * scale.traffic):
        return inf
    longest_tail = _LONGEST_TAIL_WITH_STARTER if scale.starter else _LONGEST_TAIL
    if is_swayed(classifier) or tail >= max(longest_tail, _LONGEST_TAIL_SHARE * (labels - tail)):
        return 0
    shortest = min(QUIET_SECONDS, patience(classifier))
    wait = max((labels / _LABELS_REFITTED_EACH_SECOND) ** 2 / max(abs(tail), 1), shortest)
    return wait if tail else _TRAFFIC_WAITS * (wait + patience(classifier))


def patience(classifier: Classifier) -> float:
    """How long a due refit waits for labels to go quiet. A young model can least afford to."""
    return _LONGEST_PATIENCE_SECONDS * (1 - youth(min(classifier.sides))) ** 2


def is_swayed(classifier: Classifier) -> bool:
    """After a long run of spam labels, anything looks like spam until the next refit."""
    return classifier.unclean_run >= max(_LONGEST_RUN, _LONGEST_RUN_SHARE * classifier.sides[1])


class Refit:
    """Learns in an order that only content decides. Run `steps` to its end."""

    def __init__(
        self, settings: ModelSettings, examples: Sequence[Example], traffic: Sequence[Message] = ()
    ) -> None:
        self.classifier = Classifier(settings)
        self.contributions = [FITTED_COPY] * len(examples)
        # For each example, the chance that it is another class, by a model without it.
        self.doubts = np.zeros(len(examples))
        self._examples, self._traffic = examples, traffic
        self._sure = self._sure_but_clean = 0

    @property
    def contradicted(self) -> int:
        """Clean labels on what looks like spam, if there are enough to hold blocking back."""
        tolerated = max(_TOLERATED, _TOLERATED_SHARE * self._sure)
        return self._sure_but_clean if self._sure_but_clean > tolerated else 0

    def steps(self) -> Iterator[int]:
        classifier = self.classifier
        labels = yield from self._read_labels()
        cases: list[Lesson] = []
        for step in in_steps(labels):
            is_case = classifier.remember(*(yield from unpack(classifier, step)))
            cases += compress(step, is_case)
            yield is_case.count(False)
        if not classifier.model.order_matters:
            yield from self._teach(cases)
            return
        traffic = yield from distinct_traffic(classifier, self._traffic, labels)
        languages = Languages(classifier.settings, cases, traffic)
        likely_clean = yield from self._scout(languages)
        yield from self._teach([*cases, *languages.starter, *likely_clean])
        yield from languages.examine(classifier)
        for survey in languages.surveys:
            for case in survey.first_cases():  # learned first, by a model that knew little
                self.doubts[case.row] = case.doubt
        classifier.scale.set(languages.gauges(), traffic=len(self._traffic))

    def _read_labels(self) -> Steps[list[Lesson]]:
        classes = {name: index for index, name in enumerate(self.classifier.classes)}
        labels: list[Lesson] = []
        for step in batched(enumerate(self._examples), lambda pair: len(pair[1].message.text)):
            labels += (
                Lesson(each.message, classes[each.label], digest(each.message), row, each.chance)
                for row, each in step
            )
            yield 0
        return by_content(labels)

    def _scout(self, languages: Languages) -> Steps[list[Lesson]]:
        """Find the clean traffic with a first model, which is gone before the real one grows."""
        young = [survey for survey in languages.surveys if survey.traffic and survey.youth]
        if not young:
            return []
        scout = Classifier(self.classifier.settings)
        lessons = [*survey.first_cases(_SCOUTED) for survey in languages.surveys]
        for step in in_steps(mixed([*lessons, *languages.starter])):
            batch, _ = yield from unpack(scout, step)
            teach(scout, step, batch)
            yield 0
        yield from languages.examine(scout)
        return [*survey.likely_clean() for survey in young]

    def _teach(self, lessons: list[Lesson]) -> Iterator[int]:
        for step in in_steps(mixed(lessons)):
            batch, _ = yield from unpack(self.classifier, step)
            labels = [(at, each, each.row) for at, each in enumerate(step) if each.row is not None]
            probs = self.classifier.model.predict(batch).tolist() if labels else []
            yield 0
            teach(self.classifier, step, batch)
            for at, lesson, row in labels:
                self.contributions[row] = FITTED_CASE + lesson.contribution
                self.doubts[row] = 1 - probs[at][lesson.label]
                if probs[at][0] < 1 - _SURE:
                    self._sure += 1
                    self._sure_but_clean += lesson.label == 0
            yield len(labels)
