"""The one way from messages to verdicts, for the stream, HTTP, the commands and evaluation."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from streamnb.config.settings import Settings
from streamnb.engine.behaviour import Behaviour
from streamnb.engine.policy import Opinion, Policy
from streamnb.engine.refit import is_swayed
from streamnb.engine.rules import Rules
from streamnb.engine.verdicts import Verdicts
from streamnb.events import ACTIONS, BLOCK, RULE, Message
from streamnb.models.base import Evidence
from streamnb.models.classifier import Classifier
from streamnb.models.scale import log_odds
from streamnb.text.batch import Batch
from streamnb.text.scripts import scripts


class Engine:
    """Its owner keeps `classifier` current, and sets `cap` from the brake and shadow mode."""

    classifier: Classifier

    def __init__(self, settings: Settings) -> None:
        self.cap = BLOCK
        self._classes = settings.model.classes
        self.behaviour = Behaviour(settings.behaviour, settings.model)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Take [decision], [behaviour] and the rules."""
        policy, self._rules = Policy(settings.decision, self._classes), Rules(settings.rules)
        self.policy, self.decision = policy, settings.decision
        self.behaviour.configure(settings.behaviour)

    def judge(self, messages: Sequence[Message] | Batch, *, live: bool = False) -> Verdicts:
        """The model's opinion, then copies, behaviour, rules and the cap.

        Only `live` messages, which are being posted, count towards floods.
        """
        batch = messages if isinstance(messages, Batch) else self.classifier.read(messages)
        verdicts = self.policy.decide(batch, self.opinion, self.classifier.copies)
        verdicts.findings = self.behaviour.apply(
            batch, verdicts, self.classifier.authors, self.policy.choose, live=live
        )
        for row in verdicts.findings:
            verdicts.causes.pop(row, None)
        for row, action, cause in self._rules.match(batch):
            verdicts.actions[row], verdicts.reasons[row], verdicts.causes[row] = action, RULE, cause
            verdicts.findings.pop(row, None)
        verdicts.limit(min(self.cap, ACTIONS.index(self.decision.max_action)))
        return verdicts

    def opinion(self, batch: Batch) -> Opinion:
        probs, is_familiar = self.classifier.assess(batch)
        actions = self.policy.choose(probs)
        if not self.is_warm or is_swayed(self.classifier):
            return Opinion(probs, actions, np.zeros(len(batch), np.bool_))
        # A strange text that would not be blocked anyway has no limit to report.
        return Opinion(probs, actions, is_familiar | (actions < BLOCK))

    @property
    def is_warm(self) -> bool:
        """Whether the site's own labels are enough to block on."""
        classifier = self.classifier
        return min(classifier.sides) >= self.decision.warmup_labels and not classifier.scale.starter

    @property
    def lacks_clean(self) -> bool:
        """Whether it is mostly for want of clean labels that the model is not warm."""
        clean, unclean = self.classifier.sides
        return clean < min(unclean, self.decision.warmup_labels)

    def explain(self, messages: Sequence[Message]) -> list[list[Evidence]]:
        """The model's evidence for each, with its odds on the scale of this site's traffic."""
        classifier, batch = self.classifier, self.classifier.read(messages)
        evidence = classifier.model.explain(batch)
        odds = np.array([piece.odds for pieces in evidence for piece in pieces])
        counts = list(map(len, evidence))
        raw = log_odds(classifier.model.predict(batch)).repeat(counts)
        intact, without = (
            classifier.scale.correction(
                each, scripts(batch.folded).repeat(counts), classifier.freshness
            )
            for each in (raw, raw - np.log(odds))
        )
        scaled = iter((odds * np.exp(intact - without)).tolist())
        return [[replace(piece, odds=next(scaled)) for piece in pieces] for pieces in evidence]
