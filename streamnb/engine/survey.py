"""How the default model's scores fall on a site's traffic and on its labels."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, compress
from math import log, sqrt

import numpy as np

from streamnb.engine.curve import USUAL_SPAM_SHARE, Scored, fit_curve, logit
from streamnb.engine.lessons import Lesson, Steps, by_content, digest, in_steps, unpack
from streamnb.events import Message
from streamnb.models.base import Floats
from streamnb.models.classifier import Classifier
from streamnb.models.copies import Copies
from streamnb.models.scale import KNOTS

LEAST_TRAFFIC = 50  # messages; fewer say nothing of a site
_MOST_CHARACTERS = 600_000  # of traffic, which bounds what it adds to a refit
GROWN_AT = 500  # labels of the rarer side, clean or not
_EXAMINED = 400  # labels of each side
_SURELY_CLEAN = -0.4  # log odds
_BULK = 0.7  # of clean messages: a quantile that a few labels place well
_NEARLY_ALL = 0.9  # of clean labels
_SURGE = 0.5  # by chance, a rank test passes this about one time in twenty
_LEAST_LABELS = 5  # for a quantile
_FENCE_MARGIN = 0.35  # beyond the 90th percentile, in its distances from the median
_LOWEST_FENCE = 0.3  # labels that are all much alike do not make every variation strange


def youth(rarer_side: int) -> float:
    """From 1 with no labels down to 0, when the labels need no help from the traffic."""
    return max(1 - rarer_side / GROWN_AT, 0)


def distinct_traffic(
    classifier: Classifier, traffic: Sequence[Message], labels: Sequence[Lesson]
) -> Steps[list[Lesson]]:
    """The sample without its copies. A message that is labelled stands as its label."""
    lessons = by_content(Lesson(message, 0, digest(message)) for message in traffic)
    sizes = accumulate(len(lesson.message.text) for lesson in lessons)
    seen, distinct = Copies(1), dict[bytes, Lesson]()
    for step in in_steps(compress(lessons, (size <= _MOST_CHARACTERS for size in sizes))):
        batch, clean = yield from unpack(classifier, step)
        distinct |= {each.digest: each for each in compress(step, seen.add(batch, clean, 1))}
        yield 0
    distinct |= {each.digest: each for each in reversed(labels) if each.digest in distinct}
    return list(distinct.values())


class Survey:
    """Call `check_imports` whenever its first cases and its traffic have been examined."""

    def __init__(self, cases: Sequence[Lesson], traffic: Sequence[Lesson] = ()) -> None:
        self._sides = [[case for case in cases if bool(case.label) == side] for side in (0, 1)]
        self.rarer_side = min(map(len, self._sides))
        self.spam_found = sum(bool(case.chance) for case in self._sides[1])
        self.youth = youth(self.rarer_side)
        self.traffic = list(traffic) if len(traffic) >= LEAST_TRAFFIC else []
        self._imports_are_foreign = False

    def first_cases(self, count: int = _EXAMINED) -> list[Lesson]:
        """Up to `count` of each side."""
        return [case for side in self._sides for case in side[:count]]

    def check_imports(self) -> None:
        if self.traffic and self._is_unlike_imports():
            self._imports_are_foreign = True
            if not any(case.chance for case in self.first_cases()):
                self.traffic = []  # another site's labels, or a wave of new spam: wait to be told

    def likely_clean(self) -> list[Lesson]:
        """Unlabelled traffic worth learning as clean. A grown model needs none."""
        if not self.traffic or self._is_surging():
            return []
        scores = self._traffic_scores()
        is_clean = np.interp(scores, KNOTS, self._fit()) < _SURELY_CLEAN
        # A wave of spam can mislead the curve, but it still scores above the clean labels.
        if len(clean := self._sides[0][:_EXAMINED]) >= _LEAST_LABELS:
            is_clean &= scores <= np.quantile([case.log_odds for case in clean], _NEARLY_ALL)
        wanted = self.traffic[: round(self.youth * len(self.traffic))]
        return [lesson for lesson in compress(wanted, is_clean) if lesson.row is None]

    def curve(self, starter_share: float, starter_rows: int) -> Floats:
        """The true log odds at each of KNOTS."""
        if self.traffic:
            return self._fit()
        # The starter is half spam, and too sure of texts from anywhere else.
        curve = (1 - starter_share / 2) * KNOTS + starter_share * logit(USUAL_SPAM_SHARE)
        # An import that is mostly spam is a moderation log: expect traffic to lean the other way.
        imported = Counter(case.label for case in self._sides[1] if case.chance is None)
        spam, clean = max(imported.values(), default=0), len(self._sides[0])
        lean = log((spam + starter_rows / 2 + 1) / (clean + starter_rows / 2 + 1))
        return curve - 2 * self.youth * max(lean, 0)

    def fence(self) -> float:
        """The strangeness that hardly any labelled spam exceeds, or 0 if too little is known."""
        return _fence(self._sides[1][:_EXAMINED])

    def _traffic_scores(self) -> Floats:
        return np.array([lesson.log_odds for lesson in self.traffic])

    def _audits(self) -> list[Lesson]:
        return [case for case in self.first_cases() if 0 < (case.chance or 0) < 1]

    def _most_clean(self) -> float:
        """A bound on the traffic's clean share, from where clean audits show clean text to fall."""
        clean = [case.log_odds for case in self._audits() if not case.label]
        if len(clean) < _LEAST_LABELS:
            return 1
        below = np.mean(self._traffic_scores() <= np.quantile(clean, _BULK))
        return min(float(below / _BULK * (1 + 1 / sqrt(len(clean)))), 1)

    def _is_surging(self) -> bool:
        """Whether the sample scores clearly higher than the audits, which stand for usual days."""
        audits = [case.log_odds for case in self._audits()]
        if len(audits) < _LEAST_LABELS:
            return False
        higher = np.mean(self._traffic_scores()[:, None] > audits)
        return bool(higher > 0.5 + _SURGE / sqrt(len(audits)))

    def _is_unlike_imports(self) -> bool:
        """Whether most of the traffic is stranger than the imported labels are to each other."""
        imports = ([c for c in side[:_EXAMINED] if c.chance is None] for side in self._sides)
        fence = max(map(_fence, imports))
        return bool(0 < fence < np.median([lesson.strangeness for lesson in self.traffic]))

    def _fit(self) -> Floats:
        cases = self.first_cases()
        labelled = [lesson.label for lesson in self.traffic if lesson.row is not None]
        known_spam = sum(map(bool, labelled))
        # Labels that nobody asked for are complaints, unless clean traffic is labelled as well.
        thoroughness = (len(labelled) - known_spam) / max(len(self.traffic) - known_spam, 1)
        asked = self._scored([c for c in cases if c.chance is not None], thoroughness)
        imports = [] if self._imports_are_foreign else [c for c in cases if c.chance is None]
        least_spam = max(known_spam / len(self.traffic), 1 - self._most_clean())
        return fit_curve(
            self._traffic_scores(), asked, self._scored(imports), self.youth, least_spam
        )

    def _scored(self, cases: Sequence[Lesson], unasked_weight: float = 0) -> Scored:
        """Each weighs as much as the labels of its side that it stands for."""
        is_spam = np.array([case.label > 0 for case in cases], np.bool_)
        clean, spam = (max(len(side) / _EXAMINED, 1) for side in self._sides)
        weights = np.where(is_spam, spam, clean) / min(clean, spam)
        weights *= [unasked_weight if case.chance == 0 else 1 for case in cases]
        return Scored(np.array([case.log_odds for case in cases]), is_spam, weights)


def _fence(cases: Sequence[Lesson]) -> float:
    if len(cases) < _LEAST_LABELS:
        return 0
    median, high = np.quantile([case.strangeness for case in cases], [0.5, 0.9])
    return max(float(high + _FENCE_MARGIN * (high - median)), _LOWEST_FENCE)
