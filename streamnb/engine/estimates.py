"""What the whole traffic is like, from a few labels that were not chosen evenly.

Messages are counted in strata, by the action and the score that they were given. A stratum's share
of spam starts from its score, may be far from it, and follows the labels that streamnb asked for.
Every label, asked for or not, bounds its stratum's count.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamnb.events import ACTIONS, ALLOW, BLOCK, REVIEW
from streamnb.models.base import Floats, Ints

_EDGES = np.array([0.003, 0.02, 0.07, 0.2, 0.5, 0.8, 0.98])
_USUAL_SCORES = np.array([0.001, 0.008, 0.04, 0.12, 0.33, 0.66, 0.92, 0.996])  # between the edges
# A copy or a rule may have set the action, and is then better evidence than the score.
_USUAL_SHARES = _USUAL_SCORES.clip([[0.0], [0.1], [0.97]], [[0.3], [0.97], [1.0]])
STRATA = (len(ACTIONS), len(_USUAL_SCORES))
FIGURES = ("spam_share", "spam_allowed", "clean_held", "clean_blocked")

# How far the scores may be out, in log odds: all of one action's together, and each stratum's.
_SHARED_ERRORS, _SHARED_SPREAD = np.linspace(-6, 6, 25), 1.4
_OWN_ERRORS, _OWN_SPREAD = np.linspace(-8, 8, 65), 1.0
_FREEDOM = 4  # of Student's t
# A picked message was the hardest of its stratum, so it says little about the others.
_PICKED_WEIGHT = 0.1
_DRAWS = 2000

type Interval = tuple[float, float, float]  # low, value, high


class Checked(NamedTuple):
    """A label on a message that was counted."""

    stratum: int
    is_spam: bool
    chance: float  # as in Example


def strata(actions: Ints, scores: Floats) -> Ints:
    return actions * STRATA[1] + np.searchsorted(_EDGES, scores)


def stratum(action: int, score: float) -> int:
    return int(strata(np.array(action), np.array(score)))


def tally(actions: Ints, scores: Floats) -> Ints:
    """How many messages fall in each of STRATA."""
    return np.bincount(strata(actions, scores), minlength=np.prod(STRATA)).reshape(STRATA)


def estimate(traffic: Ints, labels: Iterable[Checked]) -> dict[str, Interval | None]:
    """Each of FIGURES with its 95% interval, or None while nothing is known."""
    known, evidence = np.zeros((2, *STRATA), np.int64), np.zeros((2, *STRATA))  # clean, then spam
    for label in labels:
        cell = (int(label.is_spam), *divmod(label.stratum, STRATA[1]))
        known[cell] += 1
        evidence[cell] += _PICKED_WEIGHT if label.chance == 1 else label.chance > 0
    if not (known.any() and traffic.any()):
        return dict.fromkeys(FIGURES)
    counts, random = np.maximum(traffic, known.sum(axis=0)), np.random.default_rng(0)
    by_action = zip(_USUAL_SHARES, evidence[0], evidence[1], strict=True)
    shares = np.stack([_draw_shares(*each, random) for each in by_action], axis=1)
    in_strata = random.binomial(counts, shares).clip(known[1], counts - known[0])
    spam, clean = in_strata.sum(axis=2), (counts - in_strata).sum(axis=2)  # (draws, actions)
    all_spam, all_clean = spam.sum(axis=1), clean.sum(axis=1)
    ratios = (
        (all_spam, all_spam + all_clean),
        (spam[:, ALLOW], all_spam),
        (clean[:, REVIEW], all_clean),
        (clean[:, BLOCK], all_clean),
    )
    return {name: _interval(*ratio) for name, ratio in zip(FIGURES, ratios, strict=True)}


def _draw_shares(
    expected: Floats, clean: Floats, spam: Floats, random: np.random.Generator
) -> Floats:
    """Shares of spam in one action's strata, from their posterior: (draws, strata)."""
    usual = np.log(expected / (1 - expected))
    log_odds = usual[:, None, None] + _SHARED_ERRORS[:, None] + _OWN_ERRORS  # (strata, shared, own)
    fit = _student(_OWN_ERRORS / _OWN_SPREAD) + spam[:, None, None] * log_odds
    fit -= (clean + spam)[:, None, None] * np.logaddexp(0, log_odds)
    shared_fit = _student(_SHARED_ERRORS / _SHARED_SPREAD) + np.logaddexp.reduce(fit, 2).sum(axis=0)
    shared = _choose(shared_fit[None], np.zeros(_DRAWS, np.int64), random)
    own = np.stack([_choose(each, shared, random) for each in fit], axis=1)
    step = _OWN_ERRORS[1] - _OWN_ERRORS[0]
    errors = _SHARED_ERRORS[shared, None] + _OWN_ERRORS[own]
    shares: Floats = 1 / (1 + np.exp(-usual - errors - step * random.uniform(-0.5, 0.5, own.shape)))
    return shares


def _student(deviations: Floats) -> Floats:
    return -(_FREEDOM + 1) / 2 * np.log1p(deviations**2 / _FREEDOM)


def _choose(log_weights: Floats, rows: Ints, random: np.random.Generator) -> Ints:
    """For each of `rows`, a column drawn by that row's weights."""
    below = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)[rows]
    columns: Ints = (below < random.random((len(rows), 1)) * below[:, -1:]).sum(axis=1)
    return columns


def _interval(parts: Ints, wholes: Ints) -> Interval | None:
    if not wholes.any():
        return None
    low, high = np.quantile(parts[wholes > 0] / wholes[wholes > 0], [0.025, 0.975]).tolist()
    # One draw in forty is enough to reach 0, but the value gets there only if all of them do.
    value = float(np.mean(parts[wholes > 0] / wholes[wholes > 0]))
    return min(low, value), value, max(high, value)
