"""A refit treats each script as a site of its own, though one model learns them all.

Labels in one script say next to nothing of another. Under one curve, the language with the spam
labels would take all of the suspicion, and the other's traffic would be learned as clean.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streamnb.config.model import ModelSettings
from streamnb.engine.lessons import Lesson, examine
from streamnb.engine.starter import starter_lessons, starter_share
from streamnb.engine.survey import Survey
from streamnb.models.classifier import Classifier
from streamnb.models.scale import NOTHING_FAMILIAR, Gauge
from streamnb.text.scripts import NO_SCRIPT, OTHER_SCRIPT, SCRIPTS

_WRITTEN = range(NO_SCRIPT + 1, SCRIPTS)
# Of the sample. The starter's rows blunt the model in other scripts, so a rarer one goes without.
_RARE = 0.01


class _Language(NamedTuple):
    survey: Survey
    need: float  # the share of the starter that its own labels call for
    share: float  # the share that it gets
    starter: list[Lesson]


class Languages:
    """A text in no script belongs to the main one, which has the most to learn from."""

    def __init__(
        self, settings: ModelSettings, cases: Sequence[Lesson], traffic: Sequence[Lesson]
    ) -> None:
        self._settings, self._site = settings, Survey(cases, traffic)
        self._cases, self._traffic = cases, self._site.traffic
        self._main = _best_labelled(cases, traffic)
        main = self._plan(self._main)
        self._all = [main if each == self._main else self._plan(each, main) for each in _WRITTEN]
        self.surveys = [language.survey for language in self._all]
        self.starter = [*language.starter for language in self._all]

    def examine(self, classifier: Classifier) -> Iterator[int]:
        # Each alone: taking out another script's labels as well would shift its scores.
        for script, survey in zip(_WRITTEN, self.surveys, strict=True):
            lessons = [*survey.first_cases(), *self._written_in(script, self._traffic)]
            yield from examine(classifier, lessons)
        for survey in (self._site, *self.surveys):
            survey.check_imports()

    def gauges(self) -> list[Gauge]:
        """By script, for the model that was examined last."""
        gauges = [self._gauge(language) for language in self._all]
        main = gauges[_WRITTEN.index(self._main)]
        return [main._replace(starter=min(gauge.starter for gauge in gauges)), *gauges]

    def _written_in(self, script: int, lessons: Sequence[Lesson]) -> list[Lesson]:
        return [each for each in lessons if (each.script or self._main) == script]

    def _plan(self, script: int, main: _Language | None = None) -> _Language:
        cases, traffic = (self._written_in(script, each) for each in (self._cases, self._traffic))
        # Until one of its texts is labelled clean, perhaps only spammers write in a second script.
        is_vouched_for = not main or any(case.label == 0 for case in cases)
        survey = Survey(cases, traffic if is_vouched_for else ())
        # If that is all that the queue finds there, the site's other clean labels will have to do.
        labels = max(survey.rarer_side, min(survey.spam_found, self._site.rarer_side))
        share = need = starter_share(self._settings, labels, survey.spam_found)
        if main and (script == OTHER_SCRIPT or self._is_rare(script)):
            share = min(need, main.need)
        return _Language(survey, need, share, starter_lessons(self._settings, script, share))

    def _is_rare(self, script: int) -> bool:
        if self._traffic:
            return len(self._written_in(script, self._traffic)) < _RARE * len(self._traffic)
        # The labels stand in for a sample, once they are enough for one more to be rare too.
        return len(self._written_in(script, self._cases)) + 1 < _RARE * len(self._cases)

    def _gauge(self, language: _Language) -> Gauge:
        survey, need, share, starter = language
        if not need:
            curve = (survey if survey.traffic else self._site).curve(0, 0)
            # A few spam labels in a script are too unlike each other to make a fence of their own.
            return Gauge(curve, self._site.fence(), 0)
        rows = len(self.starter if all(each.need for each in self._all) else starter)
        ignorance = 0 if survey.traffic else need - share  # it draws the odds towards even
        return Gauge((1 - ignorance) * survey.curve(share, rows), NOTHING_FAMILIAR, rows)


def _best_labelled(cases: Sequence[Lesson], traffic: Sequence[Lesson]) -> int:
    sides = Counter((case.script, case.label > 0) for case in cases)
    seen = Counter(each.script for each in (*cases, *traffic))
    return max(_WRITTEN, key=lambda each: (min(sides[each, False], sides[each, True]), seen[each]))
