"""A part of a message can make it more suspicious, and never less: padding must not help spam.

A part is one more chance of a false alarm, so it must clear a bar, in log odds.
"""

import numpy as np

from streamnb.models.base import Floats, Ints
from streamnb.text.batch import Asides, Batch

_FADE = 3.0  # how fast a part stops mattering below its bar
HARMLESS = -2.0  # an aside fades from here, below the odds that hold a message
_BAR, _QUOTED_BAR = 2.5, 7.0  # for an aside that is a tiny share of its post
# The model has learned from messages. To it, "user_4821" or "IMG_2034.jpg" looks a bit like spam.
_BAR_WITHOUT_PROSE = 4.0
_PITCH, _FULL_PROSE = 10, 30  # letters; a Han character counts twice


def against_first(logits: Floats) -> Floats:
    """Each row's log odds of not being in the first class."""
    if logits.shape[1] == 1:
        return logits[:, 0]
    odds: Floats = np.logaddexp.reduce(logits[:, 1:], axis=1) - logits[:, 0]
    return odds


def heed_passages(whole: Floats, passage: Floats, bars: Floats) -> None:
    claims, odds = against_first(passage) - bars, against_first(whole)
    if np.count_nonzero(claims > odds):
        _raise(whole, np.maximum(_faded(claims) - odds, 0))


def weigh_asides(batch: Batch, bodies: Floats, asides: Floats) -> Ints:
    """Lower the asides' logits by their bars. Returns those that then claim most in their post."""
    assert batch.asides
    rows = batch.asides.rows
    bars = _bars(batch.asides, batch.sketches.sizes[rows])
    claims = _faded(against_first(asides) - bars - HARMLESS) + HARMLESS
    _raise(asides, claims - against_first(asides))
    best = against_first(bodies).copy()
    best[[row for row, post in batch.posts.items() if post.is_only_asides]] = -np.inf
    np.maximum.at(best, rows, claims)
    return np.flatnonzero(claims == best[rows])


def _bars(asides: Asides, body_sizes: Ints) -> Floats:
    prose = asides.sketches.prose
    body_share = body_sizes / np.maximum(body_sizes + asides.sketches.sizes, 1)
    bars: Floats = _BAR * body_share + _BAR_WITHOUT_PROSE * np.maximum(1 - prose / _FULL_PROSE, 0)
    # A name or a title that both says something and gives a contact is a message in itself.
    is_byline = np.array([part.field != "text" for part in asides.parts])
    bars[is_byline & (asides.sketches.contacts > 0) & (prose >= _PITCH)] = 0
    return np.where([part.is_quoted for part in asides.parts], _QUOTED_BAR * body_share, bars)


def _faded(claims: Floats) -> Floats:
    return np.minimum(claims, _FADE * claims)


def _raise(logits: Floats, gains: Floats) -> None:
    logits[:, 0] += gains if logits.shape[1] == 1 else -gains
