"""Which script each text is written in. Texts in different ones share hardly any features."""

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel
from streamnb.text.characters import HAN, LATIN, LOWER, UPPER
from streamnb.text.contacts import PROSE
from streamnb.text.fold import Folded, Glyphs

SCRIPTS = 4
NO_SCRIPT, LATIN_SCRIPT, HAN_SCRIPT, OTHER_SCRIPT = range(SCRIPTS)

_MOST_GLYPHS = 64  # spread evenly over the text
_LETTERS_PER_HAN = 6  # Chinese is full of Latin names, and English has hardly any Han
_LETTERS_PER_OTHER = 2
_LAST_ASCII = 127
_LEAST_LETTERS = 12  # "ok", "666" and most nicknames are at home in any language


def scripts(folded: Folded) -> NDArray[np.int64]:
    """Links and handles do not count. HAN_SCRIPT also covers Japanese and Korean."""
    return _scripts(folded.glyphs, folded.bounds)


@kernel
def _scripts(glyphs: Glyphs, bounds: NDArray[np.int64]) -> NDArray[np.int64]:
    found = np.empty(len(bounds) - 1, np.int64)
    for row in range(len(found)):
        start, end = bounds[row], bounds[row + 1]
        latin = han = letters = foreign = 0
        for i in range(start, end, 1 + (end - start) // _MOST_GLYPHS):
            kind = glyphs[i]["kind"]
            is_letter = (kind >= LOWER) & (kind <= UPPER) & (glyphs[i]["role"] == PROSE)
            letters += is_letter
            latin += is_letter & (glyphs[i]["traits"] & LATIN != 0)
            foreign += is_letter & (glyphs[i]["char"] > _LAST_ASCII)
            han += kind == HAN
        if _LETTERS_PER_HAN * han > letters:
            found[row] = HAN_SCRIPT
        elif letters < _LEAST_LETTERS:
            found[row] = NO_SCRIPT
        # Letters that all fold to ASCII are look-alikes or digits, in a disguised Latin text.
        elif foreign and _LETTERS_PER_OTHER * (letters - latin) > latin:
            found[row] = OTHER_SCRIPT
        else:
            found[row] = LATIN_SCRIPT
    return found
