"""From probabilities to actions: the least expected loss, and then what copies say."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.config.settings import DecisionSettings, LossTable
from streamnb.engine.causes import Cause
from streamnb.engine.verdicts import Verdicts
from streamnb.errors import InputError
from streamnb.events import ACTIONS, ALLOW, BLOCK, COPY, MODEL, REVIEW, WARMUP
from streamnb.models.base import Floats, Ints
from streamnb.models.copies import Copies, Matches
from streamnb.text.batch import Batch

# The most that one link counts towards a block: the words beside it must be suspect by themselves.
_LINK_ODDS = 10


class Opinion(NamedTuple):
    probs: Floats  # (messages, classes)
    actions: Ints  # of least expected loss
    may_block: NDArray[np.bool_]  # whether the model knows enough to


type Scorer = Callable[[Batch], Opinion]


class Policy:
    def __init__(self, settings: DecisionSettings, classes: Sequence[str]) -> None:
        self._classes = classes
        self._thresholds = settings.thresholds
        self._losses = _loss_matrix(settings.loss or LossTable(), len(classes))
        self._action_for_class = self.choose(np.eye(len(classes)))
        self._cause_for_class = [Cause("exact_copy", label=name) for name in classes]

    def choose(self, probs: Floats) -> Ints:
        """The action of least expected loss; a tie goes to the milder one."""
        if self._thresholds:
            return np.searchsorted(self._thresholds, 1 - probs[:, 0], side="right")
        actions: Ints = probs.dot(self._losses).argmin(axis=1)
        return actions

    def decide(self, batch: Batch, opinion: Scorer, copies: Copies) -> Verdicts:
        probs, actions, may_block = opinion(batch)
        reasons = np.full(len(batch), MODEL)
        if len(rows := (~may_block).nonzero()[0]):
            actions[rows], reasons[rows] = np.minimum(actions[rows], REVIEW), WARMUP
        families = batch.sketches.keys[:, 0]
        verdicts = Verdicts(self._classes, probs, probs.argmax(axis=1), actions, reasons, families)
        self._block_only_own_words(verdicts, batch, opinion)
        matches = copies.match(batch)
        self._check_new_bylines(matches, batch, opinion)
        self._follow_copies(verdicts, matches)
        return verdicts

    def _block_only_own_words(self, verdicts: Verdicts, batch: Batch, opinion: Scorer) -> None:
        """A quotation, pasted code or a single link can hold a post, but not block it."""
        if not len(blocked := (verdicts.actions == BLOCK).nonzero()[0]):
            return
        rows, quotes, own_words = batch.own_words(blocked)
        if not rows:
            return
        probs, _, may_block = opinion(own_words)
        probs[:, 0] /= np.where(quotes, 1, _LINK_ODDS)
        stands = self.choose(probs / probs.sum(axis=1, keepdims=True)) == BLOCK
        has_words = [bool(post.body.text or post.asides) for post in own_words.posts.values()]
        for i in np.flatnonzero(~(stands & may_block & has_words)).tolist():
            verdicts.actions[rows[i]] = REVIEW
            verdicts.causes[rows[i]] = Cause("quotation" if quotes[i] else "link")

    def _check_new_bylines(self, matches: Matches, batch: Batch, opinion: Scorer) -> None:
        """A text that was labelled clean must not carry a spam title or nickname in with it."""
        if rows := [row for row in matches.new_bylines if matches.exact[row, 0] > 0]:
            is_suspect = opinion(batch.bylines(rows)).actions > ALLOW
            matches.exact[np.compress(is_suspect, rows)] = 0

    def _follow_copies(self, verdicts: Verdicts, matches: Matches) -> None:
        actions, reasons = verdicts.actions, verdicts.reasons
        if len(rows := matches.near.nonzero()[0]):
            _hold(verdicts, rows[actions[rows] < REVIEW], Cause("near_copy"))
        if not np.count_nonzero(matches.exact):
            return
        classes_given = np.count_nonzero(matches.exact, axis=1)
        disputed = (classes_given > 1) & (matches.exact[:, 0] > 0) & (actions == BLOCK)
        _hold(verdicts, disputed.nonzero()[0], Cause("disputed_copy"))
        rows = (classes_given == 1).nonzero()[0]
        labels = matches.exact[rows].argmax(axis=1)
        # A weak copy is blocked only if the model would have blocked it anyway.
        ceiling = np.where(matches.weak[rows], np.maximum(actions[rows], REVIEW), BLOCK)
        actions[rows] = np.minimum(self._action_for_class[labels], ceiling)
        verdicts.labels[rows], reasons[rows] = labels, COPY
        causes = [self._cause_for_class[label] for label in labels.tolist()]
        verdicts.causes.update(zip(rows.tolist(), causes, strict=True))


def _hold(verdicts: Verdicts, rows: Ints, cause: Cause) -> None:
    verdicts.hold(rows.tolist(), COPY)
    verdicts.causes |= dict.fromkeys(rows.tolist(), cause)


def _loss_matrix(table: LossTable, classes: int) -> Floats:
    """(classes, actions)"""
    columns = []
    for action in ACTIONS:
        losses = getattr(table, action)
        if len(losses) not in (2, classes):
            raise InputError(f"`decision.loss.{action}` needs two values, or one for each class")
        columns.append([*losses, *[losses[-1]] * (classes - len(losses))])
    return np.array(columns, dtype=np.float64).T
