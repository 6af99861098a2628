"""Attrs as hashes, for the default model. Numbers need no configured bins."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple
from zlib import crc32

import numpy as np

from streamnb.events import MAX_NUMBER
from streamnb.jit import kernel, subroutine
from streamnb.models.base import Floats, Ints
from streamnb.text.hashing import scramble, wrapping_add

# A number falls in nested bins on a log scale: its sign, its exponent and the first bits of its
# mantissa. The widest spans a factor of 16, the next a factor of 2, the narrowest 0.1%.
_DROPPED_BITS = (54, 52, 50, 48, 45, 42)
LEVELS = len(_DROPPED_BITS)

# Categories become multiples of this, beyond every number, so that one array holds both.
_CATEGORY = 2.0 * MAX_NUMBER


class Codes(NamedTuple):
    """Each message's attributes are sorted, so the order they came in leaves no trace."""

    bounds: Ints  # (messages + 1,), in attributes
    levels: Ints  # (attributes,): 1 for a category, LEVELS for a number
    hashes: Ints  # (attributes, LEVELS), widest bin first


def encode(rows: Sequence[Mapping[str, str | bool | float]]) -> Codes:
    bounds = np.array([0, *accumulate(map(len, rows))])
    names = np.fromiter(map(crc32, map(str.encode, chain.from_iterable(rows))), np.int64)
    values = [
        (3 + crc32(value.encode())) * _CATEGORY
        if isinstance(value, str)
        else (1 + value) * _CATEGORY
        if value is True or value is False
        else value
        for row in rows
        for value in row.values()
    ]
    numbers = np.array(values, np.float64) + 0.0  # -0.0 becomes 0.0
    return Codes(bounds, *_hash(bounds, names, numbers, numbers.view(np.int64)))


@subroutine
def mix(first: int, second: int) -> int:
    """A hash of two integers; its high bits are the good ones."""
    mixed = wrapping_add(scramble(first ^ (first >> 29)), second)
    return scramble(mixed ^ (mixed >> 32))


@kernel
def _hash(bounds: Ints, names: Ints, numbers: Floats, bits: Ints) -> tuple[Ints, Ints]:
    places, levels = np.empty(len(names), np.int64), np.empty(len(names), np.int64)
    hashes = np.empty((len(names), LEVELS), np.int64)
    for row in range(len(bounds) - 1):
        for place in range(bounds[row], bounds[row + 1]):
            at = place  # an insertion sort
            while at > bounds[row] and names[places[at - 1]] > names[place]:
                places[at] = places[at - 1]
                at -= 1
            places[at] = place
    for at in range(len(places)):
        place = places[at]
        if numbers[place] >= _CATEGORY:
            levels[at], hashes[at, 0] = 1, mix(names[place], bits[place])
        else:
            levels[at] = LEVELS
            for level, dropped in enumerate(_DROPPED_BITS):
                hashes[at, level] = mix(mix(names[place], level), bits[place] >> dropped)
    return levels, hashes
