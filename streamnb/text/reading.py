"""Texts as the default model reads them: folded, with their contacts marked, and respelled."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel
from streamnb.text.contacts import Words, contact_words, mark_contacts
from streamnb.text.fold import Folded, Glyphs, fold
from streamnb.text.respelling import read_digits_as_letters


def read(texts: Sequence[str]) -> Folded:
    folded = fold(texts)
    _read(*folded, *contact_words())
    return folded


@kernel
def _read(
    glyphs: Glyphs,
    bounds: NDArray[np.int64],
    disguises: NDArray[np.int64],
    cues: Words,
    endings: Words,
) -> None:
    for row in range(len(disguises)):
        text = glyphs[bounds[row] : bounds[row + 1]]
        mark_contacts(text, cues, endings)
        disguises[row] |= read_digits_as_letters(text)
