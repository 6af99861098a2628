"""Explain a score by hiding one word or signal at a time, and scoring what is left."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from math import exp

import numpy as np
from numpy.typing import NDArray

from streamnb.models.base import Evidence, Ints
from streamnb.text import contacts
from streamnb.text.characters import DIGIT, HAN, SPACE, SYMBOL
from streamnb.text.features import DETAILS, GRAMS, PAIRS, RAW, SHAPE, VIEWS, Features
from streamnb.text.fold import DISGUISES, Folded, Glyphs
from streamnb.text.words import word_spans

_MOST_PIECES = 24  # each costs one more scoring of the text
_NEGLIGIBLE = 0.01  # log odds
_DECISIVE = 30
_HIDDEN = np.iinfo(np.int32).max
_CONTACT_NAMES = {contacts.HOST: "link", contacts.PHONE: "phone number", contacts.HANDLE: "handle"}


@dataclass
class _Piece:
    text: str
    span: tuple[int, int] | None
    features: Ints  # positions in the arrays of `Features`


def explain(
    text: str,
    folded: Folded,
    features: Features,
    suspicion: NDArray[np.int32],
    log_odds: Callable[[Features], float],
) -> list[Evidence]:
    """`suspicion` is a rough weight for each feature, to choose the pieces worth trying."""
    glyphs = folded.glyphs[: folded.bounds[1]]
    pieces = list(_pieces(text, glyphs, features))
    pieces.sort(key=lambda piece: -abs(suspicion[piece.features].sum()))
    intact = log_odds(features)
    effects = []
    for piece in pieces[:_MOST_PIECES]:
        earlier = features.earlier.copy()
        earlier[piece.features] = _HIDDEN
        effects.append((intact - log_odds(features._replace(earlier=earlier)), piece))
    return [
        Evidence(piece.text, exp(min(max(effect, -_DECISIVE), _DECISIVE)), piece.span)
        for effect, piece in effects
        if abs(effect) > _NEGLIGIBLE
    ]


def _pieces(text: str, glyphs: Glyphs, features: Features) -> Iterator[_Piece]:
    """Share the features out among the signals and the words. A repeated word is one piece."""
    places = features.places
    views = np.repeat(np.arange(VIEWS), np.diff(features.offsets[0]))
    signals = {"length": places == len(glyphs)}
    signals |= {name: places == len(glyphs) + 1 + bit for bit, name in enumerate(DISGUISES)}
    signals["pattern of capitals, digits and punctuation"] = views == SHAPE
    roles = np.append(glyphs["role"], 0)[np.minimum(places, len(glyphs))]
    for role, name in _CONTACT_NAMES.items():
        signals[name] = (views == DETAILS) & (roles == role)
    for name, chosen in signals.items():
        if chosen.any():
            yield _Piece(name, None, np.flatnonzero(chosen))

    rest = np.flatnonzero(~np.any(list(signals.values()), axis=0))
    # A gram is placed at its end, but belongs to the word that holds its middle.
    middles = np.maximum(places[rest] - np.isin(views[rest], (GRAMS, RAW)), 0)
    middles = np.where(
        (views[rest] != PAIRS) & (glyphs["kind"][middles] == SPACE), places[rest], middles
    )
    order = np.argsort(middles, kind="stable")
    rest, middles = rest[order], middles[order]
    plain = "".join(map(chr, glyphs["char"].tolist()))
    occurrences = defaultdict(list)
    for start, end in _spans(plain, glyphs):
        occurrences[plain[start:end]].append((start, end))
    for spans in occurrences.values():
        chosen = np.concatenate([rest[a:b] for a, b in np.searchsorted(middles, spans)])
        start, end = int(glyphs["origin"][spans[0][0]]), int(glyphs["origin"][spans[0][1] - 1]) + 1
        yield _Piece(text[start:end], (start, end), chosen)


def _spans(plain: str, glyphs: Glyphs) -> Iterator[tuple[int, int]]:
    """Contacts, words and symbols. The folded text is cut, so a disguised word stays whole."""
    kinds, roles = glyphs["kind"].tolist(), glyphs["role"].tolist()

    def group(i: int) -> str | None:
        if roles[i]:
            return "contact"
        if kinds[i] >= DIGIT:
            return "han" if kinds[i] == HAN else "word"
        return "symbol" if kinds[i] <= SYMBOL and kinds[i] != SPACE else None

    for name, run in groupby(range(len(plain)), group):
        start, *others = run
        end = start + 1 + len(others)
        if name == "han":
            yield from ((start + a, start + b) for a, b in word_spans(plain[start:end]))
        elif name:
            yield start, end
