"""Explain scores by hiding one word or signal at a time, and scoring what is left."""

from codecs import utf_32_le_decode
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streamnb.models.adaptive.tallies import Readings, Tallies, Trials
from streamnb.models.adaptive.weights import Weights
from streamnb.models.base import Evidence, Floats, Ints
from streamnb.models.evidence import MAX_LOG_ODDS, Quoter
from streamnb.text import contacts
from streamnb.text.features import DETAILS, GRAMS, RAW, SHAPE, VIEWS, Features
from streamnb.text.fold import DISGUISES, Glyphs
from streamnb.text.markup import MARKS
from streamnb.text.words import MAX_RUN, cut_han

# Each piece costs one more scoring, so a huge text gets fewer.
_FEWEST_PIECES, _MOST_PIECES = 6, 24
_FEATURE_BUDGET = 2_000_000
_NEGLIGIBLE = 0.01  # log odds
_CONTACT_NAMES = {contacts.HOST: "link", contacts.PHONE: "phone number", contacts.HANDLE: "handle"}
_SHAPE_NAME = "pattern of capitals, digits and punctuation"
# Up to the MARKS, these are in the order of their places past a text's end.
_SIGNALS = ("length", *DISGUISES, *MARKS, _SHAPE_NAME, *_CONTACT_NAMES.values())
_NOBODY = -1
_GAP, _SYMBOL, _WORD, _HAN, _CONTACT = range(5)
_GROUP_OF_KIND = np.repeat([_GAP, _SYMBOL, _WORD, _HAN], [2, 2, 3, 2])


class _Pieces(NamedTuple):
    """What can be hidden: the _SIGNALS of every text, and then the words.

    Where a text repeats a word, the first stands for all.
    """

    rows: Ints  # the text of each
    spans: Ints  # (pieces, 2): where a word first stands, before folding; zeros for a signal
    of_glyph: Ints  # or _NOBODY, as is one more at the end


def explain(
    glyphs: Glyphs,
    features: Features,
    readings: Readings,
    quoters: Sequence[Quoter],
    tallies: Tallies,
    log_odds: Callable[[Readings], Floats],
) -> list[list[Evidence]]:
    """For each text of `features`, in no order. `glyphs` are those texts', end to end."""
    bounds = np.append(0, features.lengths.cumsum())
    pieces = _find_pieces(glyphs, bounds)
    owners = _owners(glyphs, bounds, pieces, features)
    tried = _most_promising(pieces, owners, readings.suspicion, features)
    without = tallies.read(features, trials=Trials(pieces.rows[tried], tried, owners))
    effects = log_odds(readings)[pieces.rows[tried]] - log_odds(without)
    matters = np.abs(effects) >= _NEGLIGIBLE
    tried, all_odds = tried[matters], np.exp(effects[matters].clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))
    evidence: list[list[Evidence]] = [[] for _ in quoters]
    columns = (tried, pieces.rows[tried], *pieces.spans[tried].T, all_odds)
    for piece, row, start, end, odds in zip(*(each.tolist() for each in columns), strict=True):
        evidence[row].append(
            quoters[row](start, end, odds)
            if end
            else Evidence(_SIGNALS[piece % len(_SIGNALS)], odds)
        )
    return evidence


def _most_promising(pieces: _Pieces, owners: Ints, suspicion: Weights, features: Features) -> Ints:
    """The pieces worth trying, text by text."""
    present = np.bincount(owners - _NOBODY)[1:].nonzero()[0]
    promise = np.abs(np.bincount(owners - _NOBODY, suspicion)[1:])
    ranked = present[np.lexsort((-promise[present], pieces.rows[present]))]
    rows, sizes = pieces.rows[ranked], features.offsets[:, VIEWS] - features.offsets[:, 0]
    tries = (_FEATURE_BUDGET // sizes).clip(_FEWEST_PIECES, _MOST_PIECES)
    chosen: Ints = ranked[np.arange(len(rows)) - rows.searchsorted(rows) < tries[rows]]
    return chosen


def _owners(glyphs: Glyphs, bounds: Ints, pieces: _Pieces, features: Features) -> Ints:
    """The piece that each feature belongs to."""
    sizes = np.diff(features.offsets)  # (texts, VIEWS)
    rows = np.arange(len(sizes)).repeat(sizes.sum(axis=1))
    views = np.tile(np.arange(VIEWS, dtype=np.uint8), len(sizes)).repeat(sizes.ravel())
    past_end = features.places - features.lengths[rows]
    at = np.where(past_end < 0, bounds[rows] + features.places, len(glyphs))
    # A gram is placed at its end, but belongs to the word that holds its middle, if any does.
    words = pieces.of_glyph[at - (((views == GRAMS) | (views == RAW)) & (features.places > 0))]
    words = np.where(words == _NOBODY, pieces.of_glyph[at], words)
    signals = np.where(views == SHAPE, _SIGNALS.index(_SHAPE_NAME), past_end)
    roles = np.append(glyphs["role"], np.uint8(contacts.PROSE))[at]
    for role, name in _CONTACT_NAMES.items():
        signals[(views == DETAILS) & (roles == role)] = _SIGNALS.index(name)
    return np.where(signals < 0, words, len(_SIGNALS) * rows + signals)


def _find_pieces(glyphs: Glyphs, bounds: Ints) -> _Pieces:
    plain = utf_32_le_decode(glyphs["char"].astype("<u4").tobytes(), "surrogatepass")[0]
    groups = np.where(glyphs["role"], _CONTACT, _GROUP_OF_KIND[glyphs["kind"]])
    edges = _word_edges(plain, groups, bounds)
    runs = (groups[edges[:-1]] != _GAP).nonzero()[0]
    starts, ends = edges[runs], edges[runs + 1]
    rows = bounds.searchsorted(starts, side="right") - 1
    words = zip(rows.tolist(), _cut(plain, starts, ends), strict=True)
    first_of: dict[tuple[int, str], int] = {}
    firsts = np.array([first_of.setdefault(word, at) for at, word in enumerate(words)], np.int64)
    signal_rows = np.arange(len(bounds) - 1).repeat(len(_SIGNALS))
    of_run = np.full(len(edges), _NOBODY)
    of_run[runs] = len(signal_rows) + firsts
    # Reversed text is read backwards, so its first glyph need not be the first written.
    lows, highs = (end.reduceat(glyphs["origin"], edges[:-1]) for end in (np.minimum, np.maximum))
    spans = np.zeros((len(signal_rows) + len(runs), 2), np.int64)
    spans[len(signal_rows) :] = np.column_stack([lows[runs], highs[runs] + 1])
    return _Pieces(np.append(signal_rows, rows), spans, of_run.repeat(np.append(np.diff(edges), 1)))


def _word_edges(plain: str, groups: Ints, bounds: Ints) -> Ints:
    """Around contacts, words and symbols. The folded text is cut, so a disguised word is whole."""
    is_edge = np.ones(len(groups) + 1, np.bool_)
    is_edge[1:-1] = groups[1:] != groups[:-1]
    is_edge[bounds] = True
    if len(han := (groups == _HAN).nonzero()[0]):
        run_starts = np.maximum.accumulate(han * is_edge[han])
        is_edge[han[(han - run_starts) % MAX_RUN == 0]] = True
        edges = is_edge.nonzero()[0]
        runs = (groups[edges[:-1]] == _HAN).nonzero()[0]
        words = cut_han(" ".join(_cut(plain, edges[runs], edges[runs + 1])))
        is_edge[han[np.cumsum([len(word) for word in words if word != " "]) - 1] + 1] = True
    return is_edge.nonzero()[0]


def _cut(text: str, starts: Ints, ends: Ints) -> list[str]:
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
