"""The most suspicious stretch of a text, so that padding cannot drown it."""

import numpy as np

from streamnb.jit import subroutine
from streamnb.models.adaptive.weights import FIXED, LEARNED, Weights
from streamnb.models.base import Ints
from streamnb.text.features import VIEWS, Indices

_MIN_PASSAGE = 64  # glyphs; a shorter text is only halved
_HALVING_HANDICAP = 0.25  # small passages are many and noisy, so a larger one wins a close call
_ECHO = 16  # glyphs within which a repeat adds nothing to the search for a passage
_BAR, _BAR_PER_LOG_PART = 1.25, 0.5  # log odds


@subroutine
def find_passage(
    weights: Weights, places: Indices, earlier: Indices, at: Ints, before: Ints
) -> tuple[int, int]:
    """Of the text's halves, quarters and so on, the one that speaks most against class 0."""
    length = len(before) - 1
    before[:] = 0  # the weight of everything before each place
    learned = weights[0, LEARNED]
    for i in range(np.uint64(at[0]), np.uint64(at[VIEWS])):
        if places[i] < length:
            is_fresh = (earlier[i] < 0) | (earlier[i] < places[i] - _ECHO)
            before[np.uint32(places[i] + 1)] += learned[i] * is_fresh
    for place in range(length):
        before[place + 1] += before[place]
    sign = 1 if len(weights) == 1 else -1
    best, passage = -np.inf, (0, 0)
    size, handicap = (length + 1) // 2, 0.0
    while size:
        scale = sign / (FIXED * np.sqrt(size))
        for start in range(length - size + 1):
            weight = (before[start + size] - before[start]) * scale - handicap
            if weight > best:
                best, passage = weight, (start, start + size)
        size = size // 2 if size >= 2 * _MIN_PASSAGE else 0
        handicap += _HALVING_HANDICAP
    return passage


@subroutine
def passage_bar(part: float, clean_share: float) -> float:
    """A small part is the worst of many. And where little is clean, any scrap would look guilty."""
    head_start = max(np.log((1 - clean_share) / clean_share), 0.0)
    return float(_BAR - _BAR_PER_LOG_PART * np.log(part) + head_start)
