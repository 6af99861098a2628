"""Tell at almost no cost which kinds of markup a text cannot hold.

This is the Shift-And search: each place in each pattern has a bit, which is set while the text
matches the pattern up to there.
"""

import re
from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel
from streamnb.text.fold import code_points

_OTHER = 127  # stands for all beyond ASCII
_CHARACTERS = "".join(map(chr, range(_OTHER))) + "é"
_FITS = np.zeros(len(_CHARACTERS), np.int64)  # for each character, the places that it fits
_NEWLINE = ord("\n")
_bits = (1 << place for place in count())
_first_places: list[int] = []


def _hint(*patterns: str) -> int:
    """Enter patterns of spaced character classes. Returns the bits of their last places."""
    last_places = 0
    for pattern in patterns:
        places = list(zip(pattern.split(), _bits, strict=False))
        for characters, bit in places:
            _FITS[[found.start() for found in re.finditer(characters, _CHARACTERS)]] |= bit
        _first_places.append(places[0][1])
        last_places |= places[-1][1]
    return last_places


# A text counts as following a line break.
HTML = _hint(r"< [a-zA-Z/!@#:]")
BBCODE = _hint(r"\[ /")
ESCAPE = _hint(r"& [\w#] \w")
QUOTED_LINE = _hint(r"[\n>] & g", r"[\n>] >")
ADDRESSEE = _hint(r"\n @")
MARKDOWN = _hint(
    *(r"\] [(:]", r"\* \*", "_ _", "~ ~", r"\\ [^a-zA-Z0-9\s]", "< h t t", "`"),
    *(r"[^a-zA-Z0-9] \* [^\s*]", r"[^a-zA-Z0-9] _ [^\s_]"),
    *(r"\n [-*+#|=>\t]", r"\n \x20 [-*+#|=>\dé\x20]", r"\n [\dé] \. \x20"),
)
ANY = HTML | BBCODE | ESCAPE | QUOTED_LINE | ADDRESSEE | MARKDOWN
_FIRST_PLACES = sum(_first_places)


def find_hints(texts: Sequence[str]) -> dict[int, int]:
    """By row, the kinds that a text may hold, if there are any."""
    hints = np.empty(len(texts), np.int64)
    _find_hints(*code_points(texts), _FITS, hints)
    return {row: kinds for row, kinds in enumerate(hints.tolist()) if kinds}


@kernel
def _find_hints(
    points: NDArray[np.uint32],
    bounds: NDArray[np.int64],
    fits: NDArray[np.int64],
    hints: NDArray[np.int64],
) -> None:
    for row in range(len(hints)):
        matched = seen = _FIRST_PLACES & fits[_NEWLINE]
        for i in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            matched = (matched << 1 | _FIRST_PLACES) & fits[min(points[i], np.uint32(_OTHER))]
            seen |= matched
        hints[row] = seen & ANY
