"""Arithmetic for hashes, which wraps around at 64 bits.

numba lets the compiler assume that signed integers never overflow. A hash that used plain `*` or
`+` could differ from one compiler or processor to the next, and the stored counts with it.
"""

import numpy as np

from streamnb.jit import subroutine


@subroutine
def scramble(value: int) -> int:
    """One to one; the high bits are the good ones."""
    return int(np.int64(np.uint64(value) * np.uint64(0x2545F4914F6CDD1D)))


@subroutine
def wrapping_add(first: int, second: int) -> int:
    return int(np.int64(np.uint64(first) + np.uint64(second)))
