"""A batch's verdicts, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import UNSET, UnsetType

from streamnb.engine.causes import Cause
from streamnb.engine.findings import Finding, describe
from streamnb.events import ACTIONS, BLOCK, INVALID, REASONS, REVIEW, Message, Verdict
from streamnb.models.base import Evidence, Floats, Ints
from streamnb.models.tables.hashed import Keys


class VerdictOut(Verdict):
    """A verdict as JSON gives it. `error` says why a message got the reason `invalid`."""

    evidence: list[Evidence] | UnsetType = UNSET
    error: str | UnsetType = UNSET


def scores_of(probs: Floats) -> Floats:
    """The probability of any class but the first."""
    scores: Floats = np.minimum(probs[:, 1:].sum(axis=1), 1)
    return scores


@dataclass
class Verdicts:
    """One row a message. The integers index the classes, ACTIONS and REASONS."""

    classes: Sequence[str]
    probs: Floats  # (messages, classes)
    labels: Ints
    actions: Ints
    reasons: Ints
    families: Keys  # a key that most of a text's near copies share, or 0
    cap: int = BLOCK
    uncapped: Ints | None = None  # the actions before the cap, while there is one
    findings: dict[int, Finding] = field(default_factory=dict)  # of the rows that behaviour held
    causes: dict[int, Cause] = field(default_factory=dict)  # where a rule, copy or safeguard did

    @property
    def scores(self) -> Floats:
        return scores_of(self.probs)

    @property
    def would_actions(self) -> Ints:
        return self.actions if self.uncapped is None else self.uncapped

    def hold(self, rows: list[int], reason: int) -> None:
        if rows:
            self.actions[rows], self.reasons[rows] = REVIEW, reason

    def limit(self, cap: int) -> None:
        if cap < BLOCK:
            self.cap, self.uncapped, self.actions = cap, self.actions, np.minimum(self.actions, cap)

    def mark_invalid(self, rows: list[int]) -> None:
        """Messages that could not be scored go to review, with no opinion on their class."""
        self.probs[rows] = 1 / len(self.classes)
        self.labels[rows], self.reasons[rows] = 0, INVALID
        self.would_actions[rows] = REVIEW
        for row in rows:
            self.findings.pop(row, None)
            self.causes.pop(row, None)
        self.actions[rows] = min(REVIEW, self.cap)

    def select(self, rows: list[int]) -> Verdicts:
        columns = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        findings = {new: self.findings[old] for new, old in enumerate(rows) if old in self.findings}
        causes = {new: self.causes[old] for new, old in enumerate(rows) if old in self.causes}
        return replace(self, **columns, findings=findings, causes=causes)  # type: ignore[arg-type]

    def as_rows(self, messages: Sequence[Message], model: int) -> list[VerdictOut]:
        classes, version = self.classes, str(model)
        columns = (self.labels, self.scores, self.actions, self.reasons, self.probs)
        rows = [
            VerdictOut(
                message.id or None,
                classes[label],
                score,
                ACTIONS[action],
                REASONS[reason],
                version,
                probs=dict(zip(classes, probs)),  # noqa: B905 (a keyword doubles the cost)
            )
            for message, label, score, action, reason, probs in zip(
                messages, *(column.tolist() for column in columns), strict=True
            )
        ]
        if self.uncapped is not None:
            for row, action in zip(rows, self.uncapped.tolist(), strict=True):
                row.would_action = ACTIONS[action]
        for place, finding in self.findings.items():
            rows[place].detail = describe(finding)
        return rows
