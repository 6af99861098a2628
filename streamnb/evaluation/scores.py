"""How well scores rank messages, and whether they can be read as probabilities."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.models.base import Floats

type Flags = NDArray[np.bool_]

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Bin:
    """The messages whose scores lie in one tenth of the range."""

    low: float
    high: float
    rows: int
    mean_score: float
    spam_share: float


def roc_curve(is_spam: Flags, scores: Floats) -> tuple[Floats, Floats] | None:
    """The shares of clean and of spam at or above each score, if there are both."""
    if is_spam.all() or not is_spam.any():
        return None
    values, ranks = np.unique(-scores, return_inverse=True)
    clean, spam = (
        np.bincount(ranks[rows] + 1, minlength=len(values) + 1).cumsum() / rows.sum()
        for rows in (~is_spam, is_spam)
    )
    return clean, spam


def auc(is_spam: Flags, scores: Floats) -> float | None:
    """The chance that a spam scores above a clean message. A tie counts as half."""
    curve = roc_curve(is_spam, scores)
    return None if curve is None else float(np.trapezoid(curve[1], curve[0]))


def reliability(is_spam: Flags, scores: Floats) -> list[Bin]:
    """The bins that hold any message."""
    numbers = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    bins = []
    for number in np.unique(numbers).tolist():
        rows = numbers == number
        edges = number / CALIBRATION_BINS, (number + 1) / CALIBRATION_BINS
        means = float(scores[rows].mean()), float(is_spam[rows].mean())
        bins.append(Bin(*edges, int(rows.sum()), *means))
    return bins


def calibration_error(bins: list[Bin]) -> float:
    """The mean gap between a message's bin's score and that bin's share of spam."""
    gaps = sum(each.rows * abs(each.mean_score - each.spam_share) for each in bins)
    return gaps / sum(each.rows for each in bins)
