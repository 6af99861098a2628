"""The few scores in which a stretch of text sums up its features' weights."""

import numpy as np

from streamnb.jit import subroutine
from streamnb.models.adaptive.weights import FIXED, LEARNED, PLAIN, RARE, Weights
from streamnb.models.base import Floats, Ints
from streamnb.text.features import VIEWS, Indices

# The scores of a reading: two for each view, then those that pool the views.
VIEW_BAYES, VIEW_LEARNED = 0, VIEWS
ALL_LEARNED = 2 * VIEWS
ALL_BAYES = ALL_LEARNED + 1  # undiscounted
EMPHATIC = ALL_LEARNED + 2  # Bayes with its weights squared, so that the strong ones stand out
EXTREMES = ALL_LEARNED + 3  # the strongest Bayes weight for, plus the strongest against
PEAK = ALL_LEARNED + 4  # the strongest learned weight for
NOVELTY = ALL_LEARNED + 5  # the share of features never seen
SIZE = ALL_LEARNED + 6
BIAS = ALL_LEARNED + 7
SCORES = ALL_LEARNED + 8

_RATE = 1.3
# With this many imagined features no step exceeds 0.113, so 10 million squares fit in 32 bits.
_EXTRA_FEATURES = 30


@subroutine
def step_size(in_view: int, in_all: int) -> float:
    """Halfway between giving each feature the same say and giving each view the same say."""
    return float(
        1 / np.sqrt(np.sqrt(VIEWS * (in_view + _EXTRA_FEATURES) * (in_all + _EXTRA_FEATURES)))
    )


@subroutine
def sum_up(
    weights: Weights,
    places: Indices,
    earlier: Indices,
    at: Ints,
    start: int,
    end: int,
    in_views: Ints,
    scores: Floats,
) -> None:
    """Sum up one head's weights between two places."""
    low, high = np.int32(start), np.int32(end)
    in_all = novel = 0
    scores[ALL_LEARNED:] = 0
    for view in range(VIEWS):
        count = 0
        plain = rare = emphatic = learned = np.int64(0)
        highest = lowest = peak = np.int32(0)
        for i in range(np.uint64(at[view]), np.uint64(at[view + 1])):
            counts = (earlier[i] < low) & (low <= places[i]) & (places[i] < high)
            mask = -np.int32(counts)  # a branch would stop the loop from vectorising
            bayes = np.int32(weights[PLAIN, i] & mask)
            discounted = np.int32(weights[RARE, i] & mask)
            moved = np.int32(weights[LEARNED, i] & mask)
            count += counts
            novel += counts & (bayes == 0)
            plain += bayes
            rare += discounted
            emphatic += np.int32(discounted * abs(discounted))
            learned += moved
            highest, lowest, peak = max(highest, bayes), min(lowest, bayes), max(peak, moved)
        scale = 1 / (FIXED * np.sqrt(count + 1))
        scores[VIEW_BAYES + view] = rare * scale
        scores[VIEW_LEARNED + view] = learned / FIXED
        scores[ALL_BAYES] += plain * scale / VIEWS
        scores[EMPHATIC] += emphatic * scale / (FIXED * VIEWS)
        scores[EXTREMES] += (highest + lowest) / (FIXED * VIEWS)
        scores[PEAK] += peak / (FIXED * VIEWS)
        in_views[view] = count
        in_all += count
    for view in range(VIEWS):
        scores[VIEW_LEARNED + view] *= _RATE * step_size(in_views[view], in_all)
        scores[ALL_LEARNED] += scores[VIEW_LEARNED + view]
    scores[NOVELTY] = novel / (in_all + 1)
    scores[SIZE] = np.log(in_all + 1) - 5
