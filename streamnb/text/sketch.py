"""MinHash keys for a text's prose. Texts that share most of it share several of the keys."""

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import kernel, subroutine
from streamnb.text.characters import DIGIT, HAN, SPACE
from streamnb.text.contacts import PROSE
from streamnb.text.fold import Folded, Glyphs
from streamnb.text.hashing import scramble

# Two texts share each key with a chance of about their Jaccard similarity to the power _ROWS.
KEYS = 14
_ROWS = 3
_SHIFT = 11  # of a rolling state: a shingle is six letters or three Han characters
_SHINGLE = 6
_MIN_PROSE = 14  # letters; less is a stock phrase rather than a campaign
_HASHES = 48  # KEYS * _ROWS, rounded up to whole vectors
_MULTIPLIERS = (np.arange(1, _HASHES + 1) ** 5 * 0x9E3779B1 | 1).astype(np.uint32)


def sketch(folded: Folded) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Each text's keys, all 0 if it has too little prose, and its size (Han counts twice)."""
    count = len(folded.disguises)
    keys, sizes = np.empty((count, KEYS), np.uint64), np.empty(count, np.int64)
    _sketch(folded.glyphs, folded.bounds, keys, sizes)
    return keys, sizes


@kernel
def _sketch(
    glyphs: Glyphs, bounds: NDArray[np.int64], keys: NDArray[np.uint64], sizes: NDArray[np.int64]
) -> None:
    shingles = np.empty(bounds[-1], np.uint32)
    least = np.empty(_HASHES, np.uint32)
    for row in range(len(keys)):
        count, prose, sizes[row] = _shingle(glyphs[bounds[row] : bounds[row + 1]], shingles)
        least[:] = 0xFFFFFFFF
        for i in range(count):
            shingle = shingles[i]
            for j in range(_HASHES):
                least[j] = min(least[j], np.uint32(shingle * _MULTIPLIERS[j]))
        for band in range(KEYS):
            key = band
            for j in range(band * _ROWS, (band + 1) * _ROWS):
                key = scramble(key ^ (key >> 32) ^ int(np.int64(least[j]) << 8))
            keys[row, band] = (key ^ (key >> 32)) | 1 if prose >= _MIN_PROSE else 0


@subroutine
def _shingle(text: Glyphs, shingles: NDArray[np.uint32]) -> tuple[int, int, int]:
    """Hash the prose, without the gaps, numbers and contacts that a campaign varies.

    Returns the number of shingles, the size of the prose and the size of the text.
    """
    state = count = prose = size = 0
    for i in range(len(text)):
        width = 2 if text[i]["kind"] == HAN else 1
        size += width * (text[i]["kind"] != SPACE)
        if text[i]["kind"] > DIGIT and text[i]["role"] == PROSE:
            state = (state << (_SHIFT * width)) ^ scramble(text[i]["sound"])
            shingles[count] = scramble(state ^ (state >> 32)) >> 32
            prose += width
            count += prose >= _SHINGLE
    return count, prose, size
