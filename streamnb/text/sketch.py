"""MinHash keys for a text's prose. Texts that share most of it share several of the keys."""

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel
from streamnb.text.characters import DIGIT, HAN, SPACE
from streamnb.text.contacts import PROSE
from streamnb.text.fold import Folded, Glyphs

# Two texts share each key with a chance of about their Jaccard similarity to the power _ROWS.
KEYS = 14
_ROWS = 3
_SHIFT = 11  # of a rolling state: a shingle is six letters or three Han characters
_SHINGLE = 6
_MIN_PROSE = 14  # letters; less is a stock phrase rather than a campaign
_MULTIPLIERS = (np.arange(1, KEYS * _ROWS + 1) ** 5 * 0x9E3779B1 | 1).astype(np.uint32)


def sketch(folded: Folded) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Each text's keys, all 0 if it has too little prose, and its size (Han counts twice)."""
    return _sketch(folded.glyphs, folded.bounds, _MULTIPLIERS)


@kernel
def _sketch(
    glyphs: Glyphs, bounds: NDArray[np.int64], multipliers: NDArray[np.uint32]
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    keys = np.empty((len(bounds) - 1, KEYS), np.uint64)
    sizes = np.empty(len(keys), np.int64)
    shingles = np.empty(bounds[-1], np.uint32)
    for row in range(len(keys)):
        count, prose, sizes[row] = _shingle(glyphs[bounds[row] : bounds[row + 1]], shingles)
        for band in range(KEYS):
            key = band
            for multiplier in multipliers[band * _ROWS : (band + 1) * _ROWS]:
                least = np.uint32(0xFFFFFFFF)
                for i in range(count):
                    least = min(least, np.uint32(shingles[i] * multiplier))
                key = (key ^ (key >> 32) ^ int(np.int64(least) << 8)) * 0x2545F4914F6CDD1D
            keys[row, band] = (key ^ (key >> 32)) | 1 if prose >= _MIN_PROSE else 0
    return keys, sizes


@kernel
def _shingle(text: Glyphs, shingles: NDArray[np.uint32]) -> tuple[int, int, int]:
    """Hash the prose, without the gaps, numbers and contacts that a campaign varies.

    Returns the number of shingles, the size of the prose and the size of the text.
    """
    state = count = prose = size = 0
    for i in range(len(text)):
        width = 2 if text[i]["kind"] == HAN else 1
        size += width * (text[i]["kind"] != SPACE)
        if text[i]["kind"] > DIGIT and text[i]["role"] == PROSE:
            state = (state << (_SHIFT * width)) ^ (text[i]["sound"] * 0x2545F4914F6CDD1D)
            shingles[count] = ((state ^ (state >> 32)) * 0x2545F4914F6CDD1D) >> 32
            prose += width
            count += prose >= _SHINGLE
    return count, prose, size
